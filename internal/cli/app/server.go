//go:build !minimal

package app

import (
	"context"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// Server is one that a command works on.
type Server struct {
	*App                      // with the server's name on its messages
	Entry   *clientfile.Entry // nil without --from
	Config  *config.Config
	Found   *Survey
	Setup   *Setup
	Failure error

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
	if s.Found, err = TakeSurvey(ctx, s.App, s.Setup); err != nil {
		return err
	}
	return Refused(s.Found.Err)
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

// Why returns the server's failure for a report, or "".
func (s *Server) Why() string {
	if s.Failure == nil {
		return ""
	}
	return s.Secrets.Redact(s.Failure.Error())
}

// OpenServer returns the one server of a command line.
func OpenServer(a *App, c *config.Config) *Server {
	return &Server{App: a, Entry: c.Entry, Config: c}
}

// LookPinned is Look with the config's own pins.
func (s *Server) LookPinned(ctx context.Context) error {
	pins, err := LoadPins(s.Config)
	if err != nil {
		return err
	}
	return s.Look(ctx, pins)
}
