package portable

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/worktree"
)

// After these flags, the rest of a command line is read in another folder: one that
// a launcher moves to, or a container's.
var (
	movingFlags    = []string{"-C", "--directory", "--chdir", "--cwd", "--dir", "--prefix"}
	containerFlags = []string{"-w", "--workdir"}
)

// MakeRelative rewrites the paths in the work tree at top as a command that starts in
// dir sees them, and reports whether there were any. In doubt a path stays as it is.
func MakeRelative(args []string, env map[string]string, top, dir string) (changed bool) {
	rewrite := func(value string) string {
		after := relative(value, top, dir)
		changed = changed || after != value
		return after
	}
	for i, arg := range args {
		flag, value, isJoined := strings.Cut(arg, "=")
		if !isJoined {
			value = arg
		}
		if slices.Contains(containerFlags, flag) || isList(value) && strings.Contains(value, top) {
			return changed
		}
		args[i] = rewrite(arg)
		moves := isJoined && slices.Contains(movingFlags, flag) || i > 0 && slices.Contains(movingFlags, args[i-1])
		if moves && args[i] != "." && args[i] != flag+"=." {
			return changed
		}
	}
	for name, value := range env {
		if !strings.EqualFold(name, "PATH") { // its relative entries are not searched
			env[name] = rewrite(value)
		}
	}
	return changed
}

// isList reports whether a value may be several paths, as in PATH or a container's volume.
func isList(value string) bool {
	return strings.ContainsAny(value[len(filepath.VolumeName(value)):], ":;")
}

// relative rewrites a value that is one path in the work tree, alone or after --flag=.
func relative(value, top, dir string) string {
	flag, path := "", value
	if before, after, ok := strings.Cut(value, "="); ok && !filepath.IsAbs(value) {
		flag, path = before+"=", after
	}
	fromDir, err := filepath.Rel(dir, path)
	if !filepath.IsAbs(path) || isList(path) || !worktree.Holds(top, path) || !worktree.Holds(top, dir) || err != nil {
		return value
	}
	if filepath.IsLocal(fromDir) && fromDir != "." {
		fromDir = "./" + fromDir // or it could be taken for a package's name
	}
	return flag + filepath.ToSlash(fromDir)
}
