//go:build !minimal

package files

import "path/filepath"

// Holds reports whether path is the folder top or lies in it. top may be "".
func Holds(top, path string) bool {
	relative, err := filepath.Rel(top, path)
	return top != "" && err == nil && filepath.IsLocal(relative)
}

// RealPath returns a path with no symlink in it, or "" if it leads nowhere.
func RealPath(path string) string {
	path, _ = filepath.EvalSymlinks(path)
	return path
}
