//go:build !minimal

package setup

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/atomicfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/command"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/survey"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// adoption is init --all: a plan for each server, and the clients' files.
type adoption struct {
	*survey.Project
	flags              *initFlags
	plans              map[*clientfile.Entry]*plan
	jsonPath, tomlPath string
}

func initAll(ctx context.Context, a *command.App, flags *initFlags, set *flag.FlagSet, shared *config.Config,
	args []string) error {
	p, err := survey.OpenProject(a, set, shared, args, whyLeftAlone)
	if err != nil {
		return err
	}
	d := &adoption{Project: p, flags: flags, plans: map[*clientfile.Entry]*plan{}}
	d.jsonPath = filepath.Join(flags.out, "clients", "mcp.json")
	d.tomlPath = filepath.Join(flags.out, "clients", "codex.toml")
	if err := d.plan(command.Given(set, "from")); err != nil {
		return command.Usage(err)
	}
	// A mistake in a shared rule shows only against the tools, and would be excused for good.
	mustAsk := flags.freeze || flags.pin || shared.Filter.Arguments != nil
	hasFailure := slices.ContainsFunc(p.Servers, func(s *survey.Server) bool { return s.Failure != nil })
	if !hasFailure && (mustAsk || p.Labels != nil) {
		p.SideBySide(func(s *survey.Server) error {
			err := d.plans[s.Entry].consult(ctx)
			// A server that was asked only to check the rules need not be up.
			if err != nil && s.Found == nil && !mustAsk && ctx.Err() == nil {
				s.Log("warning: the rules are saved unchecked: " + err.Error())
				return nil
			}
			return err
		})
	}
	if err := p.Outcome(); err != nil {
		return err
	}
	if err := d.write(); err != nil {
		return command.Usage(err)
	}
	for _, s := range p.Servers {
		d.plans[s.Entry].warn()
	}
	d.warnOfRenames()
	if p.File.HasComments {
		a.Log("warning: " + d.jsonPath + " lacks the comments of " + p.File.Path)
	}
	return a.Print(d.instructions())
}

func whyLeftAlone(e *clientfile.Entry) string {
	switch {
	case e.RunsRelay():
		return "it already runs the relay, and is left as it is"
	case e.Disabled:
		return e.WhyOff + ", and is left as it is"
	}
	return ""
}

func (d *adoption) plan(from string) error {
	if d.File.IsAccount {
		return text.Errorf("%s holds an account's keys, which init --all would copy", d.File.Path).
			WithHint("take its servers one at a time, with --server")
	}
	if isSameFile(from, d.jsonPath) {
		return text.Errorf("%s is the input, which init never edits", d.jsonPath).WithHint("pass the client's own file as --from")
	}
	// File systems may fold case, and those that already run the relay have files and tables too.
	taken := map[string]string{}
	for _, e := range d.File.Entries {
		if e.Disabled && !e.RunsRelay() {
			continue
		}
		name := safeName(e.Name)
		if other, isTaken := taken[strings.ToLower(name)]; isTaken {
			return text.Errorf("the servers %q and %q would both be saved as %s.json", other, e.Name, name).WithHint("rename one")
		}
		taken[strings.ToLower(name)] = e.Name
	}
	for _, s := range d.Servers {
		p := &plan{Server: s, flags: d.flags, from: from, name: safeName(s.Entry.Name), usedName: safeName(s.Entry.Name)}
		d.plans[s.Entry] = p
		if s.Failure == nil {
			s.Failure = command.Usage(p.check(filepath.Join(d.flags.out, p.name+".json")))
		}
	}
	return d.checkAdopted()
}

// write writes every file, or none.
func (d *adoption) write() error {
	files := new(atomicfile.Set)
	defer files.Undo()
	entries := map[*clientfile.Entry]jsonrpc.Value{}
	for _, s := range d.Servers {
		p := d.plans[s.Entry]
		p.excuseOnlyUnmatched()
		if err := p.render(); err != nil {
			return fmt.Errorf("%s: %w", s.Entry.Name, err)
		}
		entries[s.Entry] = p.newEntry
	}
	kept := slices.DeleteFunc(slices.Clone(d.File.Entries), func(e *clientfile.Entry) bool { return entries[e] != nil })
	clientJSON, err := d.File.With(entries)
	if err = cmp.Or(err, d.flags.checkKept(d.jsonPath, clientJSON, kept)); err != nil {
		return err
	}
	for _, s := range d.Servers {
		if err := d.plans[s.Entry].write(files); err != nil {
			return fmt.Errorf("%s: %w", s.Entry.Name, err)
		}
	}
	mode := fs.FileMode(0o600)
	if d.flags.portable {
		mode = 0o644
	}
	if err := files.Write(d.jsonPath, clientJSON, mode); err != nil {
		return err
	}
	if err := files.Write(d.tomlPath, []byte(d.codexTables()), mode); err != nil {
		return err
	}
	files.Keep()
	return nil
}

// excuseOnlyUnmatched leaves a rule that matches today to be warned of when it stops.
func (p *plan) excuseOnlyUnmatched() {
	if p.Found == nil {
		return
	}
	excused := &p.Config.MayMatchNothing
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
	c := *p.Config
	c.AllowEmpty, c.Strict, c.MayMatchNothing = true, false, excused
	filter, err := command.Compile(&c, match.Policy{})
	if err != nil {
		return err.Error()
	}
	report := filter.Apply(p.Found.Tools())
	return fmt.Sprint(report.Warnings, report.Err)
}

func (d *adoption) instructions() string {
	var b strings.Builder
	for _, s := range d.Servers {
		p := d.plans[s.Entry]
		fmt.Fprintf(&b, "Wrote %s", text.Escape(filepath.Join(d.flags.out, p.name+".json")))
		if p.pins != nil {
			b.WriteString(" and its pins")
		}
		if s.Found != nil {
			fmt.Fprintf(&b, ": %d of %s kept", len(p.kept), text.Plural(len(s.Found.Verdicts), "tool"))
		}
		b.WriteString(".\n" + p.nextSteps())
	}
	jsonPath, tomlPath := text.Escape(d.jsonPath), text.Escape(d.tomlPath)
	fmt.Fprintf(&b, "Wrote %s and %s.\n", jsonPath, tomlPath)
	if d.flags.portable && d.File.StartsOutside {
		b.WriteString("\nThis file's client does not start in the project, so for it run init without --portable.\n")
	} else if d.File.Path != "stdin" {
		fmt.Fprintf(&b, "\nTo put the relay in front of them, run:\n\ncp %s %s\n",
			sheet.ShellQuote(jsonPath), sheet.ShellQuote(text.Escape(d.File.Path)))
	}
	fmt.Fprintf(&b, "\nFor Codex, put the tables of %s in its config.toml.\n%s", tomlPath, codexAdvice)
	return b.String()
}

// checkAdopted says what the flags do not do for the entries that already run the
// relay. If there is no other entry, a success would pass for a tighter policy.
func (d *adoption) checkAdopted() error {
	isUnmet := false
	for _, e := range d.File.Entries {
		if unmet := d.unmet(e); e.RunsRelay() && len(unmet) > 0 {
			d.Named(e.Name).Log("warning: it does not get " + strings.Join(unmet, ", "))
			isUnmet = true
		}
	}
	if !isUnmet || d.Servers != nil {
		return nil
	}
	return text.Errorf("every server already runs the relay, so these flags would change nothing").
		WithHint("edit its config, or run init --config FILE --out FILE --force with them")
}

// unmet names what the flags ask for and an adopted entry's config lacks.
func (d *adoption) unmet(e *clientfile.Entry) []string {
	c, err := config.OfRelay(e)
	if err != nil {
		c = new(config.Config)
	}
	has, _ := c.Labels()
	unmet := slices.DeleteFunc(slices.Clone(d.Labels), func(label string) bool { return slices.Contains(has, label) })
	limit := d.Shared.MaxMessageBytes
	note := func(name string, isUnmet bool) {
		if isUnmet {
			unmet = append(unmet, name)
		}
	}
	note("these argument rules", len(unmet) == 0 && c.LacksArgumentRules(d.Shared)) // a label has no values
	note("--read-only", d.Shared.Filter.ReadOnly && !c.Filter.ReadOnly)
	note("--pin", d.flags.pin && c.Pins == "")
	note("--freeze", d.flags.freeze)
	note("--ignore-case", d.Shared.Filter.IgnoreCase && !c.Filter.IgnoreCase)
	note("--audit-log", d.Shared.AuditLog != "" && !isSameFile(d.Shared.AuditLog, c.AuditLog))
	note("--timeout", d.Shared.Timeout != transport.DefaultTimeout && d.Shared.Timeout != c.Timeout)
	note("--max-message-bytes", limit != transport.DefaultMaxMessageBytes && limit != c.MaxMessageBytes)
	return unmet
}

// warnOfRenames names the values that Codex cannot make, as it fills in nothing.
func (d *adoption) warnOfRenames() {
	for _, e := range d.File.Entries {
		for _, name := range slices.Sorted(maps.Keys(e.Env)) {
			if value := e.Env[name]; strings.Contains(value, "${") && value != "${"+name+"}" && e.RunsRelay() {
				d.Named(e.Name).Log("warning: Codex will pass on its own " + name + ", not the value that the entry makes")
			}
		}
	}
}

// codexTables has a table for each server behind the relay, and none for an unfiltered one.
func (d *adoption) codexTables() string {
	var tables []string
	for _, e := range d.File.Entries {
		if e.RunsRelay() {
			tables = append(tables, clientfile.CodexTable(safeName(e.Name), startOf(e), e))
		} else if p := d.plans[e]; p != nil {
			tables = append(tables, clientfile.CodexTable(p.name, p.start, e))
		}
	}
	return strings.Join(tables, "\n")
}

// startOf describes an entry that already runs the relay.
func startOf(e *clientfile.Entry) clientfile.Start {
	start := clientfile.Start{Command: e.Command, Args: e.Args, Cwd: e.Cwd, Include: e.Include, Exclude: e.Exclude}
	start.Env = map[string]string{}
	if c, err := config.OfRelay(e); err == nil {
		refs, _ := c.References() // the relay reports a bad placeholder when it starts
		start.Variables = refs.Variables
	}
	for name, value := range e.Env {
		if strings.Contains(value, "${") { // Codex fills in nothing, but can pass it on
			start.Variables = append(start.Variables, name)
		} else {
			start.Env[name] = value
		}
	}
	return start
}
