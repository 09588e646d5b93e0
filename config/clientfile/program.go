//go:build !minimal

package clientfile

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

var (
	runningBinary = sync.OnceValues(os.Executable)
	relayName     = text.Pattern(`(?i)(^|[/\\])filter-mcp-tools[^/\\]*$`)
)

// isRelay reports whether a word of the entry's command starts the relay. Whoever can change the
// work tree can give any script that name, so there only the running binary counts.
func (e *Entry) isRelay(word string) bool {
	program := e.find(filled(word))
	if self, _ := runningBinary(); IsSameFile(self, program) {
		return true
	}
	isInTree := files.Holds(files.WorkTree(e.Dir), program) ||
		files.Holds(files.WorkTree(files.RealPath(e.Dir)), files.RealPath(program))
	return relayName().MatchString(word) && !isInTree
}

// find returns the file that a command starts, or "" for a name that is on no PATH.
func (e *Entry) find(command string) string {
	dir, _ := filepath.Abs(under(e.Dir, filled(e.Cwd)))
	if !isBare(command) {
		return under(dir, command)
	}
	for _, folder := range filepath.SplitList(filled(cmp.Or(e.Env["PATH"], "${PATH}"))) {
		if found, err := exec.LookPath(under(dir, folder, command)); err == nil {
			return found
		}
	}
	return ""
}

func isBare(command string) bool { return !strings.ContainsAny(command, `/\`) }

// filled fills in the variables that are set, and else their defaults.
func filled(template string) string {
	return os.Expand(template, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		return cmp.Or(os.Getenv(name), fallback)
	})
}

// under follows each path from the one before. One that is full, or starts with a variable, starts anew.
func under(dir string, paths ...string) string {
	for _, path := range paths {
		if filepath.IsAbs(path) || strings.HasPrefix(path, "${") {
			dir = ""
		}
		dir = filepath.Join(dir, path)
	}
	return dir
}
