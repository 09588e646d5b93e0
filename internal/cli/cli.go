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

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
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
	stderr        *logWriter
	prefix        string // names the server, where there are several
	secrets       secret.Set
	prompt        oauth.Prompt
}

type command struct {
	run  func(a *app, ctx context.Context, args []string) error
	help string
}

func commands() map[string]command {
	return map[string]command{
		"list":   {(*app).list, listHelp},
		"check":  {(*app).check, checkHelp},
		"proxy":  {(*app).proxy, proxyHelp},
		"init":   {(*app).init, initHelp},
		"pin":    {(*app).pin, pinHelp},
		"login":  {(*app).login, loginHelp},
		"logout": {(*app).logout, logoutHelp},
	}
}

// Run runs the command that args name, and returns its exit code.
func Run(ctx context.Context, args []string, stdin, stdout, stderr *os.File) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: &logWriter{dst: stderr}}
	// Not redacted: the sign-in URL holds no credential, and must work as printed.
	a.prompt.Say = func(line string) { a.stderr.write(text.Escape(line) + "\n") }
	err := a.dispatch(ctx, args)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		a.report(err)
	}
	return codeOf(err)
}

// named returns an app for one server among several.
func (a *app) named(server string) *app {
	return &app{stdin: a.stdin, stdout: a.stdout, stderr: a.stderr, prompt: a.prompt, prefix: server + ": "}
}

func codeOf(err error) int {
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
		hint := "see `" + program + " --help`"
		if nearest := text.Nearest(name, slices.Sorted(maps.Keys(known))); nearest != "" {
			hint = fmt.Sprintf("the nearest is %s; %s", nearest, hint)
		}
		if strings.HasPrefix(name, "-") {
			hint = "the command comes first, as in `" + program + " list --demo`"
		}
		return withCode(exitUsage, text.Errorf("unknown command %q", name).WithHint(hint))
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
