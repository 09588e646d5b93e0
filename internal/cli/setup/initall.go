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

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// adoption is init --all: it puts the relay in front of each entry of a client's file.
type adoption struct {
	*app.Project
	*request

	plans   map[*clientfile.Entry]*plan
	wrapped int // entries, in this run
}

func (r *request) initAll(ctx context.Context, a *app.App) error {
	project, err := a.OpenProject(r.given, r.skip)
	if err != nil {
		return err
	}
	r.labels, _ = project.Labels() // OpenProject has tried it
	d := &adoption{Project: project, request: r, plans: map[*clientfile.Entry]*plan{}}
	if err := d.plan(); err != nil {
		return err
	}
	d.SideBySide(func(s *app.Server) error { return d.plans[s.Entry].draft(ctx) })
	if err := d.Outcome(); err != nil {
		return err
	}
	forCodex, err := d.write()
	if err != nil {
		return err
	}
	return a.Print(cmp.Or(d.report()+forCodex, "There is nothing to change.\n"))
}

// plan leaves in Servers those that there is something to do for, or to say of.
func (d *adoption) plan() error {
	if d.File.IsAccount || app.Given(d.Set, "from") == clientfile.Stdin {
		return text.Errorf("init --all edits the client's file, and does not edit %s", d.clientFile).
			WithHint("take its servers one at a time, with --server and --out FILE")
	}
	// File systems may fold case, and those that already run the relay have files and tables too.
	owners := map[string]string{}
	for _, e := range d.File.Entries {
		if e.RunsRelay() {
			owners[strings.ToLower(safeName(e.Name))] = e.Name
			owners[strings.ToLower(nameOf(e.ConfigPath()))] = e.Name // it may have been renamed
		}
	}
	var busy []*app.Server
	for _, s := range d.Servers {
		name := safeName(s.Entry.Name)
		p := d.newPlan(s, filepath.Join(d.out, name+".json"))
		switch other, isTaken := owners[strings.ToLower(name)]; {
		case s.Entry.RunsRelay():
			p = d.newPlan(s, s.Entry.ConfigPath())
			s.Failure = p.revisit()
			if s.Failure == nil && !p.hasWork() {
				s.Log("it already runs the relay, and is left as it is")
				continue
			}
		case isTaken:
			s.Failure = text.Errorf("the servers %q and %q would both be saved as %s.json", other, s.Entry.Name, name).WithHint("rename one")
		case s.Failure == nil:
			owners[strings.ToLower(name)], s.Failure = s.Entry.Name, p.adopt()
			d.wrapped++
		}
		if s.Failure != nil {
			s.Failure = text.WithHint(s.Failure,
				strings.TrimPrefix(text.Hint(s.Failure)+"; to leave the entry as it is, pass --skip "+s.Entry.Name, "; "))
		}
		d.plans[s.Entry], busy = p, append(busy, s)
	}
	// A success would pass for a tighter policy.
	d.Servers = busy
	if d.isUnmet && busy == nil {
		return text.Error("every server already runs the relay, so these flags would change nothing",
			"pass --force to add them to the policies, or edit those")
	}
	return nil
}

// write puts the client's file last, so that no entry names a policy that is not there.
// It returns what there is to say of Codex's tables.
func (d *adoption) write() (forCodex string, err error) {
	var outputs []files.File
	for _, s := range d.Servers {
		outputs = append(outputs, d.plans[s.Entry].outputs...)
	}
	var tables []string // none is for an unfiltered server
	for _, e := range d.File.Entries {
		if e.RunsRelay() {
			tables = append(tables, clientfile.CodexTable(safeName(e.Name), d.startOf(e), e))
		}
	}
	codexFile, codex := filepath.Join(d.out, "clients", "codex.toml"), []byte(strings.Join(tables, "\n"))
	if old, _ := files.ReadFile(codexFile, files.MaxBytes); !bytes.Equal(old, codex) {
		outputs = append(outputs, files.Observe(codexFile).With(codex, 0o644))
		forCodex = "Wrote " + shown(codexFile) + ".\n"
	}
	client := files.Observe(d.clientFile)
	edited, err := d.File.Edited()
	if d.wrapped > 0 {
		outputs = append(outputs, client.With(edited, 0o644))
		forCodex = fmt.Sprintf("\nFor Codex, put the tables of %s in its config.toml.\n%s", shown(codexFile), codexAdvice)
	}
	if err == nil {
		err = files.Replace(outputs...)
	}
	// A script may still copy this file of an earlier release over the client's.
	if stale := filepath.Join(d.out, "clients", "mcp.json"); err == nil && exists(stale) && !isSameFile(stale, d.clientFile) {
		d.Log("deleting " + stale + ", which an earlier release wrote; drop any cp of it from your scripts")
		err = os.Remove(stale)
	}
	return forCodex, err
}

// report returns what was done, and what is left to do.
func (d *adoption) report() (done string) {
	remark := ""
	for _, s := range d.Servers {
		p := d.plans[s.Entry]
		p.start = d.startOf(s.Entry)
		verb := "Used "
		if p.isSaved {
			verb = "Wrote "
		}
		done += verb + shown(p.path)
		if p.isPinned {
			done, remark = done+" and its pins", versionRemark
		}
		if s.Survey != nil {
			done += fmt.Sprintf(": %d of %s kept", len(p.kept), text.Plural(len(s.Verdicts), "tool"))
		}
		done += ".\n" + p.finish()
	}
	if d.wrapped > 0 {
		done += fmt.Sprintf("Put the relay in front of %s in %s.\n", text.Plural(d.wrapped, "server"), shown(d.clientFile))
	}
	return done + remark
}

// shown makes a path fit to print, and short if it is below the current folder.
func shown(path string) string {
	here, _ := os.Getwd()
	return text.Escape(strings.TrimPrefix(path, here+string(filepath.Separator)))
}
