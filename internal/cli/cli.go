// Package cli is the command line: a file for each command.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/oauth"
)

const program = "filter-mcp-tools"

const (
	exitUpstream = 1
	exitUsage    = 2
	exitPolicy   = 3
)

// exitError gives an error an exit code other than exitUpstream.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

func withCode(code int, err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, code}
}

// errReported is a failure that has been printed already.
var errReported = errors.New("reported")

// app is what every command works with.
type app struct {
	stdin, stdout *os.File
	stderr        logWriter
	secrets       config.Secrets
	prompt        oauth.Prompt
}

type command struct {
	run  func(a *app, ctx context.Context, args []string) error
	help string
}

func commands() map[string]command {
	return map[string]command{
		"list":   {(*app).list, listHelp},
		"proxy":  {(*app).proxy, proxyHelp},
		"init":   {(*app).init, initHelp},
		"pin":    {(*app).pin, pinHelp},
		"login":  {(*app).login, loginHelp},
		"logout": {(*app).logout, logoutHelp},
	}
}

// Run runs the command that args name, and returns its exit code.
func Run(ctx context.Context, args []string, stdin, stdout, stderr *os.File) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: logWriter{dst: stderr}}
	// Not redacted: the sign-in URL holds no credential, and must work as printed.
	a.prompt.Say = func(line string) { a.stderr.write(text.Escape(line) + "\n") }
	err := a.dispatch(ctx, args)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		a.report(err)
	}
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code
	}
	return exitUpstream
}

func (a *app) dispatch(ctx context.Context, args []string) error {
	known := commands()
	if len(args) == 2 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	if len(args) == 0 {
		a.stderr.write(mainHelp + "\n")
		return withCode(exitUsage, errors.New("no command is given"))
	}
	switch args[0] {
	case "--help", "-h", "help":
		return a.print(mainHelp)
	case "--version", "-v", "-V", "version":
		return a.print(program + " " + version() + "\n")
	}
	cmd, ok := known[args[0]]
	if !ok {
		name, _, _ := strings.Cut(args[0], "=")
		hint := fmt.Sprintf("the nearest is %s; see `%s --help`", text.Nearest(name, slices.Sorted(maps.Keys(known))), program)
		if strings.HasPrefix(name, "-") {
			hint = "the command comes first, as in `" + program + " list --demo`"
		}
		return withCode(exitUsage, text.Errorf(hint, "unknown command %q", name))
	}
	err := cmd.run(a, ctx, args[1:])
	if errors.Is(err, flag.ErrHelp) {
		return a.print(cmd.help)
	}
	return err
}

// release is set by the linker in release builds.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "v0.0.0-devel"
}

func (a *app) print(s string) error {
	_, err := a.stdout.WriteString(s)
	return err
}

// safe makes any text fit to print.
func (a *app) safe(s string) string { return text.Escape(a.secrets.Redact(s)) }

func (a *app) log(line string) { a.stderr.write(program + ": " + a.safe(line) + "\n") }

func (a *app) report(err error) {
	a.log(err.Error())
	if hint := text.Hint(err); hint != "" {
		a.stderr.write("hint: " + a.safe(hint) + "\n")
	}
}

// parse reads a command line whose own flags are in set.
func (a *app) parse(set *flag.FlagSet, args []string) (*config.Config, error) {
	c, err := config.Parse(set, args)
	if err != nil {
		return nil, withCode(exitUsage, err)
	}
	for _, warning := range c.Upstream.Warnings() {
		a.log("warning: " + warning)
	}
	return c, nil
}

// setup is a config made ready for use.
type setup struct {
	*config.Config
	endpoint transport.Endpoint
	filter   *match.Filter
	audit    *audit.Log
}

// prepare parses a command line, and enforces all that it asks for. Any failure is
// the user's to mend.
func (a *app) prepare(ctx context.Context, set *flag.FlagSet, args []string) (*setup, error) {
	c, err := a.parse(set, args)
	if err != nil {
		return nil, err
	}
	pins, err := loadPins(c)
	if err != nil {
		return nil, err
	}
	s, err := a.resolve(ctx, c, pins)
	if err == nil && c.AuditLog != "" {
		s.audit, err = a.openAudit(c)
	}
	return s, withCode(exitUsage, err)
}

func loadPins(c *config.Config) (*match.Pins, error) {
	if c.Pins == "" {
		return nil, nil
	}
	pins, err := config.LoadPins(c.Pins)
	return pins, withCode(exitUsage, err)
}

func (a *app) resolve(ctx context.Context, c *config.Config, pins *match.Pins) (s *setup, err error) {
	s, c.Prompt = &setup{Config: c}, a.prompt
	s.filter, err = match.Compile(match.Policy{Rules: c.Filter, AllowEmpty: c.AllowEmpty, Strict: c.Strict, Pins: pins, Redact: a.redactDefinition})
	if err == nil {
		s.endpoint, err = c.Endpoint(ctx, &a.secrets)
	}
	return s, withCode(exitUsage, err)
}

func (a *app) openAudit(c *config.Config) (*audit.Log, error) {
	target, _ := os.Stat(c.AuditLog)
	if stdout, _ := a.stdout.Stat(); os.SameFile(target, stdout) && !isTerminal(a.stdout) {
		return nil, text.Errorf("name a file, or /dev/stderr", "the audit log cannot share stdout")
	}
	log, err := audit.Open(c.AuditLog, c.Upstream.Name())
	if err != nil {
		return nil, text.Errorf("check that its folder exists and is writable", "the audit log cannot be written: %w", err)
	}
	return log, nil
}

func newFlagSet(command string) *flag.FlagSet { return flag.NewFlagSet(command, flag.ContinueOnError) }

func (a *app) transportOptions(c *config.Config) transport.Options {
	return transport.Options{Timeout: c.Timeout, MaxMessageBytes: c.MaxMessageBytes, Log: a.log, Redact: a.secrets.Redact}
}

// trace logs a frame's envelope, and nothing of what it carries.
func (a *app) trace(from string, m jsonrpc.Message) {
	what := m.Method
	if m.Result != nil {
		what = "result"
	} else if m.Error != nil {
		what = "error " + string(m.Error.Get("code"))
	}
	if m.ID != nil {
		what += " id=" + string(m.ID)
	}
	a.log(fmt.Sprintf("from %s: %.200s, %d bytes", from, a.secrets.Redact(what), len(m.Raw)))
}
