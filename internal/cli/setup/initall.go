//go:build !minimal

package setup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// adoption is init --all: it puts the relay in front of each entry of a client's file.
type adoption struct {
	*app.Project
	flags *initFlags

	plans   map[*clientfile.Entry]*plan
	wrapped int  // entries, in this run
	isUnmet bool // a policy that stays lacks something that the flags ask for
}

func initAll(ctx context.Context, a *app.App, flags *initFlags, shared *config.Config) (err error) {
	d := &adoption{flags: flags, plans: map[*clientfile.Entry]*plan{}}
	if d.Project, err = app.OpenProject(a, shared, flags.skip); err != nil {
		return err
	}
	if err := d.plan(); err != nil {
		return app.Usage(err)
	}
	d.SideBySide(func(s *app.Server) error { return d.ask(ctx, s) })
	if err := d.Outcome(); err != nil {
		return err
	}
	if err := d.write(); err != nil {
		return app.Usage(err)
	}
	return a.Print(d.summary())
}

// plan leaves in Servers those that there is something to do for, or to say of.
func (d *adoption) plan() error {
	if d.File.IsAccount || app.Given(d.Shared.Set, "from") == clientfile.Stdin {
		return text.Errorf("init --all edits the client's file, and does not edit %s", d.File.Path).
			WithHint("take its servers one at a time, with --server and --out FILE")
	}
	// File systems may fold case, and those that already run the relay have files and tables too.
	owners := map[string]string{}
	for _, e := range d.File.Entries {
		if e.RunsRelay() {
			owners[strings.ToLower(safeName(e.Name))] = e.Name
			owners[strings.ToLower(strings.TrimSuffix(filepath.Base(e.ConfigPath()), ".json"))] = e.Name // it may have been renamed
		}
	}
	var busy []*app.Server
	for _, s := range d.Servers {
		name := safeName(s.Entry.Name)
		p := &plan{Server: s, flags: d.flags, from: d.File, name: name, usedName: name, path: filepath.Join(d.flags.out, name+".json")}
		wasWrapped := s.Entry.RunsRelay()
		switch other, isTaken := owners[strings.ToLower(name)]; {
		case wasWrapped:
			s.Failure = d.revisit(p)
		case isTaken:
			s.Failure = text.Errorf("the servers %q and %q would both be saved as %s.json", other, s.Entry.Name, name).WithHint("rename one")
		case s.Failure == nil:
			owners[strings.ToLower(name)], s.Failure = s.Entry.Name, d.adopt(p)
		}
		if s.Failure != nil {
			s.Failure = app.Usage(text.Errorf("%w", s.Failure).WithHint(
				strings.TrimPrefix(text.Hint(s.Failure)+"; to leave the entry as it is, pass --skip "+s.Entry.Name, "; ")))
		}
		if s.Failure != nil || !wasWrapped || p.isSaved || p.lacksPins() {
			d.plans[s.Entry], busy = p, append(busy, s)
		} else {
			s.Log("it already runs the relay, and is left as it is")
		}
	}
	// A success would pass for a tighter policy.
	if d.Servers = busy; d.isUnmet && busy == nil {
		return text.Errorf("every server already runs the relay, so these flags would change nothing").
			WithHint("pass --force to add them to the policies, or edit those")
	}
	return nil
}

// lacksPins reports whether pins are wanted, and the file that the policy names for them is missing.
func (p *plan) lacksPins() bool {
	return p.flags.pin && p.policy != nil && p.policy.Pins != "" && !exists(p.policy.Pins)
}

// ask consults a server, if anything that is to be written depends on its tools.
func (d *adoption) ask(ctx context.Context, s *app.Server) error {
	p := d.plans[s.Entry]
	if !p.isSaved {
		if p.lacksPins() {
			return p.consult(ctx)
		}
		return nil
	}
	// A mistake in a shared rule shows only against the tools, and would be excused for good.
	mustAsk := d.flags.freeze || d.flags.pin || d.Shared.Filter.Arguments != nil
	if mustAsk || d.Labels != nil {
		err := p.consult(ctx)
		// A server that was asked only to check the rules need not be up.
		mayBeDown := s.Found == nil && !mustAsk && ctx.Err() == nil
		if err != nil && mayBeDown {
			s.Log("warning: the rules are saved unchecked: " + err.Error())
		} else if err != nil {
			return err
		}
	}
	p.excuseOnlyUnmatched()
	err := p.render()
	old, missing := os.ReadFile(p.path) // complete has found it to be small
	if missing == nil && !d.flags.force && !bytes.Equal(old, p.saved) {
		err = cmp.Or(err, p.inTheWay("differs from what these flags make"))
	}
	return app.Usage(err)
}

// write puts the client's file last, so that no entry names a policy that is not there.
func (d *adoption) write() error {
	var outputs []files.File
	for _, s := range d.Servers {
		outputs = append(outputs, d.plans[s.Entry].files()...)
	}
	tables := d.codexTables()
	if old, _ := files.ReadFile(d.codexPath(), files.MaxBytes); !bytes.Equal(old, tables) {
		outputs = append(outputs, files.Observe(d.codexPath()).With(tables, 0o644))
	}
	client := files.Observe(d.File.Path)
	edited, err := d.File.Edited()
	if d.wrapped > 0 {
		outputs = append(outputs, client.With(edited, 0o644))
	}
	if err == nil {
		err = files.Replace(outputs...)
	}
	// A script may still copy this file of an earlier release over the client's.
	if stale := filepath.Join(d.flags.out, "clients", "mcp.json"); err == nil && exists(stale) && !isSameFile(stale, d.File.Path) {
		d.Log("deleting " + stale + ", which an earlier release wrote; drop any cp of it from your scripts")
		return os.Remove(stale)
	}
	return err
}

func (d *adoption) codexPath() string { return filepath.Join(d.flags.out, "clients", "codex.toml") }

// codexTables has a table for each server behind the relay, and none for an unfiltered one.
func (d *adoption) codexTables() []byte {
	var tables []string
	for _, e := range d.File.Entries {
		if e.RunsRelay() {
			tables = append(tables, clientfile.CodexTable(safeName(e.Name), d.startOf(e), e))
		}
	}
	return []byte(strings.Join(tables, "\n"))
}

// summary logs the warnings, and returns what was done and what is left to do.
func (d *adoption) summary() (done string) {
	remark := ""
	for _, s := range d.Servers {
		p := d.plans[s.Entry]
		p.start = d.startOf(s.Entry)
		p.finish()
		verb := "Used "
		if p.saved != nil {
			verb = "Wrote "
		}
		done += verb + shown(p.path)
		if p.pins != nil {
			done, remark = done+" and its pins", versionRemark
		}
		if s.Found != nil {
			done += fmt.Sprintf(": %d of %s kept", len(p.kept), text.Plural(len(s.Found.Verdicts), "tool"))
		}
		done += ".\n" + p.nextSteps()
	}
	if d.wrapped == 0 {
		return cmp.Or(done+remark, "There is nothing to change.\n")
	}
	return done + fmt.Sprintf("Put the relay in front of %s in %s.\n%s\nFor Codex, put the tables of %s in its config.toml.\n%s",
		text.Plural(d.wrapped, "server"), shown(d.File.Path), remark, shown(d.codexPath()), codexAdvice)
}

// shown makes a path fit to print, and short if it is below the current folder.
func shown(path string) string {
	here, _ := os.Getwd()
	return text.Escape(strings.TrimPrefix(path, here+string(filepath.Separator)))
}
