package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/atomicfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// plan is what init will write for one server. Its steps are check, consult, render
// and write, and only the last leaves a file.
type plan struct {
	*server
	flags      *initFlags
	from       string
	configFile string // that --config names
	name       string // in clients
	usedName   string // in an audit log
	path       string // of the config, absolute

	start    clientfile.Start
	literals []string
	kept     []match.Verdict // if the server was asked; it may hold removed ones too
	saved    []byte
	pins     []byte // nil if none are to be written
}

// check finds what is wrong without asking the server.
func (p *plan) check(out string) (err error) {
	c := p.config
	if !regexp.MustCompile(`^\w[\w-]*$`).MatchString(p.name) {
		return text.Errorf("--name %q is not a server's name", p.name).WithHint("clients take letters, digits, _ and -")
	}
	if p.path, err = filepath.Abs(out); err != nil {
		return err
	}
	if p.flags.pin && c.Pins == "" {
		c.Pins = strings.TrimSuffix(p.path, ".json") + ".pins.json"
	}
	if err := p.checkOutput(out); err != nil {
		return err
	}
	if _, err := labelsOf(c); err != nil {
		return err
	}
	if err := p.findStart(); err != nil {
		return err
	}
	refs, err := c.References()
	p.start.Variables, p.literals = refs.Variables, p.flags.withoutPlain(refs.Literals)
	return cmp.Or(err, p.makeRelative()) // now, so that consult tries what will be saved
}

func (p *plan) checkOutput(out string) error {
	if p.entry != nil {
		if p.entry.RunsRelay() && p.flags.force || isSameFile(configOf(p.entry), out) {
			return text.Errorf("the entry %q already runs the relay, so a config made from it would start itself", p.entry.Name).
				WithHint("to change its rules, edit its config, or pass that as --config")
		}
	}
	for _, other := range []string{p.from, p.config.Pins, p.config.AuditLog} {
		if isSameFile(other, out) {
			return text.Errorf("--out names the client's file, the pins or the audit log").WithHint("give the config a file of its own")
		}
	}
	if !exists(out) {
		return nil
	}
	if !p.flags.force {
		return text.Errorf("%s exists", out).WithHint("pass --force to replace it")
	}
	// Pins are known by their content too, since no flag need name them.
	if old, err := os.ReadFile(out); err == nil {
		if _, err := match.ParsePins(old); err == nil {
			return text.Errorf("%s is a pins file, which init never replaces", out).WithHint("give the config a file of its own")
		}
	}
	return nil
}

// findStart says how a client will start the relay on this config.
func (p *plan) findStart() (err error) {
	command, path := program, p.path
	if p.flags.portable {
		path, err = fromTop(p.path)
	} else {
		command, err = os.Executable()
	}
	if err != nil {
		return err
	}
	if strings.ContainsFunc(command+path, func(r rune) bool { return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
		return text.Errorf("a path with a control character, or that is not UTF-8, cannot be printed for pasting").WithHint("choose another path")
	}
	p.start = clientfile.Start{Command: command, Args: []string{"proxy", "--config", path}}
	// These settings have no key in the file.
	if c := p.config; c.Timeout != transport.DefaultTimeout {
		p.start.Args = append(p.start.Args, "--timeout", c.Timeout.String())
	}
	if c := p.config; c.MaxMessageBytes != transport.DefaultMaxMessageBytes {
		p.start.Args = append(p.start.Args, "--max-message-bytes", strconv.Itoa(c.MaxMessageBytes))
	}
	return nil
}

// consult asks the server, once, for what is to be frozen and pinned.
func (p *plan) consult(ctx context.Context) error {
	used, err := readUsage(p.flags.used, p.usedName)
	if err != nil {
		return err
	}
	pins, err := loadPins(p.config)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := p.look(ctx, pins); err != nil {
		return err
	}
	p.kept = p.found.Verdicts
	if p.flags.freeze {
		if p.kept, err = p.freeze(p.config, p.found, used); err != nil {
			return err
		}
	}
	switch {
	case !p.flags.pin:
	case pins != nil:
		p.log(p.config.Pins + " is there already, and stays as it is; review changes with `" + program + " pin --check`")
	default:
		p.pins, err = p.newPins()
		return withCode(exitUsage, err)
	}
	return nil
}

func (p *plan) newPins() ([]byte, error) {
	kept, _ := p.toPin(p.kept, p.setup.masks, nil)
	return text.JSON(match.NewPins(p.secrets.RedactKeys(p.found.server.ProtocolVersion), kept), "  ")
}

// render makes the config's text. It may make the config's folder.
func (p *plan) render(files *atomicfile.Set) error {
	dir := filepath.Dir(p.path)
	if err := files.MkdirAll(dir); err != nil {
		return err
	}
	// A config's text depends on its folder, so it is saved there under another name.
	draft := filepath.Join(dir, "."+rand.Text()+".tmp")
	defer func() { _ = os.Remove(draft) }()
	err := p.config.Save(draft)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == draft {
		failed.Path = p.path
	}
	if err == nil {
		p.saved, err = os.ReadFile(draft)
	}
	for _, name := range p.start.Variables {
		if bytes.Contains(p.saved, []byte("${"+name+"}")) || !bytes.Contains(p.saved, []byte("${"+name+":-")) {
			p.start.Needed = append(p.start.Needed, name)
		}
	}
	return cmp.Or(err, p.flags.checkPortable(p.path, p.saved, p.literals), p.checkPins())
}

func (p *plan) write(files *atomicfile.Set) error {
	mode := fs.FileMode(0o644)
	if len(p.literals) > 0 {
		mode = 0o600
	}
	if p.pins != nil {
		if err := files.Write(p.config.Pins, p.pins, 0o644); err != nil {
			return err
		}
	}
	return files.Write(p.path, p.saved, mode)
}

func (p *plan) warn() {
	if len(p.literals) > 0 {
		p.log("warning: " + p.path + " has mode 0600, as it holds a literal value for " + strings.Join(p.literals, ", ") +
			"; to share the file, write ${VAR} in its place")
	}
	if strings.Contains(p.start.Command, "go-build") {
		p.log("warning: this binary is a temporary one of `go run`; run `go install .` and then init again")
	}
	if p.entry == nil {
		return
	}
	if p.entry.Disabled {
		p.log("warning: the entry is disabled, and `claude mcp add` or another file would turn it on")
	}
	if p.entry.RunsRelay() {
		p.log("warning: the entry already runs the relay, and this config puts a second one in front of it")
	}
}
