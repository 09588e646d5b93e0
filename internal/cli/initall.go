package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/atomicfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// adoption is init --all: a plan for each server, and the clients' files.
type adoption struct {
	*project
	flags              *initFlags
	plans              map[*server]*plan
	jsonPath, tomlPath string
}

func (a *app) initAll(ctx context.Context, flags *initFlags, set *flag.FlagSet, shared *config.Config, args []string) error {
	p, err := a.openProject(set, shared, args, new(initFlags).newSet, whyLeftAlone)
	if err != nil {
		return err
	}
	clients := filepath.Join(flags.out, "clients")
	d := &adoption{p, flags, map[*server]*plan{}, filepath.Join(clients, "mcp.json"), filepath.Join(clients, "codex.toml")}
	if err := d.plan(given(set, "from")); err != nil {
		return withCode(exitUsage, err)
	}
	if err := a.checkAdopted(d); err != nil {
		return withCode(exitUsage, err)
	}
	// A mistake in a shared rule shows only against the tools, and would be excused for good.
	mustAsk := flags.freeze || flags.pin || shared.Filter.Arguments != nil
	if !d.hasFailure() && (mustAsk || p.labels != nil) {
		p.sideBySide(func(s *server) error {
			err := d.plans[s].consult(ctx)
			if err != nil && s.found == nil && !mustAsk && ctx.Err() == nil {
				s.log("warning: the rules are saved unchecked: " + err.Error())
				return nil
			}
			return err
		})
	}
	if err := a.outcome(p); err != nil {
		return err
	}
	if err := d.write(); err != nil {
		return withCode(exitUsage, err)
	}
	for _, s := range p.servers {
		d.plans[s].warn()
	}
	a.warnOfRenames(d)
	if p.file.HasComments {
		a.log("warning: " + d.jsonPath + " lacks the comments of " + p.file.Path)
	}
	return a.print(d.instructions())
}

func whyLeftAlone(e *clientfile.Entry) string {
	if e.RunsRelay() {
		return "it already runs the relay, and is left as it is"
	}
	if e.Disabled {
		return "it is disabled, and is left as it is"
	}
	return ""
}

func (d *adoption) hasFailure() bool {
	return slices.ContainsFunc(d.servers, func(s *server) bool { return s.failure != nil })
}

func (d *adoption) plan(from string) error {
	if d.file.IsAccount {
		return text.Errorf("%s holds an account's keys, which init --all would copy", d.file.Path).WithHint("take its servers one at a time, with --server")
	}
	if isSameFile(from, d.jsonPath) {
		return text.Errorf("%s is the input, which init never edits", d.jsonPath).WithHint("pass the client's own file as --from")
	}
	// File systems may fold case, and those that already run the relay have files and tables too.
	taken := map[string]string{}
	for _, e := range d.file.Entries {
		if e.Disabled && !e.RunsRelay() {
			continue
		}
		name := safeName(e.Name)
		if other, isTaken := taken[strings.ToLower(name)]; isTaken {
			return text.Errorf("the servers %q and %q would both be saved as %s.json", other, e.Name, name).WithHint("rename one")
		}
		taken[strings.ToLower(name)] = e.Name
	}
	for _, s := range d.servers {
		p := &plan{server: s, flags: d.flags, from: from, name: safeName(s.entry.Name), usedName: safeName(s.entry.Name)}
		d.plans[s] = p
		if s.failure == nil {
			s.failure = withCode(exitUsage, p.check(filepath.Join(d.flags.out, p.name+".json")))
		}
	}
	return nil
}

// write writes every file, or none.
func (d *adoption) write() error {
	files := new(atomicfile.Set)
	defer files.Undo()
	entries, starts := map[*clientfile.Entry]jsonrpc.Value{}, map[*clientfile.Entry]clientfile.Start{}
	for _, s := range d.servers {
		p := d.plans[s]
		p.excuseOnlyUnmatched()
		if err := p.render(files); err != nil {
			return fmt.Errorf("%s: %w", s.entry.Name, err)
		}
		entries[s.entry], starts[s.entry] = clientfile.JSONEntry(p.start, s.entry), p.start
	}
	kept := slices.DeleteFunc(slices.Clone(d.file.Entries), func(e *clientfile.Entry) bool { return entries[e] != nil })
	clientJSON, err := d.file.With(entries)
	if err = cmp.Or(err, d.flags.checkKept(d.jsonPath, clientJSON, kept)); err != nil {
		return err
	}
	for _, s := range d.servers {
		if err := d.plans[s].write(files); err != nil {
			return fmt.Errorf("%s: %w", s.entry.Name, err)
		}
	}
	mode := fs.FileMode(0o600)
	if d.flags.portable {
		mode = 0o644
	}
	if err := files.Write(d.jsonPath, clientJSON, mode); err != nil {
		return err
	}
	if err := files.Write(d.tomlPath, []byte(d.codexTables(starts)), mode); err != nil {
		return err
	}
	files.Keep()
	return nil
}

// excuseOnlyUnmatched leaves a rule that matches today to be warned of when it stops.
func (p *plan) excuseOnlyUnmatched() {
	if p.found == nil {
		return
	}
	for _, count := range p.found.Counts {
		if count.Matches > 0 {
			p.config.MayMatchNothing = slices.DeleteFunc(p.config.MayMatchNothing, func(label string) bool { return label == count.Rule })
		}
	}
	// An argument rule can cover a tool that lacks its argument, so the filter is asked.
	for _, count := range p.found.Arguments {
		others := slices.DeleteFunc(slices.Clone(p.config.MayMatchNothing), func(label string) bool { return label == count.Rule })
		if count.Matches > 0 && p.mistakes(others) == p.mistakes(p.config.MayMatchNothing) {
			p.config.MayMatchNothing = others
		}
	}
}

// mistakes is what the server's rules would be faulted for, with these ones excused.
func (p *plan) mistakes(excused []string) string {
	rules, _ := p.config.Rules() // consult has filled them in once
	filter, err := match.Compile(match.Policy{Rules: rules, AllowEmpty: true, MayMatchNothing: excused})
	if err != nil {
		return err.Error()
	}
	report := filter.Apply(p.tools())
	return fmt.Sprint(report.Warnings, report.Err)
}

func (d *adoption) instructions() string {
	var b strings.Builder
	for _, s := range d.servers {
		p := d.plans[s]
		fmt.Fprintf(&b, "Wrote %s", text.Escape(filepath.Join(d.flags.out, p.name+".json")))
		if p.pins != nil {
			b.WriteString(" and its pins")
		}
		if s.found != nil {
			fmt.Fprintf(&b, ": %d of %s kept", summarize(p.kept).Kept, text.Plural(len(s.found.Verdicts), "tool"))
		}
		b.WriteString(".\n" + p.nextSteps())
	}
	jsonPath, tomlPath := text.Escape(d.jsonPath), text.Escape(d.tomlPath)
	fmt.Fprintf(&b, "Wrote %s and %s.\n", jsonPath, tomlPath)
	if d.file.Path != "stdin" {
		fmt.Fprintf(&b, "\nTo put the relay in front of them, run:\n\ncp %s %s\n", shellQuote(jsonPath), shellQuote(text.Escape(d.file.Path)))
	}
	fmt.Fprintf(&b, "\nFor Codex, put the tables of %s in its config.toml.\n%s", tomlPath, codexAdvice)
	return b.String()
}
