package text

import (
	"errors"
	"fmt"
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

// Hint returns the outermost hint in err, or "".
func Hint(err error) string {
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
