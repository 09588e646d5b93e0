//go:build !minimal

package setup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/atomicfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/command"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/jsonc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/pins"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/survey"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// plan is what init will write for one server. Its steps are check, consult, render
// and write, and only the last leaves a file.
type plan struct {
	*survey.Server
	flags      *initFlags
	from       string
	configFile string // that --config names
	name       string // in clients
	usedName   string // in an audit log
	path       string // of the config, absolute

	start    clientfile.Start
	literals []string
	givenEnv map[string]string // before its paths were made relative
	kept     []match.Verdict   // if the server was asked
	saved    []byte
	newEntry jsonrpc.Value // for a client's JSON file
	pins     []byte        // nil if none are to be written
	backup   string        // where the replaced config is kept, if it is
}

// check finds what is wrong without asking the server.
func (p *plan) check(out string) (err error) {
	c := p.Config
	if !regexp.MustCompile(`^\w[\w-]*$`).MatchString(p.name) {
		return text.Errorf("--name %q is not a server's name", p.name).WithHint("clients take letters, digits, _ and -")
	}
	if p.path, err = filepath.Abs(out); err != nil {
		return err
	}
	if p.flags.pin && c.Pins == "" {
		c.Pins = strings.TrimSuffix(p.path, ".json") + ".pins.json"
	}
	_, badRules := c.Labels()
	if err := cmp.Or(p.checkOutput(out), badRules, p.findStart()); err != nil {
		return err
	}
	refs, _ := c.References() // Labels has tried it
	p.start.Variables, p.literals = refs.Variables, p.flags.withoutPlain(refs.Literals)
	return p.makeRelative() // now, so that consult tries what will be saved
}

func (p *plan) checkOutput(out string) error {
	// With --force, the file that is replaced may be the entry's config under another name.
	if e := p.Entry; e != nil && (e.RunsRelay() && p.flags.force || isSameFile(e.ConfigPath(), out)) {
		return text.Errorf("the entry %q already runs the relay, so a config made from it would start itself", e.Name).
			WithHint("to change its rules, edit its config, or pass that as --config")
	}
	if isSameFile(p.from, out) || isSameFile(p.Config.Pins, out) || isSameFile(p.Config.AuditLog, out) {
		return text.Errorf("--out names the client's file, the pins or the audit log").
			WithHint("give the config a file of its own")
	}
	if exists(out) && !p.flags.force {
		return text.Errorf("%s exists", out).WithHint("pass --force to replace it")
	}
	// Pins are known by their content too, since no flag need name them.
	old, _ := os.ReadFile(out) // a file that cannot be read parses as no pins
	if _, err := match.ParsePins(old); err == nil {
		return text.Errorf("%s is a pins file, which init never replaces", out).WithHint("give the config a file of its own")
	}
	return nil
}

// findStart says how a client will start the relay on this config.
func (p *plan) findStart() (err error) {
	binary, path := command.Program, p.path
	if p.flags.portable {
		path, err = fromTop(p.path)
	} else {
		binary, err = os.Executable()
	}
	if err != nil {
		return err
	}
	isUnprintable := func(r rune) bool { return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	if strings.ContainsFunc(binary+path, isUnprintable) {
		return text.Errorf("a path with a control character, or that is not UTF-8, cannot be printed for pasting").
			WithHint("choose another path")
	}
	p.start = clientfile.Start{Command: binary, Args: []string{"proxy", "--config", path}}
	// These settings have no key in the file.
	if c := p.Config; c.Timeout != transport.DefaultTimeout {
		p.start.Args = append(p.start.Args, "--timeout", c.Timeout.String())
	}
	if c := p.Config; c.MaxMessageBytes != transport.DefaultMaxMessageBytes {
		p.start.Args = append(p.start.Args, "--max-message-bytes", strconv.Itoa(c.MaxMessageBytes))
	}
	return nil
}

// consult asks the server, once, for what is to be frozen and pinned.
func (p *plan) consult(ctx context.Context) error {
	used, err := readUsage(p.flags.used, p.usedName)
	if err != nil {
		return command.Usage(err)
	}
	old, err := command.LoadPins(p.Config)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := p.Look(ctx, old); err != nil {
		return err
	}
	p.kept = p.Found.Kept()
	if p.flags.freeze {
		if err := p.freeze(used); err != nil {
			return command.Refused(err)
		}
	}
	if p.flags.pin && old != nil {
		p.Log(p.Config.Pins + " is there already, and stays as it is; review changes with `filter-mcp-tools pin --check`")
	} else if p.flags.pin {
		kept, _ := pins.ToPin(p.App, p.kept, p.Setup.Masks, nil)
		p.pins, err = text.JSON(match.NewPins(p.Secrets.RedactKeys(p.Found.Server.ProtocolVersion), kept), "  ")
		return command.Usage(err)
	}
	return nil
}

// render makes the config's text, and the entry that starts the relay on it.
func (p *plan) render() (err error) {
	if p.Entry != nil && p.Found != nil { // a stale name in the client's own lists must not fail check
		stale := slices.DeleteFunc(p.Config.ClientLabels(p.Entry), p.Found.Matches)
		p.Config.MayMatchNothing = slices.Concat(p.Config.MayMatchNothing, stale)
	}
	p.saved, err = p.Config.Text(p.path)
	for _, name := range p.start.Variables {
		// A variable can be left unset only if every reference to it has a default.
		if bytes.Contains(p.saved, []byte("${"+name+"}")) || !bytes.Contains(p.saved, []byte("${"+name+":-")) {
			p.start.Needed = append(p.start.Needed, name)
		}
	}
	p.newEntry = clientfile.JSONEntry(p.start, p.Entry)
	return cmp.Or(err, p.flags.checkPortable(p.path, p.saved, p.literals), p.checkPins())
}

func (p *plan) write(files *atomicfile.Set) error {
	mode := fs.FileMode(0o644)
	if len(p.literals) > 0 {
		mode = 0o600
	}
	if p.pins != nil {
		if err := files.Write(p.Config.Pins, p.pins, 0o644); err != nil {
			return err
		}
	}
	if err := p.keepComments(files); err != nil {
		return err
	}
	return files.Write(p.path, p.saved, mode)
}

// keepComments copies a config that is to be replaced, if it has comments. It takes a
// free name, since an earlier backup may be the only copy of other comments.
func (p *plan) keepComments(files *atomicfile.Set) error {
	info, missing := os.Stat(p.path)
	old, _ := os.ReadFile(p.path) // Write reports a file that cannot be read
	if missing != nil || !jsonc.HasComments(old) {
		return nil
	}
	p.backup = p.path + ".bak"
	for n := 2; exists(p.backup); n++ {
		p.backup = fmt.Sprintf("%s.bak.%d", p.path, n)
	}
	if err := files.Write(p.backup, old, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chmod(p.backup, info.Mode().Perm()) // the umask may have narrowed it
}

func (p *plan) warn() {
	if p.backup != "" {
		p.Log("warning: the new config lacks the old one's comments, so the old file is kept as " + p.backup)
	}
	if len(p.literals) > 0 {
		p.Log("warning: " + p.path + " has mode 0600, as it holds a literal value for " + strings.Join(p.literals, ", ") +
			"; to share the file, write ${VAR} in its place")
	}
	for _, name := range slices.Sorted(maps.Keys(p.givenEnv)) {
		if p.givenEnv[name] != p.Config.Upstream.Env[name] {
			p.Log("warning: env " + name + " is saved as a path from the server's working folder; " +
				"if the server reads it from another, write ${" + name + "} in its place")
		}
	}
	if strings.Contains(p.start.Command, "go-build") {
		p.Log("warning: this binary is a temporary one of `go run`; run `go install .` and then init again")
	}
	if p.Entry != nil && p.Entry.Disabled {
		p.Log("warning: the entry is disabled, and `claude mcp add` or another file would turn it on")
	}
	if p.Entry != nil && p.Entry.RunsRelay() {
		p.Log("warning: the entry already runs the relay, and this config puts a second one in front of it")
	}
}

// codexAdvice is needed because `codex mcp get` does not print those settings.
const codexAdvice = "From a table that it replaces, keep the lines for required and the approval modes.\n"

// words returns the command line that runs one of the relay's commands on the config.
func (p *plan) words(command string) []string {
	return append([]string{p.start.Command, command}, p.start.Args[1:]...)
}

// nextSteps are what must be done before a client can use the server.
func (p *plan) nextSteps() (steps string) {
	c := p.Config
	login := sheet.CommandLine(p.words("login"), runtime.GOOS)
	switch o := c.Upstream.OAuth; {
	case o == nil || o.UsesClientCredentials():
	case !o.Optional:
		steps += fmt.Sprintf("\nIf you have not signed in yet:\n\n%s\n", login)
	case p.Found == nil: // one that has answered wants no sign-in, or has it
		steps += fmt.Sprintf("\nIf the server wants a sign-in:\n\n%s\n", login)
	}
	if c.Pins != "" && !exists(c.Pins) {
		steps += fmt.Sprintf("\nFirst pin its tools:\n\n%s\n", sheet.CommandLine(p.words("pin"), runtime.GOOS))
	} else if c.Pins != "" && p.pins == nil && p.flags.used != "" {
		steps += fmt.Sprintf("\nDrop the pins of the other tools:\n\n%s\n", sheet.CommandLine(p.words("pin"), runtime.GOOS))
	}
	return steps
}

func (p *plan) instructions() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Wrote %s.\n", p.path)
	if p.pins != nil {
		fmt.Fprintf(&b, "Pinned its tools in %s.\n", text.Escape(p.Config.Pins))
	}
	b.WriteString(p.nextSteps() + "\nFor Claude Code, run:\n\n")
	// In another scope, the new entry would stand beside the unfiltered one.
	scope := ""
	if p.Entry != nil && p.Entry.Scope != "" {
		scope = "--scope " + p.Entry.Scope + " "
		fmt.Fprintf(&b, "claude mcp remove %s%s\n", scope, sheet.ShellQuote(text.Escape(p.Entry.Name)))
	}
	fmt.Fprintf(&b, "claude mcp add %s%s -- %s\n", scope, p.name, sheet.JoinQuoted(p.words("proxy"), runtime.GOOS))

	fmt.Fprintf(&b, "\nFor Codex, add to ~/.codex/config.toml:\n\n%s", clientfile.CodexTable(p.name, p.start, p.Entry))
	if p.Entry != nil && p.Entry.FromCodex {
		b.WriteString("\n" + codexAdvice)
	}
	clients, section := ".mcp.json, Claude Desktop or Cursor", "mcpServers"
	if bytes.Contains(p.newEntry, []byte("${input:")) { // no other client fills it
		clients, section = "VS Code", "servers"
	} else if p.flags.portable { // the other two do not start the relay in the project, where :/ is found
		clients = ".mcp.json"
	}
	fmt.Fprintf(&b, "\nFor %s, in place of any unfiltered entry:\n\n"+
		"{\n  %q: {\n    %q: {\n%s\n    }\n  }\n}\n", clients, section, p.name, memberLines(p.newEntry))
	return b.String()
}

// memberLines writes each member of an entry on one line.
func memberLines(entry jsonrpc.Value) string {
	var lines []string
	for key, value := range entry.Members() {
		if string(key) != `"args"` {
			value, _ = text.JSON(json.RawMessage(value), "") // a client's file may hold anything
		}
		safeKey, _ := text.JSON(json.RawMessage(key), "")
		lines = append(lines, fmt.Sprintf("      %s: %s", bytes.TrimSpace(safeKey), bytes.TrimSpace(value)))
	}
	return strings.Join(lines, ",\n")
}
