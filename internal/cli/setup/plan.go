//go:build !minimal

package setup

import (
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
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// plan is what init will write for one server. It leaves no file itself.
type plan struct {
	*app.Server
	flags    *initFlags
	from     *clientfile.File // empty if there is none
	name     string           // in clients
	usedName string           // in an audit log
	path     string           // of the config, absolute

	// policy is what is saved. The Server's Config is what the relay makes of it.
	policy  *config.Config
	isSaved bool // under --all; a policy that is there may be used as it is

	file, pinsFile files.File // as they were before they were read

	start    clientfile.Start
	literals []string
	kept     []match.Verdict // if the server was asked
	saved    []byte          // nil if the config stays as it is
	pins     []byte          // nil if none are to be written
	retired  []string        // the tools whose tests --freeze has replaced
	backup   string          // where the replaced config is kept, if it is
}

// complete makes the policy ready to be saved, and finds what is wrong without asking the server.
func (p *plan) complete() error {
	c := p.policy
	if p.flags.pin && c.Pins == "" {
		c.Pins = strings.TrimSuffix(p.path, ".json") + ".pins.json"
	}
	if isSameFile(p.from.Path, p.path) || isSameFile(c.Pins, p.path) || isSameFile(c.AuditLog, p.path) {
		return text.Errorf("--out names the client's file, the pins or the audit log").
			WithHint("give the config a file of its own")
	}
	if exists(p.path) && !p.flags.force && !p.flags.all {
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
	if _, err := c.Labels(); err != nil || !p.flags.portable {
		return err
	}
	return c.AnchorRules(filepath.Dir(p.path))
}

// consult asks the server, once, for what is to be frozen and pinned.
func (p *plan) consult(ctx context.Context) error {
	used, err := readUsage(p.flags.used, p.usedName)
	if err != nil {
		return app.Usage(err)
	}
	p.pinsFile = files.Observe(p.Config.Pins)
	old, err := app.LoadPins(p.Config)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := p.Look(ctx, old); err != nil {
		return err
	}
	p.kept = p.Found.Kept()
	if p.flags.freeze {
		if err := p.freeze(used); err != nil {
			return app.Refused(err)
		}
	}
	if p.flags.pin && old != nil {
		p.Log(p.Config.Pins + " is there already, and stays as it is; review changes with `filter-mcp-tools pin --check`")
	} else if p.flags.pin {
		kept, _ := inspect.ToPin(p.App, p.kept, p.Setup.Masks, nil)
		p.pins, err = text.JSON(match.NewPins(p.Secrets.RedactKeys(p.Found.Server.ProtocolVersion), kept))
		return app.Usage(err)
	}
	return nil
}

// render makes the config's text.
func (p *plan) render() (err error) {
	if p.Entry != nil && p.Found != nil { // a stale name in the client's own lists must not fail check
		stale := p.Found.Idle(p.policy.ClientLabels(p.Entry))
		p.policy.MayMatchNothing = slices.Concat(p.policy.MayMatchNothing, stale)
	}
	refs, _ := p.policy.References() // Labels has tried it
	p.literals = p.flags.withoutPlain(refs.Literals)
	if p.flags.portable && len(p.literals) > 0 {
		return text.Errorf("%s would hold a literal value for %s", p.path, strings.Join(p.literals, ", ")).
			WithHint("write ${VAR} in its place, or pass --plain NAME,… if it is no secret (url and args are names too)")
	}
	p.saved, err = p.policy.Text(p.path)
	return err
}

// files returns what is to be written. The config comes last, as it names the pins.
func (p *plan) files() (outputs []files.File) {
	if p.pins != nil {
		outputs = append(outputs, p.pinsFile.With(p.pins, 0o644))
	}
	if p.saved == nil {
		return outputs
	}
	// A config that loses comments or tests is copied to a free name, since an earlier backup may be the only copy of others.
	info, missing := os.Stat(p.path)
	old, _ := os.ReadFile(p.path) // complete has found it to be small
	if losesText := files.HasComments(old) || p.retired != nil; missing == nil && losesText {
		p.backup = p.path + ".bak"
		for n := 2; exists(p.backup); n++ {
			p.backup = fmt.Sprintf("%s.bak.%d", p.path, n)
		}
		outputs = append(outputs, files.Observe(p.backup).With(old, info.Mode()))
	}
	mode := fs.FileMode(0o644)
	if len(p.literals) > 0 {
		mode = files.Private
	}
	return append(outputs, p.file.With(p.saved, mode))
}

// finish follows the writing of the files.
func (p *plan) finish() {
	if p.retired != nil {
		p.Log("these tools are now hidden, and their tests expect that: " + sheet.NameList(p.retired))
	}
	if p.backup != "" {
		p.Log("warning: the new config lacks the old one's comments or tests, so the old file is kept as " + p.backup)
	}
	if len(p.literals) > 0 {
		p.Log("warning: " + p.path + " has mode 0600, as it holds a literal value for " + strings.Join(p.literals, ", ") +
			"; to share the file, write ${VAR} in its place")
	}
	if strings.Contains(p.start.Command, "go-build") {
		p.Log("warning: this binary is a temporary one of `go run`; run `go install .` and then init again")
	}
}

// versionRemark follows any pinning, once.
const versionRemark = "A server with no fixed version can lose tools at its next release, as a tool that differs from its pin is hidden.\n"

// words returns the command line that runs one of the relay's commands on the config.
func (p *plan) words(command string) []string {
	return append([]string{p.start.Command, command}, p.start.Args[1:]...)
}

// nextSteps are what must be done before a client can use the server.
func (p *plan) nextSteps() (steps string) {
	c := p.Config
	login := sheet.CommandLine(p.words("login"))
	switch o := c.Upstream.OAuth; {
	case o == nil || o.UsesClientCredentials():
	case !o.Optional:
		steps += fmt.Sprintf("\nIf you have not signed in yet:\n\n%s\n", login)
	case p.Found == nil: // one that has answered wants no sign-in, or has it
		steps += fmt.Sprintf("\nIf the server wants a sign-in:\n\n%s\n", login)
	}
	if c.Pins != "" && !exists(c.Pins) {
		steps += fmt.Sprintf("\nFirst pin its tools:\n\n%s\n", sheet.CommandLine(p.words("pin")))
	} else if c.Pins != "" && p.pins == nil && p.flags.used != "" {
		steps += fmt.Sprintf("\nDrop the pins of the other tools:\n\n%s\n", sheet.CommandLine(p.words("pin")))
	}
	return steps
}

// excuseOnlyUnmatched leaves a rule that matches today to be warned of when it stops.
func (p *plan) excuseOnlyUnmatched() {
	if p.Found == nil {
		return
	}
	excused := &p.policy.MayMatchNothing
	without := func(rule string) []string {
		return slices.DeleteFunc(slices.Clone(*excused), func(label string) bool { return label == rule })
	}
	for _, count := range p.Found.Counts {
		if count.Matches > 0 {
			*excused = without(count.Rule)
		}
	}
	// An argument rule can cover a tool that lacks its argument, so the filter is asked.
	for _, count := range p.Found.Arguments {
		if count.Matches > 0 && p.mistakes(without(count.Rule)) == p.mistakes(*excused) {
			*excused = without(count.Rule)
		}
	}
}

// mistakes is what the server's rules would be faulted for, with these ones excused.
func (p *plan) mistakes(excused []string) string {
	c := *p.policy
	c.AllowEmpty, c.Strict, c.MayMatchNothing = true, false, excused
	filter, err := app.Compile(&c, match.Policy{})
	if err != nil {
		return err.Error()
	}
	report := filter.Apply(p.Found.Tools())
	return fmt.Sprint(report.Warnings, report.Err)
}
