//go:build !minimal

package clientfile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// client is how one kind of file differs from a plain one, which is the zero value.
type client struct {
	path string // a pattern for the end of the file's path, by which alone its client is known

	scope         string    // as `claude mcp add` takes it; only Claude Code has one
	isUsers       bool      // its servers start in each project, wherever the relay does
	startsOutside bool      // the client does not start the relay in the project
	isUnread      bool      // the format is OpenCode's, which is not read
	offLists      []offList // where else a server can be turned off

	fillsBare  bool // $NAME is a variable
	fillsTilde bool // ~ is the home folder at the start of the command, an argument or cwd
	fillsInput bool // ${input:key} is a value that the client asks its user for
	addsToPath bool // PATH in env goes after the inherited one
	withholds  bool // a variable named like a token is passed on only if the entry names it
}

// offList is a list of servers' names. Its file is below the servers' folder, or after "~/" below
// the home folder; "" is the client's file itself. Its keys are joined by dots, and <project>
// stands for the project's key in ~/.claude.json. Only "mcp.allowed" lists the servers that are on.
type offList struct{ file, keys string }

// clients holds all that differs between the clients that use JSON. The first match counts.
var clients = []client{
	{path: `\.mcp\.json`, scope: "project", offLists: []offList{ // Claude Code
		{".claude/settings.json", "disabledMcpjsonServers"},
		{".claude/settings.local.json", "disabledMcpjsonServers"},
		{"~/.claude/settings.json", "disabledMcpjsonServers"},
		{"~/.claude.json", "projects.<project>.disabledMcpjsonServers"},
		{"~/.claude.json", "projects.<project>.disabledMcpServers"},
	}},
	{path: `\.gemini/[^/]+`, fillsBare: true, withholds: true},
	{path: `\.vscode/[^/]+`, fillsTilde: true, fillsInput: true, addsToPath: true},
	{path: `(Code[^/]*|VSCodium|(user-)?data)/User/(profiles/[^/]+/)?[^/]+`, // VS Code
		isUsers: true, fillsTilde: true, fillsInput: true, addsToPath: true},
	{path: `(\.cursor/[^/]+|claude_desktop_config\.json)`, startsOutside: true},
	{path: `opencode\.jsonc?`, isUnread: true},
}

// ownOffLists count in a file of any name, unless its client has lists of its own.
var ownOffLists = []offList{
	{"", "projects.<project>.disabledMcpServers"}, // Claude Code
	{"", "mcp.excluded"},                          // Gemini CLI
	{"", "mcp.allowed"},
}

const (
	helperAdvice = `a header with {"command": […]}`
	oauthAdvice  = "--oauth-client-id, --oauth-port and --oauth-scope"
)

// unreadKeys carry credentials in ways that the relay does not follow. Each has what to use instead.
var unreadKeys = [][2]string{
	{"envFile", "--stdio-env"}, {"headersHelper", helperAdvice}, {"authProviderType", helperAdvice},
	{"auth", oauthAdvice},
}

// place is what a file's location says about its servers.
type place struct {
	client
	dir        string // where they start; "" for wherever the client does
	workspace  string // for ${workspaceFolder}
	pluginRoot string
	isPlugin   bool
}

func locate(path string) place {
	whole, _ := filepath.Abs(path)
	at := place{dir: filepath.Dir(whole)}
	if path == Stdin {
		return at
	}
	for _, c := range slices.Backward(clients) {
		if regexp.MustCompile(`/` + c.path + `$`).MatchString(filepath.ToSlash(whole)) {
			at.client = c
		}
	}
	at.pluginRoot = at.dir
	// A .mcp.json is in the project itself, whatever that folder is called.
	if owner := aboveDotFolder(at.dir); owner != "" && at.scope == "" {
		at.dir, at.workspace, at.pluginRoot = owner, owner, owner
	}
	// A user's own servers start in each project, and must not be given the home folder.
	if home, _ := os.UserHomeDir(); at.isUsers || IsSameFile(at.workspace, home) {
		at.dir, at.workspace = "", "."
	}
	return at
}

// aboveDotFolder returns the folder whose settings a folder such as .cursor or .kiro/settings
// holds, or "". A work tree that lies in a dot-folder is a project of its own.
func aboveDotFolder(dir string) string {
	if !isDotFolder(dir) && files.WorkTree(dir) != dir {
		dir = filepath.Dir(dir)
	}
	if !isDotFolder(dir) {
		return ""
	}
	return filepath.Dir(dir)
}

func isDotFolder(dir string) bool { return strings.HasPrefix(filepath.Base(dir), ".") }

// projectKey is what ~/.claude.json calls the project of a folder, which is "" for the current one.
func projectKey(dir string) string {
	dir, _ = filepath.Abs(dir)
	return filepath.ToSlash(cmp.Or(files.WorkTree(files.RealPath(dir)), dir))
}

// claudePath finds a file of Claude Code's below dir, or after "~/" below the home folder.
// CLAUDE_CONFIG_DIR moves both of those that are in the home folder.
func claudePath(file, dir string) string {
	rest, isUsers := strings.CutPrefix(file, "~/")
	if moved := os.Getenv("CLAUDE_CONFIG_DIR"); isUsers && moved != "" {
		return filepath.Join(moved, filepath.Base(rest))
	} else if isUsers {
		dir, _ = os.UserHomeDir()
	}
	return filepath.Join(dir, rest)
}

// IsSameFile reports whether two paths lead to one file that exists, through any symlink.
func IsSameFile(a, b string) bool {
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	return os.SameFile(infoA, infoB)
}

// convert turns the client's placeholders into the relay's, and leaves those that it
// does not know to fail by name.
func (e *Entry) convert(value string) string {
	at, separator := e.at, string(filepath.Separator)
	home, _ := os.UserHomeDir()
	folders := map[string]string{
		"${userHome}": home, "${workspaceFolder}": at.workspace,
		"${CLAUDE_PLUGIN_ROOT}": at.pluginRoot, "${CLAUDE_PROJECT_DIR}": cmp.Or(at.dir, "."),
	}
	if at.scope == "" {
		folders["${CLAUDE_PROJECT_DIR}"], _ = os.Getwd() // a plugin's folder is not the project's
	}
	if filepath.IsAbs(at.workspace) {
		folders["${workspaceFolderBasename}"] = filepath.Base(at.workspace)
	}
	known := []string{"${pathSeparator}", separator, "${/}", separator, "${env:", "${"}
	for placeholder, folder := range folders {
		if folder != "" {
			known = append(known, placeholder, folder)
		}
	}
	if at.fillsBare {
		value = bareVariable().ReplaceAllStringFunc(value, withBraces)
	}
	if found := nestedDefault().FindStringSubmatch(value); found != nil {
		e.Unfillable = fmt.Errorf("the default for %s holds a variable, which the relay cannot fill", found[1])
	}
	if at.fillsInput {
		value = input().ReplaceAllStringFunc(value, e.inputVariable)
	}
	return strings.NewReplacer(known...).Replace(value)
}

var (
	bareVariable  = text.Pattern(`\$[A-Za-z_]\w*`)
	nestedDefault = text.Pattern(`\$\{(\w+):-[^}]*\$\{`)
	input         = text.Pattern(`\$\{input:[^}]+\}`)
	tilde         = text.Pattern(`^~($|[/\\])`)
	nonWord       = text.Pattern(`\W`)
	inferredType  = text.Pattern(`(?i)^(stdio|local|(streamable.?)?http)$`)
)

// convertWord is convert for the command, an argument or cwd.
func (e *Entry) convertWord(word string) string {
	if e.at.fillsTilde && tilde().MatchString(word) {
		word = "${userHome}" + word[1:]
	}
	return e.convert(word)
}

// inputVariable makes ${input:api-key} the variable MCP_INPUT_API_KEY, which the new entry sets.
func (e *Entry) inputVariable(placeholder string) string {
	name := "MCP_" + strings.ToUpper(nonWord().ReplaceAllString(strings.Trim(placeholder, "${}"), "_"))
	if other := cmp.Or(e.inputs[name], placeholder); other != placeholder {
		e.Unfillable = fmt.Errorf("%s and %s would both be the variable %s", other, placeholder, name)
		return placeholder
	}
	e.inputs[name] = placeholder
	return "${" + name + "}"
}

// withBraces makes $NAME a placeholder. An unset $f is left for the shell that it is meant for.
func withBraces(bare string) string {
	name := bare[1:]
	if _, isSet := os.LookupEnv(name); !isSet && name != strings.ToUpper(name) {
		return bare
	}
	return "${" + name + "}"
}
