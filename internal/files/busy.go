package files

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"time"
)

// Windows cannot replace a file that is open, or open one that is being replaced.
// A writer waits longer, since what it holds may be the only copy of a token.
const (
	pause        = 5 * time.Millisecond
	replaceTries = 2000
	openTries    = 200
)

// Open is os.Open for a file that Replace may be replacing.
func Open(path string) (f *os.File, err error) {
	err = retry(openTries, func() error {
		f, err = os.Open(path)
		return err
	})
	return f, err
}

func retry(tries int, step func() error) error {
	err := step()
	for ; isWindows && tries > 1 && isBusy(err); tries-- {
		time.Sleep(pause)
		err = step()
	}
	return err
}

// isWindows is a variable so that tests can try its errors.
var isWindows = runtime.GOOS == "windows"

func isBusy(err error) bool {
	const accessDenied, sharingViolation = syscall.Errno(5), syscall.Errno(32)
	return errors.Is(err, accessDenied) || errors.Is(err, sharingViolation)
}
