//go:build !minimal

// This file replaces files so that no reader and no crash meets half of one,
// and no writer undoes another's change.

package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// Private is the mode of a file that only its owner may read, whatever mode it had.
const Private = 0o600

// A writer waits longer than a reader, since what it holds may be the only copy of a token.
const replaceTries = 10 * openTries

// File is a file as it was seen, and what is to take its place.
type File struct {
	path, draft string
	seen        fs.FileInfo // nil if there was none
	data        []byte
	mode        fs.FileMode
}

// Observe notes the state of the file at path, or of the one that a link there names.
// Call it before reading whatever the new content depends on.
func Observe(path string) File {
	seen, _ := os.Stat(path)
	return File{path: cmp.Or(RealPath(path), path), seen: seen}
}

// Dir returns the folder that holds the file.
func (f File) Dir() string { return filepath.Dir(f.path) }

// With gives the new content. A file that was there keeps its mode, though Private shuts others out.
func (f File) With(data []byte, mode fs.FileMode) File {
	f.data, f.mode = data, mode
	// The name need not be secret: O_EXCL refuses a file or link that is there already.
	f.draft = filepath.Join(f.Dir(), fmt.Sprint(draftPrefix, rand.Uint64()))
	if f.seen != nil {
		f.mode = f.seen.Mode().Perm()
	}
	if mode == Private {
		f.mode &^= 0o077
	}
	return f
}

// Replace writes a draft of every file, and then only renames them, in order, so a full disk
// changes none. It changes none either if one is no longer as Observe saw it.
func Replace(files ...File) error {
	var held []*os.File
	var dirs []string
	for _, f := range files {
		dirs = append(dirs, f.Dir())
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		lock, err := lockFolder(dir, held)
		defer func() { _ = lock.Close() }()
		if err != nil {
			return err
		}
		held = append(held, lock)
		sweep(dir) // a command may have been killed here
		defer sweep(dir)
	}
	for _, f := range files {
		if err := f.writeDraft(); err != nil {
			return text.Errorf("write %s: %w", f.path, cmp.Or(errors.Unwrap(err), err)).WithHint(text.Hint(err))
		}
	}
	for _, f := range files {
		if err := retry(replaceTries, func() error { return os.Rename(f.draft, f.path) }); err != nil {
			return err
		}
	}
	return nil
}

func (f File) losesNothing() bool {
	now, _ := os.Stat(f.path)
	if now == nil || f.seen == nil {
		return now == f.seen
	}
	if os.SameFile(now, f.seen) && now.ModTime().Equal(f.seen.ModTime()) {
		return true
	}
	// Two entries may share their pins, and to write the same again loses nothing.
	content, _ := os.ReadFile(f.path)
	return bytes.Equal(content, f.data)
}

func (f File) writeDraft() error {
	if !f.losesNothing() {
		return text.Error("it changed while this command ran", "run it again")
	}
	if f.seen != nil && !f.seen.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	draft, err := os.OpenFile(f.draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
	if err != nil {
		return err
	}
	// Only a new file of the usual mode is left to the umask.
	if f.seen != nil || f.mode != 0o644 {
		_ = draft.Chmod(f.mode) // some file systems have no modes
	}
	_, err = draft.Write(f.data)
	return cmp.Or(err, draft.Sync(), draft.Close())
}

const draftPrefix = ".filter-mcp-tools-draft-"

// lockFolder makes a folder, and waits until no other command writes in it. It returns
// no lock if one that is held covers the folder.
func lockFolder(dir string, held []*os.File) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	// No lock file may stay in a project. Windows cannot lock a folder, so there one lock stands for all.
	if isWindows {
		dir = filepath.Join(os.TempDir(), "filter-mcp-tools.lock")
	}
	wanted, _ := os.Stat(dir)
	for _, lock := range held {
		if info, _ := lock.Stat(); os.SameFile(info, wanted) {
			return nil, nil
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	lock, _ := Lock(ctx, dir) // some network file systems have no locks
	if ctx.Err() != nil {
		return lock, fmt.Errorf("another program keeps %s locked", dir)
	}
	return lock, nil
}

// sweep deletes the drafts in a folder, whoever left them.
func sweep(dir string) {
	drafts, _ := fs.Glob(os.DirFS(dir), draftPrefix+"*")
	for _, name := range drafts {
		_ = os.Remove(filepath.Join(dir, name))
	}
}
