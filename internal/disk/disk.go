// Package disk follows symlinks for the rules that have onDisk. It is apart from them, so
// that they do no I/O themselves.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The bounds are those of Linux, past which no server could open the path either.
const (
	maxPath  = 4096
	maxLinks = 40
)

// Resolve returns an absolute path with its symlinks followed, as far as it exists. It also
// follows a link to nothing, since a write would create that link's target.
func Resolve(path string) (string, error) { return resolve(path, new(int)) }

func resolve(path string, links *int) (string, error) {
	if !filepath.IsAbs(path) || len(path) > maxPath || *links > maxLinks {
		return "", errors.New("the path is not absolute, or is too long")
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
	if dir, err = resolve(dir, links); err != nil {
		return "", err
	}
	target, err := os.Readlink(filepath.Join(dir, name))
	if err != nil { // it is not there, and so is no link
		return filepath.Join(dir, name), nil
	}
	if *links++; !filepath.IsAbs(target) {
		target = dir + string(filepath.Separator) + target // Join would take a .. before the link ahead of it
	}
	return resolve(target, links)
}
