package stdio

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// program looks for a bare name on the child's own PATH first, as clients do.
func (c *Command) program(system string) string {
	if filepath.Base(c.Path) != c.Path {
		return c.Path
	}
	for _, dir := range filepath.SplitList(c.searchPath(system)) {
		if found, err := exec.LookPath(filepath.Join(dir, c.Path)); err == nil && filepath.IsAbs(dir) {
			return found
		}
	}
	return c.Path
}

// searchPath returns the last PATH that is given, which is the one the child gets.
func (c *Command) searchPath(system string) string {
	for _, variable := range slices.Backward(c.Env) {
		name, value, _ := strings.Cut(variable, "=")
		if system == "windows" {
			name = strings.ToUpper(name)
		}
		if name == "PATH" {
			return value
		}
	}
	return ""
}

func (c *Command) cannotStart(err error) error {
	hint := "give the command's full path: a client may start the relay with another PATH and folder"
	_, noFolder := os.Stat(c.Dir)
	notFound := errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound)
	switch {
	case c.Dir != "" && noFolder != nil:
		err = noFolder
		hint = "check --stdio-cwd, or upstream.cwd"
	case notFound && holdsArguments(c.Path):
		hint = "no shell splits the command: give each argument by itself, as in `-- node server.mjs`"
	case notFound && isFullPath(c.Path):
		hint = "the file is missing: check its path"
		if _, err := os.Stat(c.Path); err == nil {
			hint = "the file is there, but what runs it is missing: check its #! line, or its extension"
		}
	}
	return text.Errorf("cannot start the server: %w", err).WithHint(hint)
}

// holdsArguments tells a whole command line from a path with a space in it.
func holdsArguments(command string) bool {
	first, _, spaced := strings.Cut(command, " ")
	if _, err := os.Stat(command); !spaced || err == nil {
		return false
	}
	if !isFullPath(first) || strings.Count(command, " -") > strings.Count(command, " - ") {
		return true
	}
	for i, c := range command {
		if c != ' ' {
			continue
		}
		if _, err := exec.LookPath(command[:i]); err == nil {
			return true
		}
	}
	return false
}

// isFullPath knows the paths of every system, so that all are tested anywhere.
func isFullPath(path string) bool {
	slash := strings.IndexAny(path, `/\`)
	hasDrive := slash == 2 && path[1] == ':'
	return slash == 0 || hasDrive
}
