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

// Errorf is fmt.Errorf with a hint: what the reader can do about the error.
func Errorf(hint, format string, args ...any) error {
	return hinted{fmt.Errorf(format, args...), hint}
}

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
