// Package disk follows symlinks for the rules that have onDisk. It is apart from them, so
// that they do no I/O themselves.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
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
		return filepath.Join(dir, name), checkTwins(dir, name, !os.IsPathSeparator(path[len(path)-1]))
	}
	if *links++; !filepath.IsAbs(target) {
		target = dir + string(filepath.Separator) + target // Join would take a .. before the link ahead of it
	}
	return resolve(target, links)
}

// checkTwins fails if a server could take a missing name for a link, or for a folder that may hold
// one: some look for the same name in another Unicode form, such as é as e and an accent. The
// standard library cannot compare those forms, so any two names outside ASCII may be the same.
func checkTwins(dir, name string, isLast bool) error {
	plain := strings.NewReplacer("\u212a", "K", "\u037e", ";", "\u1fef", "`").Replace // the only twins of ASCII
	isForeign := func(name string) bool { return utf8.RuneCountInString(plain(name)) < len(plain(name)) }
	entries, _ := os.ReadDir(dir) // a folder that is not there has no twin in it
	for _, entry := range entries {
		mayLead := entry.Type()&fs.ModeSymlink != 0 || entry.IsDir() && !isLast
		if mayLead && (plain(entry.Name()) == plain(name) || isForeign(entry.Name()) && isForeign(name)) {
			return errors.New("the path may name a link in another Unicode form")
		}
	}
	return nil
}
