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
	*App // with the server's name on its messages
	*config.Config
	*Survey                   // nil until the server has given its tools
	Entry   *clientfile.Entry // nil without --from
	Setup   *Setup
	Failure error

	// login is the command that signs in to it. It is set under --all, which asks no person.
	login string

	// warnings are its entry's. They wait until it is started, as a failure before that says more.
	warnings []string
}

// Look surveys the server, with pins in place of its config's.
func (s *Server) Look(ctx context.Context, pins *match.Pins) (err error) {
	isOneOfMany := s.login != ""
	if isOneOfMany {
		s.Prompt.Absent = text.Error("the server wants a sign-in, and --all opens no browser",
			"sign in with: "+s.login)
	}
	s.Setup, err = s.Resolve(ctx, s.Config, pins)
	if err != nil {
		return err
	}
	// The last lines of a server's stderr are kept back, and shown only if it fails.
	var mu sync.Mutex
	var held []string
	if isOneOfMany && !s.Verbose {
		s.Setup.Log = func(line string) {
			mu.Lock()
			defer mu.Unlock()
			if strings.HasPrefix(line, "server: ") {
				held = append(held[max(0, len(held)-maxHeldLines+1):], line)
			} else {
				s.Log(line)
			}
		}
	}
	if err = Failed(s.Fetch(ctx)); err == nil {
		err = Refused(s.Err)
	}
	mu.Lock()
	defer mu.Unlock()
	for _, line := range held {
		if err != nil {
			s.Log(line)
		}
	}
	return err
}

const maxHeldLines = 200

// Why returns the server's failure for a report, or "".
func (s *Server) Why() string {
	if s.Failure == nil {
		return ""
	}
	return s.Secrets.Redact(s.Failure.Error())
}

// OpenServer returns the one server of a command line.
func (a *App) OpenServer(c *config.Config) *Server {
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
