package text

import (
	"errors"
	"fmt"
	"syscall"
)

type hinted struct {
	error
	hint string
}

func (h hinted) Unwrap() error { return h.error }

// Cause is what went wrong. It becomes an error when it gets its hint.
type Cause struct{ err error }

// Errorf is fmt.Errorf for an error that has a hint.
func Errorf(format string, args ...any) Cause { return Cause{fmt.Errorf(format, args...)} }

// WithHint adds what the reader can do about the cause.
func (c Cause) WithHint(hint string) error { return hinted{c.err, hint} }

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

// Sentence joins err and its hint, for where there is room for one line only.
func Sentence(err error) string {
	if hint := Hint(err); hint != "" {
		return err.Error() + " (hint: " + hint + ")"
	}
	return err.Error()
}
