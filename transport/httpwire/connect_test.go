//go:build !minimal

package httpwire

import (
	"net"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

func TestALookupWithoutDescriptorsNamesTheCause(t *testing.T) {
	for words, want := range map[string]string{
		"dial udp: socket: " + syscall.EMFILE.Error(): "the relay has run out of file descriptors",
		"dial udp: socket: " + syscall.ENFILE.Error(): "the system has run out of file descriptors",
		"no such host": "check that the server is running",
	} {
		err := &net.OpError{Op: "dial", Err: &net.DNSError{Name: "a.test", Err: words}}
		if got := text.Hint(NoAnswer(&url.URL{Scheme: "https", Host: "a.test"}, err)); !strings.HasPrefix(got, want) {
			t.Errorf("%q has the hint %q", words, got)
		}
	}
}
