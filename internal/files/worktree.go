// This file finds the top of a git work tree, without running git.

package files

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// TopPrefix starts a path at the top of the nearest work tree, as in git.
const TopPrefix = ":/"

// WorkTree returns the nearest folder at or above dir that has a .git, or "". In a
// submodule or a linked work tree, that is a file.
func WorkTree(dir string) string {
	dir, err := filepath.Abs(dir)
	for below := ""; err == nil && dir != below; dir, below = filepath.Dir(dir), dir {
		if _, missing := os.Lstat(filepath.Join(dir, ".git")); missing == nil {
			return dir
		}
	}
	return ""
}

// FromTop fills in a leading TopPrefix, as seen from dir.
func FromTop(path, dir string) (string, error) {
	rest, ok := strings.CutPrefix(path, TopPrefix)
	if !ok {
		return path, nil
	}
	top := WorkTree(dir)
	if top == "" {
		here, _ := filepath.Abs(dir)
		return "", text.Errorf("%s starts at the top of a git work tree, and %s is in none", path, here).
			WithHint("start the client in the project, or give the config's full path")
	}
	return filepath.Join(top, rest), nil
}
