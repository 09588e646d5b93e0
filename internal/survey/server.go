//go:build !minimal

package survey

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/command"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// Server is one that a command works on.
type Server struct {
	*command.App                   // with the server's name on its messages
	Entry        *clientfile.Entry // nil without --from
	Config       *config.Config
	Found        *Survey
	Setup        *command.Setup
	Failure      error

	// Unseen is why it cannot be known what the entry enforces, though it runs the relay.
	Unseen error

	second *match.Filter // the rules on names that stand beside an entry which is seen through

	// login is the command that signs in to it. It is set under --all, which asks no person.
	login string
}

// Look surveys the server, with pins in place of its config's.
func (s *Server) Look(ctx context.Context, pins *match.Pins) (err error) {
	if s.login != "" {
		s.Config.Prompt.Absent = text.Errorf("the server wants a sign-in, and --all opens no browser").
			WithHint("sign in with: " + s.login)
	}
	if s.Setup, err = s.Resolve(ctx, s.Config, pins); err != nil {
		return err
	}
	if s.login != "" && !s.Config.Verbose {
		release := s.holdStderr()
		defer func() { release(err != nil) }()
	}
	if s.second != nil {
		if s.Setup.Endpoint, err = config.AsLaunched(s.Entry, s.Setup.Endpoint, &s.Secrets); err != nil {
			return command.Usage(err)
		}
	}
	if s.Found, err = Take(ctx, s.App, s.Setup); err != nil {
		return err
	}
	for _, warning := range s.Refilter(s.Found) {
		s.Log("warning: " + warning)
	}
	return command.Refused(s.Found.Err)
}

const maxHeldLines = 200

// holdStderr keeps back the last lines of the server's stderr, for release to show or drop.
func (s *Server) holdStderr() (release func(show bool)) {
	var mu sync.Mutex
	var held []string
	s.Setup.Transport.Log = func(line string) {
		if !strings.HasPrefix(line, "server: ") {
			s.Log(line)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		held = append(held[max(0, len(held)-maxHeldLines+1):], line)
	}
	return func(show bool) {
		mu.Lock()
		defer mu.Unlock()
		for i := 0; show && i < len(held); i++ {
			s.Log(held[i])
		}
	}
}

// OpenServer returns the one server of a command line that was parsed as set and c.
func OpenServer(a *command.App, set *flag.FlagSet, c *config.Config) (s *Server, err error) {
	s = &Server{App: a, Config: c}
	if from := command.Given(set, "from"); from != "" {
		s.Entry, err = clientfile.ReadEntry(from, command.Given(set, "server"))
	}
	return s, command.Usage(err)
}

// SeeThrough makes the config of an entry that runs the relay that relay's own. Started as a
// server, the entry would hide its hidden tools and its rules from list and check alike.
func (s *Server) SeeThrough(set *flag.FlagSet) error {
	if s.Entry == nil || !s.Entry.RunsRelay() {
		return nil
	}
	const unknown = "it is not known what the entry enforces, as "
	if s.Entry.Args[0] != "proxy" {
		s.Unseen = text.Errorf(unknown+"it runs the relay through %s", s.Entry.Command).
			WithHint("make filter-mcp-tools the entry's command, or check its file with --config")
	}
	set.Visit(func(f *flag.Flag) {
		family, _, _ := strings.Cut(f.Name, "-")
		if slices.Contains([]string{"pins", "config", "transport", "ca", "stdio", "header", "oauth"}, family) {
			s.Unseen = text.Errorf(unknown+"--%s stands beside it", f.Name).WithHint("drop that flag, or --from")
		}
	})
	if s.Unseen != nil {
		return nil
	}
	beside := s.Config
	own, err := config.OfRelay(s.Entry)
	if err != nil {
		return command.Usage(fmt.Errorf("the entry's relay: %w", err))
	}
	// More rules on arguments can only narrow, so they join the relay's. Another include
	// rule would widen its own, so the rules on names are a filter of their own.
	own.Filter.Arguments, beside.Filter.Arguments = slices.Concat(own.Filter.Arguments, beside.Filter.Arguments), nil
	own.MayMatchNothing = slices.Concat(own.MayMatchNothing, beside.MayMatchNothing)
	own.AllowEmpty, own.Strict = own.AllowEmpty || beside.AllowEmpty, own.Strict || beside.Strict
	own.AuditLog, own.Verbose, own.MCPApps = beside.AuditLog, beside.Verbose, own.MCPApps || beside.MCPApps
	if command.Given(set, "timeout") != "" {
		own.Timeout = beside.Timeout
	}
	s.Config, beside.AllowEmpty = own, true // Refilter judges what both keep
	s.second, err = command.Compile(beside, match.Policy{})
	return err
}

// Refilter hides what the rules beside a relay's entry hide, and returns their warnings.
func (s *Server) Refilter(found *Survey) []string {
	if s.second == nil || !s.second.Restricts() {
		return nil
	}
	more := s.second.Apply(found.Tools())
	for i, v := range more.Verdicts {
		if found.Verdicts[i].Kept && !v.Kept {
			found.Verdicts[i], found.HiddenBeside = v, append(found.HiddenBeside, v.Name)
		}
	}
	found.Counts, found.Mistakes = slices.Concat(found.Counts, more.Counts), slices.Concat(found.Mistakes, more.Mistakes)
	if found.Err = cmp.Or(found.Err, more.Err); len(found.Kept()) == 0 && !s.Config.AllowEmpty {
		found.Err = cmp.Or(found.Err, ErrNoneKept)
	}
	return more.Warnings
}

// ErrNoneKept is the refusal of an empty list, where no one filter has seen the whole catalog.
var ErrNoneKept = errors.New("no tools are kept; check the rules with `list`, or accept it with --allow-empty")

// LookPinned is Look with the config's own pins.
func (s *Server) LookPinned(ctx context.Context) error {
	pins, err := command.LoadPins(s.Config)
	if err != nil {
		return err
	}
	return s.Look(ctx, pins)
}
