package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Set replaces several files, or none. Write only makes drafts, and Commit only renames,
// so neither a full disk nor a huge old file can stop it half-way.
type Set struct {
	drafts  []draft
	folders []string // that it made, outermost first
}

func (s *Set) makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return err
	}
	if err := s.makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	s.folders = append(s.folders, dir)
	return os.Mkdir(dir, 0o755)
}

// Write prepares what the package's Write would do, and makes the file's folder.
func (s *Set) Write(path string, data []byte, mode fs.FileMode) error {
	if err := s.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	d, err := newDraft(path, data, mode)
	if err == nil {
		s.drafts = append(s.drafts, d)
	}
	return err
}

// Commit puts the drafts in place, in their order. If one fails, it puts back what was there.
func (s *Set) Commit() (err error) {
	defer s.Discard()
	for i, d := range s.drafts {
		if i < len(s.drafts)-1 {
			_ = os.Link(d.target, d.old()) // nothing can fail after the last
		}
		if err = retry(replaceTries, isBusy, func() error { return os.Rename(d.path, d.target) }); err != nil {
			for _, done := range s.drafts[:i] {
				done.undo()
			}
			break
		}
	}
	return err
}

// old is a second name for the file that the draft replaces.
func (d draft) old() string { return d.path + ".old" }

func (d draft) undo() {
	if d.isNew {
		_ = os.Remove(d.target)
	}
	_ = os.Rename(d.old(), d.target)
}

// Discard deletes the drafts that are left, and the folders that were made for nothing.
func (s *Set) Discard() {
	for _, d := range s.drafts {
		_, _ = os.Remove(d.path), os.Remove(d.old())
	}
	for _, dir := range slices.Backward(s.folders) {
		_ = os.Remove(dir)
	}
	*s = Set{}
}
