// Package files is the relay's use of the disk. It reads files as people save them, finds
// the top of a work tree, and follows a path's symlinks. In the full build it also edits,
// locks and replaces files.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"
)

// MaxBytes bounds a config file, and most else that is read whole.
const MaxBytes = 16 << 20

// ReadFile returns up to limit bytes, without a BOM.
func ReadFile(path string, limit int) ([]byte, error) {
	var f *os.File
	err := retry(openTries, func() (err error) {
		f, err = os.Open(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return ReadAll(f, path, limit)
}

// ReadAll is ReadFile for what is open already, and goes by path.
func ReadAll(f io.Reader, path string, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, limit>>20)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), err
}

// Windows cannot replace a file that is open, or open one that is being replaced.
const (
	pause     = 5 * time.Millisecond
	openTries = 200

	accessDenied     = syscall.Errno(5)
	sharingViolation = syscall.Errno(32)
)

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
	return errors.Is(err, accessDenied) || errors.Is(err, sharingViolation)
}
