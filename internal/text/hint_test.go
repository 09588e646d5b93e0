package text

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestALackOfDescriptorsOverridesAHint(t *testing.T) {
	for errno, want := range map[syscall.Errno]string{
		syscall.EMFILE: "the relay has run out of file descriptors",
		syscall.ENFILE: "the system has run out of file descriptors",
		syscall.EACCES: "check its mode",
	} {
		cause := errors.Join(&os.PathError{Op: "open", Path: "a", Err: errno})
		if got := Hint(Errorf("cannot read: %w", cause).WithHint("check its mode")); !strings.HasPrefix(got, want) {
			t.Errorf("%v has the hint %q", errno, got)
		}
	}
}
