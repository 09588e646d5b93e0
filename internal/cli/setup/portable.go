//go:build !minimal

package setup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// spell returns how a client's entry names the relay, and the file at path.
func spell(path string, isPortable bool) (program, file string, err error) {
	switch top := files.WorkTree(filepath.Dir(path)); {
	case !isPortable:
		file = path
		program, err = os.Executable()
	case top == "":
		err = text.Errorf("--portable needs a git work tree, and %s is in none", path).WithHint("write into the project's repository")
	default: // as --config takes it anywhere in the work tree
		file, err = filepath.Rel(top, path)
		program, file = app.Program, files.TopPrefix+filepath.ToSlash(file)
	}
	isUnprintable := func(r rune) bool { return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	if strings.ContainsFunc(program+file, isUnprintable) || strings.Contains(program+file, "${") {
		err = text.Error("a path with a control character or ${, or that is not UTF-8, cannot stand in a client's entry",
			"choose another path")
	}
	return program, file, err
}

// isPlain reports whether --plain names a place at which a config has a literal value.
func (r *request) isPlain(place string) bool {
	name := place[strings.LastIndexByte(place, ' ')+1:]
	if place == "an argument" {
		name = "args"
	}
	if strings.HasPrefix(place, "env ") {
		return slices.Contains(r.plain, name)
	}
	return slices.ContainsFunc(r.plain, func(plain string) bool { return strings.EqualFold(plain, name) })
}
