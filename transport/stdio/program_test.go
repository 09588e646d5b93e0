package stdio

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

func newProgram(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "my server.exe")
	if err := os.WriteFile(path, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheChildsPathIsUsedInAnyCaseOnWindows(t *testing.T) {
	overridden, path := newProgram(t), newProgram(t)
	for _, name := range []string{"PATH", "Path", "path"} {
		c := Command{Path: filepath.Base(path), Env: []string{"PATH=" + filepath.Dir(overridden), name + "=" + filepath.Dir(path)}}
		if got := c.program("windows"); got != path {
			t.Errorf("with %s, Windows finds %s", name, got)
		}
		if got := c.program("linux"); (got == path) != (name == "PATH") {
			t.Errorf("with %s, Linux finds %s", name, got)
		}
	}
}

func TestAMissingFileIsToldFromACommandLine(t *testing.T) {
	program := newProgram(t)
	for command, want := range map[string]string{
		`C:\My Tools\x.exe`:         "the file is missing",
		`C:\OneDrive - Firm\x.exe`:  "the file is missing",
		`/no such/my server`:        "the file is missing",
		`C:\My Tools\x.exe --stdio`: "no shell splits",
		`node C:\tools\server.mjs`:  "no shell splits",
		program + " server.mjs":     "no shell splits",
		program:                     "the file is there",
		"node":                      "full path",
	} {
		c := Command{Path: command}
		if got := text.Hint(c.cannotStart(fs.ErrNotExist)); !strings.Contains(got, want) {
			t.Errorf("%s: the hint is %q, want %q", command, got, want)
		}
	}
}
