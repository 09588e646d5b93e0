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
	program, file = app.Program, path
	if isPortable {
		file, err = fromTop(path)
	} else {
		program, err = os.Executable()
	}
	isUnprintable := func(r rune) bool { return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	if strings.ContainsFunc(program+file, isUnprintable) || strings.Contains(program+file, "${") {
		err = text.Errorf("a path with a control character or ${, or that is not UTF-8, cannot stand in a client's entry").
			WithHint("choose another path")
	}
	return program, file, err
}

// fromTop writes a path as --config takes it anywhere in the work tree.
func fromTop(path string) (string, error) {
	top := files.WorkTree(filepath.Dir(path))
	if top == "" {
		return "", text.Errorf("--portable needs a git work tree, and %s is in none", path).
			WithHint("write into the project's repository")
	}
	relative, err := filepath.Rel(top, path)
	return files.TopPrefix + filepath.ToSlash(relative), err
}

// withoutPlain drops the places that --plain names from a config's literals.
func (f *initFlags) withoutPlain(literals []string) []string {
	return slices.DeleteFunc(literals, func(place string) bool {
		name := place[strings.LastIndexByte(place, ' ')+1:]
		if place == "an argument" {
			name = "args"
		}
		return slices.ContainsFunc(f.plain, func(plain string) bool {
			return plain == name || !strings.HasPrefix(place, "env ") && strings.EqualFold(plain, name)
		})
	})
}
