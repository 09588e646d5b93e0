//go:build !minimal

package setup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/inspect"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/terminal"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// plan is what init will write for one server. It leaves no file itself.
type plan struct {
	*request
	*app.Server
	path     string     // of the config, absolute
	file     files.File // that config, as it was before it was read
	usedName string     // the server's, in an audit log

	// policy is what is saved. The Server's Config is what the relay makes of it.
	policy  *config.Config
	unmet   string // how a policy that stays falls short of the request
	isSaved bool   // under --all, a policy that is there may be used as it is

	start    clientfile.Start
	kept     []match.Verdict // if the server was asked
	retired  []string        // the tools whose tests --freeze has replaced
	saved    []byte          // the config's new text
	isPinned bool            // by this run
	outputs  []files.File    // the config comes last, as it names the pins
	notes    []string        // to log once those are written
}

func (r *request) newPlan(s *app.Server, path string) *plan {
	return &plan{request: r, Server: s, path: path, file: files.Observe(path), usedName: nameOf(path)}
}

func nameOf(config string) string { return strings.TrimSuffix(filepath.Base(config), ".json") }

// complete makes the policy ready to be saved, and finds what is wrong without asking the server.
func (p *plan) complete() error {
	c := p.policy
	p.isSaved = true
	if p.pin && c.Pins == "" {
		c.Pins = strings.TrimSuffix(p.path, ".json") + ".pins.json"
	}
	if isSameFile(p.clientFile, p.path) || isSameFile(c.Pins, p.path) || isSameFile(c.AuditLog, p.path) {
		return text.Error("--out names the client's file, the pins or the audit log",
			"give the config a file of its own")
	}
	if exists(p.path) && !p.force && !p.all {
		return text.Errorf("%s exists", p.path).WithHint("pass --force to replace it")
	}
	old, err := files.ReadFile(p.path, files.MaxBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Pins are known by their content too, since no flag need name them.
	if _, err := match.ParsePins(old); err == nil {
		return text.Errorf("%s is a pins file, which init never replaces", p.path).WithHint("give the config a file of its own")
	}
	if _, err := c.Labels(); err != nil || !p.portable {
		return err
	}
	return c.AnchorRules(filepath.Dir(p.path))
}

// hasWork reports whether there is a config or a pins file to write.
func (p *plan) hasWork() bool {
	lacksPins := p.pin && p.policy.Pins != "" && !exists(p.policy.Pins)
	return p.isSaved || lacksPins
}

// draft makes the outputs. It asks the server if one of them depends on its tools.
func (p *plan) draft(ctx context.Context) error {
	if !p.hasWork() {
		return nil
	}
	if !p.isSaved {
		return p.consult(ctx)
	}
	// A mistake in a shared rule shows only against the tools, and would be excused for good.
	sharesArgumentRules := p.all && p.given.Filter.Arguments != nil
	mustAsk := p.freeze || p.pin || sharesArgumentRules
	if mustAsk || p.labels != nil {
		if err := p.consult(ctx); err != nil {
			// A server that was asked only to check the rules need not be up.
			if p.Survey != nil || mustAsk || ctx.Err() != nil {
				return err
			}
			p.Warnf("the rules are saved unchecked: %v", err)
		}
	}
	if p.Survey != nil && p.all {
		p.excuseOnlyUnmatched()
	}
	if p.Survey != nil && p.Entry != nil { // a stale name in the client's own lists must not fail check
		p.policy.MayMatchNothing = slices.Concat(p.policy.MayMatchNothing, p.Idle(p.policy.ClientLabels(p.Entry)))
	}
	return p.draftConfig()
}

// consult asks the server, once, for what is to be frozen and pinned.
func (p *plan) consult(ctx context.Context) error {
	called, err := p.readUsage()
	if err != nil {
		return err
	}
	file := files.Observe(p.Pins)
	old, err := app.LoadPins(p.Config)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = p.Look(ctx, old)
	}
	if err != nil {
		return err
	}
	p.kept = p.Kept()
	if p.freeze {
		err = p.freezeNames(called)
	}
	if err != nil || !p.pin {
		return app.Refused(err)
	}
	if old != nil {
		p.Log(p.Pins + " is there already, and stays as it is; review changes with `filter-mcp-tools pin --check`")
		return nil
	}
	kept, _ := inspect.ToPin(p.Server, p.kept, nil)
	pins, err := text.JSON(match.NewPins(p.Secrets.RedactKeys(p.ProtocolVersion), kept))
	p.outputs, p.isPinned = []files.File{file.With(pins, 0o644)}, true
	return err
}

func (p *plan) draftConfig() (err error) {
	refs, _ := p.policy.References() // Labels has tried it
	literals := strings.Join(slices.DeleteFunc(refs.Literals, p.isPlain), ", ")
	if p.portable && literals != "" {
		return text.Errorf("%s would hold a literal value for %s", p.path, literals).
			WithHint("write ${VAR} in its place, or pass --plain NAME,… if it is no secret (url and args are names too)")
	}
	p.saved, err = p.policy.Text(p.path)
	if info, missing := os.Stat(p.path); missing == nil {
		old, _ := os.ReadFile(p.path) // complete has found it to be small
		if p.all && !p.force && !bytes.Equal(old, p.saved) {
			return cmp.Or(err, p.inTheWay("differs from what these flags make"))
		}
		if files.HasComments(old) || p.retired != nil {
			p.backUp(old, info.Mode())
		}
	}
	mode := fs.FileMode(0o644)
	if literals != "" {
		mode = files.Private
		p.note("warning: %s has mode 0600, as it holds a literal value for %s; to share the file, write ${VAR} in its place", p.path, literals)
	}
	p.outputs = append(p.outputs, p.file.With(p.saved, mode))
	return err
}

// backUp takes a free name, since an earlier backup may be the only copy of other comments.
func (p *plan) backUp(old []byte, mode fs.FileMode) {
	backup := p.path + ".bak"
	for n := 2; exists(backup); n++ {
		backup = fmt.Sprintf("%s.bak.%d", p.path, n)
	}
	p.outputs = append(p.outputs, files.Observe(backup).With(old, mode))
	p.note("warning: the new config lacks the old one's comments or tests, so the old file is kept as %s", backup)
}

func (p *plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// words returns the command line that runs one of the relay's commands on the config.
func (p *plan) words(command string) []string {
	return append([]string{p.start.Command, command}, p.start.Args[1:]...)
}

// finish follows the writing. It returns what must be done before a client can use the server.
func (p *plan) finish() (steps string) {
	for _, note := range p.notes {
		p.Log(note)
	}
	if strings.Contains(p.start.Command, "go-build") {
		p.Warnf("this binary is a temporary one of `go run`; run `go install .` and then init again")
	}
	step := func(title, command string) {
		steps += fmt.Sprintf("\n%s:\n\n%s\n", title, terminal.CommandLine(p.words(command)))
	}
	switch o := p.Upstream.OAuth; {
	case o == nil, o.UsesClientCredentials():
	case !o.Optional:
		step("If you have not signed in yet", "login")
	case p.Survey == nil: // one that has answered wants no sign-in, or has it
		step("If the server wants a sign-in", "login")
	}
	switch pins := p.Pins; {
	case pins == "":
	case !exists(pins):
		step("First pin its tools", "pin")
	case !p.isPinned && p.used != "":
		step("Drop the pins of the other tools", "pin")
	}
	return steps
}

// versionRemark follows any pinning, once.
const versionRemark = "A server with no fixed version can lose tools at its next release, as a tool that differs from its pin is hidden.\n"

// excuseOnlyUnmatched leaves a rule that matches today to be warned of when it stops.
func (p *plan) excuseOnlyUnmatched() {
	excused := p.policy.MayMatchNothing
	for _, count := range p.Counts {
		if count.Matches > 0 {
			excused = text.Without(excused, count.Rule)
		}
	}
	// An argument rule can cover a tool that lacks its argument, so the filter is asked.
	for _, count := range p.Arguments {
		if fewer := text.Without(excused, count.Rule); count.Matches > 0 && p.mistakes(fewer) == p.mistakes(excused) {
			excused = fewer
		}
	}
	p.policy.MayMatchNothing = excused
}

// mistakes is what the server's rules would be faulted for, with these ones excused.
func (p *plan) mistakes(excused []string) string {
	c := *p.policy
	c.AllowEmpty, c.Strict, c.MayMatchNothing = true, false, excused
	filter, err := app.Compile(&c, match.Policy{})
	if err != nil {
		return err.Error()
	}
	report := filter.Apply(p.Tools())
	return fmt.Sprint(report.Warnings, report.Err)
}
