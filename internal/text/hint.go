package text

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

type hinted struct {
	error
	hint, setting, value string
}

func (h hinted) Unwrap() error { return h.error }

// Some 200 places make an error. Inlined in each, these functions would add tens of KB to the binary.

// Error is an error that says what went wrong, with a hint at what the reader can do about it.
//
//go:noinline
func Error(cause, hint string) error { return WithHint(errors.New(cause), hint) }

// WithHint gives err a hint, in place of any that it has.
//
//go:noinline
func WithHint(err error, hint string) error { return hinted{error: err, hint: hint} }

// Cause is what went wrong. It becomes an error when it gets its hint.
type Cause struct{ err error }

// Errorf is fmt.Errorf for an error that has a hint.
//
//go:noinline
func Errorf(format string, args ...any) Cause { return Cause{fmt.Errorf(format, args...)} }

// WithHint adds what the reader can do about the cause.
//
//go:noinline
func (c Cause) WithHint(hint string) error { return WithHint(c.err, hint) }

// WithFix is WithHint for a hint that names a flag. The setting may mend the error for a reader who cannot use that flag.
func (c Cause) WithFix(hint, setting, value string) error { return hinted{c.err, hint, setting, value} }

// FixOf returns the setting behind the outermost hint in err, if there is one.
func FixOf(err error) (setting, value string) {
	h, _ := errors.AsType[hinted](err)
	return h.setting, h.value
}

// Hint returns the outermost hint in err, or "". A lack of file descriptors comes
// first: it can fail any step, whose own hint would then mislead.
func Hint(err error) string {
	switch {
	case errors.Is(err, syscall.EMFILE):
		return "the relay has run out of file descriptors: raise its limit (ulimit -n), or make fewer calls at once"
	case errors.Is(err, syscall.ENFILE):
		return "the system has run out of file descriptors: close other programs, or raise its limit"
	}
	h, _ := errors.AsType[hinted](err)
	return h.hint
}

// WriteHint is the hint for a file that could not be written. It names the user,
// who in a container is seldom the owner of a volume.
func WriteHint(err error) string {
	switch user := os.Getuid(); {
	case errors.Is(err, syscall.EROFS):
		return "its volume is read-only: mount it writable, or name a file elsewhere"
	case errors.Is(err, fs.ErrPermission) && user >= 0:
		return fmt.Sprintf("user %d must be able to write the file and its folder; in a container, chown the volume or run with --user", user)
	}
	return "check that its folder exists and is writable"
}

// Sentence joins err and its hint, for where there is room for one line only.
func Sentence(err error) string {
	if hint := Hint(err); hint != "" {
		return fmt.Sprintf("%v (hint: %s)", err, hint)
	}
	return err.Error()
}
