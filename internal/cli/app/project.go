//go:build !minimal

package app

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/terminal"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// Project is all the servers of a client's file, under --all.
type Project struct {
	*App
	*config.Config // what the flags say of every server
	Servers        []*Server
}

// OpenProject takes a command line that has --all. It leaves out the entries that are skipped or turned off.
func (a *App) OpenProject(shared *config.Config, skipped []string) (*Project, error) {
	labels, err := shared.Labels()
	p := &Project{App: a, Config: shared}
	picked := Given(shared.Set, "server")
	if err = cmp.Or(p.check(picked, skipped), err); err != nil {
		return nil, err
	}
	for _, entry := range p.File.Entries {
		s := &Server{App: a.Named(entry.Name), Entry: entry, login: loginCommand(entry, shared.Args)}
		switch {
		case picked != "" && entry.Name != picked:
		case slices.Contains(skipped, entry.Name):
			s.Log("it is skipped")
		case entry.Disabled:
			s.Log(entry.WhyOff + ", and is left out")
		default:
			s.Config, s.Failure = shared.For(entry)
			if s.Failure == nil {
				s.warnings = s.Upstream.Warnings
				s.MayMatchNothing = slices.Concat(s.MayMatchNothing, labels)
			}
			p.Servers = append(p.Servers, s)
		}
	}
	return p, nil
}

// check refuses what is for one server, and a name that no entry has.
func (p *Project) check(picked string, skipped []string) (err error) {
	if p.File == nil {
		return text.Error("--all needs --from", "name the client's file, as in --from .mcp.json")
	}
	const hint = "pick one with --server NAME, and without --all"
	forOne := []string{"name", "names-only", "show", "args"}
	if !p.IsBare || p.Set.Name() != "init" { // a bare init works in the same way on one server as on all
		forOne = append(forOne, "server")
	}
	if picked != "" {
		_, err = p.File.Entry(picked)
	}
	p.Set.Visit(func(f *flag.Flag) {
		if slices.Contains(forOne, f.Name) {
			err = text.Errorf("--%s is for one server", f.Name).WithHint(hint)
		}
	})
	isTooStrict := p.Strict && p.Set.Name() != "check"
	if isTooStrict || p.Pins != "" {
		return text.Error("--pins and --strict are for one server, also in a config", hint)
	}
	for _, name := range skipped {
		if name != "" && !p.File.Has(name) {
			return text.Errorf("--skip %q names no server of %s", name, p.File.Path).WithHint("correct or remove it")
		}
	}
	return err
}

// loginCommand signs in to one entry, with those of the flags that say how to reach it. It
// leaves out --header, whose value may be a secret.
func loginCommand(e *clientfile.Entry, args []string) string {
	words := []string{Program, "login"}
	for name, value := range clientfile.Flags(args) {
		if slices.Contains([]string{"from", "transport", "ca-file", "header-env"}, name) || strings.HasPrefix(name, "oauth-") {
			words = append(words, "--"+name, value)
		}
	}
	return terminal.JoinQuoted(append(words, "--server", e.Name))
}

// explain returns the server's failure. A flag would be given to every server, so a hint
// that names one says instead what to edit.
func (s *Server) explain() error {
	key, value := text.FixOf(s.Failure)
	setting, place := fmt.Sprintf(`"type": %q`, value), fmt.Sprintf("the entry %q", s.Entry.Name)
	if s.Config != nil && s.IsRelayed {
		setting = "--transport " + value
	}
	hints := map[string]string{
		"transport":   fmt.Sprintf("check the URL's path; the server may need you to add %s to %s", setting, place),
		"url":         fmt.Sprintf("if you trust it, change the url of %s to %s", place, value),
		"credentials": fmt.Sprintf("check the credentials of %s; if it has no key of its own and the server uses OAuth, sign in with: %s", place, s.login),
	}
	return text.WithHint(s.Failure, cmp.Or(hints[key], text.Hint(s.Failure)))
}

// SideBySide runs work for each server that has not failed, and keeps its error.
func (p *Project) SideBySide(work func(*Server) error) {
	var all sync.WaitGroup
	for _, s := range p.Servers {
		if s.Failure == nil {
			s.warn(s.warnings)
			all.Go(func() { s.Failure = work(s) })
		}
	}
	all.Wait()
}

// Outcome reports each server's failure, and any shared rule that matches on no server.
func (p *Project) Outcome() error {
	code, hasAllTools := 0, p.Servers != nil
	var tools []match.Tool
	for _, s := range p.Servers {
		if s.Survey == nil || s.Catalog == nil {
			hasAllTools = false // it may have what a rule is for
		} else {
			tools = append(tools, s.Tools()...)
		}
		if s.Failure != nil {
			s.App.Report(s.explain())
			code = min(cmp.Or(code, exitPolicy), CodeOf(s.Failure)) // a failure comes before a refusal
		}
	}
	if hasAllTools {
		if err := p.reviewShared(tools); err != nil {
			p.Report(err)
			code = cmp.Or(code, CodeOf(err))
		}
	}
	if code == 0 {
		return nil
	}
	return exitError{ErrReported, code}
}

// reviewShared judges the shared rules by every server's tools at once.
func (p *Project) reviewShared(tools []match.Tool) error {
	shared := *p.Config
	shared.AllowEmpty = true // each server has been judged for that by itself
	// A server that already runs behind the relay may be what a rule was written for.
	for _, entry := range p.File.Entries {
		if c, err := config.OfRelay(entry, nil); err == nil {
			labels, _ := c.Labels()
			shared.MayMatchNothing = slices.Concat(shared.MayMatchNothing, labels)
		}
	}
	filter, err := Compile(&shared, match.Policy{})
	if err != nil {
		return err
	}
	report := filter.Apply(tools)
	for _, warning := range report.Warnings {
		p.Warnf("on all the servers together, %s", warning)
	}
	if report.Err != nil {
		return Refused(fmt.Errorf("on all the servers together, %w", report.Err))
	}
	return nil
}
