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

// Private is the mode of a file that only its owner may read, whatever mode it had.
const Private = 0o600

// Write replaces the file at path, or the one that a link there names. A file that was
// there keeps its mode, unless mode is Private.
func Write(path string, data []byte, mode fs.FileMode) error {
	d, err := newDraft(path, data, mode)
	if err != nil {
		return err
	}
	return (&Set{drafts: []draft{d}}).Commit()
}

// draft is a whole file that waits beside the one whose place it will take.
type draft struct {
	path, target string
	isNew        bool
}

func newDraft(path string, data []byte, mode fs.FileMode) (draft, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, missing := os.Stat(path)
	if missing == nil && !old.Mode().IsRegular() {
		return draft{}, &fs.PathError{Op: "write", Path: path, Err: errors.New("not a regular file")}
	}
	// The name need not be secret: O_EXCL refuses a file or link that is there already.
	d := draft{filepath.Join(filepath.Dir(path), fmt.Sprintf(".%016x.tmp", rand.Uint64())), path, missing != nil}
	if !d.isNew && mode != Private {
		mode = old.Mode().Perm()
	}
	f, err := os.OpenFile(d.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return d, &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	if !d.isNew {
		_ = f.Chmod(mode) // the umask may have narrowed it, and some file systems have no modes
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		_ = os.Remove(d.path)
	}
	return d, err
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
