//go:build !minimal

package httpwire

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// UserAgent names this program to servers.
const UserAgent = "filter-mcp-tools"

// NewTransport serves sign-in too. It trusts roots, or the system's if that is nil.
// The timeout is for connecting only: any other would cut streams and long calls.
func NewTransport(roots *x509.CertPool, timeout time.Duration) *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: timeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: timeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
	}
}

// NoAnswer explains an error of http.Client.Do, without the URL's secrets.
func NoAnswer(target *url.URL, err error) error {
	hint := "check that the server is running, and the URL"
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		hint = "to trust a private certificate authority, pass --ca-file"
	}
	return text.Errorf("no answer from %s: %w", SafeURL(target), withErrno(WithoutURL(err))).WithHint(hint)
}

// withErrno lets text.Hint see that a lookup failed for lack of file descriptors.
// The resolver keeps only the words of that error.
func withErrno(err error) error {
	for _, errno := range []error{syscall.EMFILE, syscall.ENFILE} {
		if start, ok := strings.CutSuffix(err.Error(), errno.Error()); ok {
			return fmt.Errorf("%s%w", start, errno)
		}
	}
	return err
}
