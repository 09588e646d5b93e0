//go:build !minimal

package survey

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/command"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/disk"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/worktree"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// Project is all the servers of a client's file, under --all.
type Project struct {
	*command.App
	File    *clientfile.File
	Shared  *config.Config // what the flags say of every server
	Labels  []string       // of the shared rules
	Servers []*Server
}

// Server is one that a command works on.
type Server struct {
	*command.App                   // with the server's name on its messages
	Entry        *clientfile.Entry // nil without --from
	Config       *config.Config
	Found        *Survey
	Setup        *command.Setup
	Failure      error
}

// OpenProject takes a command line that has --all, and was parsed as set and shared.
// newSet makes another set with the command's own flags.
func OpenProject(a *command.App, set *flag.FlagSet, shared *config.Config, args []string,
	newSet func() *flag.FlagSet, skip func(*clientfile.Entry) string) (*Project, error) {
	var err error
	set.Visit(func(f *flag.Flag) {
		if slices.Contains([]string{"pins", "name", "server", "strict", "names-only", "show"}, f.Name) {
			err = text.Errorf("--all contradicts --%s", f.Name).WithHint("that is for one server; drop one of the two")
		}
	})
	if shared.Pins != "" || shared.Strict {
		err = cmp.Or(err, text.Errorf("--all contradicts the config's pins or strict").WithHint("they are for one server"))
	}
	if command.Given(set, "from") == "" {
		err = text.Errorf("--all needs --from").WithHint("name the client's file, as in --from .mcp.json")
	}
	p := &Project{App: a, Shared: shared}
	if err == nil {
		p.Labels, err = shared.Labels()
	}
	if err == nil {
		p.File, err = clientfile.Read(command.Given(set, "from"))
	}
	if err != nil {
		return nil, command.Usage(err)
	}
	for _, entry := range p.File.Entries {
		s := &Server{App: a.Named(entry.Name), Entry: entry}
		if why := skip(entry); why != "" {
			s.Log(why)
			continue
		}
		s.Config, s.Failure = s.Parse(newSet(), append([]string{"--server=" + entry.Name}, args...))
		if s.Failure == nil {
			s.Config.MayMatchNothing = slices.Concat(s.Config.MayMatchNothing, p.Labels)
		}
		p.Servers = append(p.Servers, s)
	}
	return p, nil
}

// SideBySide runs work for each server that has not failed, and keeps its error.
func (p *Project) SideBySide(work func(*Server) error) {
	var all sync.WaitGroup
	for _, s := range p.Servers {
		if s.Failure == nil {
			all.Go(func() { s.Failure = work(s) })
		}
	}
	all.Wait()
}

// Look surveys the server, with pins in place of its config's.
func (s *Server) Look(ctx context.Context, pins *match.Pins) (err error) {
	if s.Setup, err = s.Resolve(ctx, s.Config, pins); err != nil {
		return err
	}
	if s.Found, err = Take(ctx, s.App, s.Setup); err != nil {
		return err
	}
	return command.Refused(s.Found.Err)
}

// Tools returns all that Look found, kept or not.
func (s *Server) Tools() (tools []match.Tool) {
	for _, v := range s.Found.Verdicts {
		tools = append(tools, v.Tool)
	}
	return tools
}

// Outcome reports each server's failure, and any shared rule that matches on no server.
func (p *Project) Outcome() error {
	code := 0
	var tools []match.Tool
	for _, s := range p.Servers {
		if s.Found != nil {
			tools = append(tools, s.Tools()...)
		}
		if s.Failure != nil {
			s.Report(s.Failure)
			code = min(cmp.Or(code, command.ExitPolicy), command.CodeOf(s.Failure)) // a failure comes before a refusal
		}
	}
	// A server that gave no list may have what a rule is for.
	if p.Servers != nil && !slices.ContainsFunc(p.Servers, func(s *Server) bool { return s.Found == nil }) {
		if err := p.reviewShared(tools); err != nil {
			p.Report(err)
			code = cmp.Or(code, command.CodeOf(err))
		}
	}
	if code == 0 {
		return nil
	}
	return command.WithCode(code, command.ErrReported)
}

// reviewShared judges the shared rules by every server's tools at once.
func (p *Project) reviewShared(tools []match.Tool) error {
	rules, err := p.Shared.Rules()
	if err != nil {
		return command.Usage(err)
	}
	policy := match.Policy{Rules: rules, Resolve: disk.Resolve, AllowEmpty: true, MayMatchNothing: p.Shared.MayMatchNothing}
	// A server that already runs behind the relay may be what a rule was written for.
	for _, entry := range p.File.Entries {
		if c, err := RelayConfig(entry); err == nil {
			labels, _ := c.Labels()
			policy.MayMatchNothing = slices.Concat(policy.MayMatchNothing, labels)
		}
	}
	filter, err := match.Compile(policy)
	if err != nil {
		return command.Usage(err)
	}
	report := filter.Apply(tools)
	for _, warning := range report.Warnings {
		p.Log("warning: on all the servers together, " + warning)
	}
	if report.Err != nil {
		return command.Refused(fmt.Errorf("on all the servers together, %w", report.Err))
	}
	return nil
}

// RelayConfig reads what an entry that already runs the relay gives it.
func RelayConfig(e *clientfile.Entry) (*config.Config, error) {
	args, ok := e.RelayArgs()
	if !ok {
		return nil, errors.New("it does not run the relay")
	}
	args, path := slices.Clone(args), e.ConfigPath()
	for i, arg := range args {
		if path != "" && (arg == path || strings.HasSuffix(arg, "-config="+path)) {
			args[i] = strings.TrimSuffix(arg, path) + ConfigOf(e)
			break
		}
	}
	return config.Parse(command.NewFlagSet("proxy"), args)
}

// ConfigOf returns the file that an entry gives as --config, or "".
func ConfigOf(e *clientfile.Entry) string {
	path, _ := worktree.Resolve(e.ConfigPath(), e.Dir)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.Dir, path)
}
