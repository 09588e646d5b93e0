// Package atomicfile replaces a file so that no reader, and no crash, meets half of one.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// Write replaces the file at path, or the one that a link there names, with a new
// file of this mode.
func Write(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return &fs.PathError{Op: "write", Path: path, Err: errors.New("not a regular file")}
	}
	// The name need not be secret: O_EXCL refuses a file or link that is there already.
	draft := filepath.Join(filepath.Dir(path), fmt.Sprintf(".%016x.tmp", rand.Uint64()))
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = retry(replaceTries, isBusy, func() error { return os.Rename(draft, path) })
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// Windows cannot replace a file that is open, or open one that is being replaced.
// A writer waits longer, since what it holds may be the only copy of a token.
const (
	pause        = 5 * time.Millisecond
	replaceTries = 2000
	openTries    = 200
)

// Open is os.Open for a file that Write may be replacing.
func Open(path string) (f *os.File, err error) {
	err = retry(openTries, isBusy, func() error {
		f, err = os.Open(path)
		return err
	})
	return f, err
}

func retry(tries int, busy func(error) bool, step func() error) error {
	err := step()
	for ; tries > 1 && busy(err); tries-- {
		time.Sleep(pause)
		err = step()
	}
	return err
}

func isBusy(err error) bool { return runtime.GOOS == "windows" && isBusyOnWindows(err) }

func isBusyOnWindows(err error) bool {
	const accessDenied, sharingViolation = syscall.Errno(5), syscall.Errno(32)
	return errors.Is(err, accessDenied) || errors.Is(err, sharingViolation)
}
