package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Set makes folders and writes files so that all of it can be undone.
type Set struct{ undo []func() }

// MkdirAll makes dir and the folders above it.
func (s *Set) MkdirAll(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return err
	}
	if err := s.MkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	s.undo = append(s.undo, func() { _ = os.Remove(dir) })
	return nil
}

// Write is the package's Write, after it has made the file's folder.
func (s *Set) Write(path string, data []byte, mode fs.FileMode) error {
	if err := s.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	undo := func() { _ = os.Remove(path) }
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		old, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		undo = func() { _ = Write(path, old, info.Mode().Perm()) }
	}
	if err := Write(path, data, mode); err != nil {
		return err
	}
	s.undo = append(s.undo, undo)
	return nil
}

// Keep makes what has been done final.
func (s *Set) Keep() { s.undo = nil }

// Undo puts back what was there, unless Keep has been called.
func (s *Set) Undo() {
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
	s.undo = nil
}
