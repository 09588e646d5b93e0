package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// project is all the servers of a client's file, under --all.
type project struct {
	file    *clientfile.File
	shared  *config.Config // what the flags say of every server
	labels  []string       // of the shared rules
	servers []*server
}

// server is one that a command works on.
type server struct {
	*app                      // with the server's name on its messages
	entry   *clientfile.Entry // nil without --from
	config  *config.Config
	found   *survey
	setup   *setup
	failure error
}

func given(set *flag.FlagSet, name string) string { return set.Lookup(name).Value.String() }

// openProject takes a command line that has --all, and was parsed as set and shared.
// newSet makes another set with the command's own flags.
func (a *app) openProject(set *flag.FlagSet, shared *config.Config, args []string, newSet func() *flag.FlagSet, skip func(*clientfile.Entry) string) (*project, error) {
	var err error
	set.Visit(func(f *flag.Flag) {
		if slices.Contains([]string{"pins", "name", "server", "strict", "names-only", "show"}, f.Name) {
			err = text.Errorf("--all contradicts --%s", f.Name).WithHint("that is for one server; drop one of the two")
		}
	})
	if shared.Pins != "" || shared.Strict {
		err = cmp.Or(err, text.Errorf("--all contradicts the config's pins or strict").WithHint("they are for one server"))
	}
	if given(set, "from") == "" {
		err = text.Errorf("--all needs --from").WithHint("name the client's file, as in --from .mcp.json")
	}
	if err != nil {
		return nil, withCode(exitUsage, err)
	}
	p := &project{shared: shared}
	if p.labels, err = labelsOf(shared); err != nil {
		return nil, withCode(exitUsage, err)
	}
	if p.file, err = clientfile.Read(given(set, "from")); err != nil {
		return nil, withCode(exitUsage, err)
	}
	for _, entry := range p.file.Entries {
		s := &server{app: a.named(entry.Name), entry: entry}
		if why := skip(entry); why != "" {
			s.log(why)
			continue
		}
		s.config, s.failure = s.parse(newSet(), append([]string{"--server=" + entry.Name}, args...))
		if s.failure == nil {
			s.config.MayMatchNothing = slices.Concat(s.config.MayMatchNothing, p.labels)
		}
		p.servers = append(p.servers, s)
	}
	return p, nil
}

// labelsOf checks a config's rules, and names them. It needs none of their variables.
func labelsOf(c *config.Config) (labels []string, err error) {
	if _, err := c.References(); err != nil {
		return nil, err
	}
	rules := c.Filter
	rules.Arguments = slices.Clone(rules.Arguments)
	for i := range rules.Arguments {
		under := maps.Clone(rules.Arguments[i].Under)
		for name := range under {
			under[name] = []string{"/"} // References has checked them, and no label holds one
		}
		rules.Arguments[i].Under = under
	}
	filter, err := match.Compile(match.Policy{Rules: rules})
	if err != nil {
		return nil, err
	}
	report := filter.Apply(nil)
	for _, count := range report.Counts {
		if count.Rule != "readOnly" {
			labels = append(labels, count.Rule)
		}
	}
	for _, count := range report.Arguments {
		labels = append(labels, count.Rule)
	}
	for _, name := range slices.Sorted(maps.Keys(rules.Descriptions)) {
		labels = append(labels, "descriptions:"+name)
	}
	return labels, nil
}

// sideBySide runs work for each server that has not failed, and keeps its error.
func (p *project) sideBySide(work func(*server) error) {
	var all sync.WaitGroup
	for _, s := range p.servers {
		if s.failure == nil {
			all.Go(func() { s.failure = work(s) })
		}
	}
	all.Wait()
}

// look surveys the server, with pins in place of its config's.
func (s *server) look(ctx context.Context, pins *match.Pins) (err error) {
	if s.setup, err = s.resolve(ctx, s.config, pins); err != nil {
		return err
	}
	if s.found, err = s.survey(ctx, s.setup); err != nil {
		return err
	}
	return withCode(exitPolicy, s.found.Err)
}

// tools returns all that look found, kept or not.
func (s *server) tools() (tools []match.Tool) {
	for _, v := range s.found.Verdicts {
		tools = append(tools, v.Tool)
	}
	return tools
}

// outcome reports each server's failure, and any shared rule that matches on no server.
func (a *app) outcome(p *project) error {
	code := 0
	var tools []match.Tool
	allListed := true
	for _, s := range p.servers {
		allListed = allListed && s.found != nil
		if s.found != nil {
			tools = append(tools, s.tools()...)
		}
		if s.failure != nil {
			s.report(s.failure)
			code = min(cmp.Or(code, exitPolicy), codeOf(s.failure)) // a failure comes before a refusal
		}
	}
	// A server that gave no list may have what a rule is for.
	if allListed && p.servers != nil {
		if err := a.reviewShared(p, tools); err != nil {
			a.report(err)
			code = cmp.Or(code, codeOf(err))
		}
	}
	if code == 0 {
		return nil
	}
	return withCode(code, errReported)
}

// reviewShared judges the shared rules by every server's tools at once.
func (a *app) reviewShared(p *project, tools []match.Tool) error {
	rules, err := p.shared.Rules()
	if err != nil {
		return withCode(exitUsage, err)
	}
	policy := match.Policy{Rules: rules, AllowEmpty: true, MayMatchNothing: p.shared.MayMatchNothing}
	// A server that already runs behind the relay may be what a rule was written for.
	for _, entry := range p.file.Entries {
		if c, err := relayConfig(entry); err == nil {
			labels, _ := labelsOf(c)
			policy.MayMatchNothing = slices.Concat(policy.MayMatchNothing, labels)
		}
	}
	filter, err := match.Compile(policy)
	if err != nil {
		return withCode(exitUsage, err)
	}
	report := filter.Apply(tools)
	for _, warning := range report.Warnings {
		a.log("warning: on all the servers together, " + warning)
	}
	if report.Err != nil {
		return withCode(exitPolicy, fmt.Errorf("on all the servers together, %w", report.Err))
	}
	return nil
}
