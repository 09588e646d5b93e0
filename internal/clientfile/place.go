package clientfile

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// place is what a file's location says about its servers.
type place struct {
	dir        string // where they start; "" for wherever the client does
	workspace  string // for ${workspaceFolder}
	pluginRoot string
	scope      string // Claude Code's word for it, if it is one of that client's files
	isGemini   bool
}

// dotFolders hold a client's settings for the folder that they are in.
var dotFolders = []string{".vscode", ".cursor", ".gemini", ".roo", ".kiro", ".copilot"}

func locate(path string) place {
	dir, _ := filepath.Abs(filepath.Dir(path))
	folder := filepath.Base(dir)
	at := place{dir: dir, isGemini: folder == ".gemini"}
	if filepath.Base(path) == ".mcp.json" {
		at.scope = "project"
	}
	if path != Stdin && slices.Contains(dotFolders, folder) {
		at.dir = filepath.Dir(dir)
		at.workspace = at.dir
		// A user's own servers start in each project, and must not be given the home folder.
		if home, _ := os.UserHomeDir(); IsSameFile(at.dir, home) {
			at.dir = ""
		}
	}
	return at
}

// IsSameFile reports whether two paths lead to one file that exists, through any symlink.
func IsSameFile(a, b string) bool {
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	return os.SameFile(infoA, infoB)
}

// converter turns the client's placeholders into the relay's, and leaves those that it
// does not know to fail by name.
func (at place) converter() func(string) string {
	separator := string(filepath.Separator)
	known := []string{"${pathSeparator}", separator, "${/}", separator}
	if home, err := os.UserHomeDir(); err == nil {
		known = append(known, "${userHome}", home)
	}
	switch {
	case at.workspace != "" && at.dir == "":
		known = append(known, "${workspaceFolder}", ".")
	case at.workspace != "":
		known = append(known, "${workspaceFolder}", at.workspace, "${workspaceFolderBasename}", filepath.Base(at.workspace))
	}
	if at.pluginRoot != "" {
		known = append(known, "${CLAUDE_PLUGIN_ROOT}", at.pluginRoot)
	}
	replace := strings.NewReplacer(append(known, "${env:", "${")...).Replace
	if !at.isGemini {
		return replace
	}
	bare := regexp.MustCompile(`\$[A-Za-z_]\w*`)
	return func(value string) string { return replace(bare.ReplaceAllStringFunc(value, withBraces)) }
}

// withBraces makes $NAME a placeholder. An unset $f is left for the shell that it is meant for.
func withBraces(bare string) string {
	name := bare[1:]
	if _, isSet := os.LookupEnv(name); !isSet && name != strings.ToUpper(name) {
		return bare
	}
	return "${" + name + "}"
}
