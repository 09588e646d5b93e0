// This file guarantees that the relay serves a client under the whole policy, or refuses every request.

package cli

import (
	"context"
	"errors"
	"flag"
	"os"
	"runtime"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/relay"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// prepare enforces all that a command line asks for. Any failure is the user's to mend.
func prepare(ctx context.Context, a *app.App, args []string) (opts relay.Options, err error) {
	set := flag.NewFlagSet("proxy", flag.ContinueOnError)
	c, err := a.Parse(set, args)
	if err != nil {
		return opts, err
	}
	pins, err := app.LoadPins(c)
	if err != nil {
		return opts, err
	}
	c.Prompt.Unseen = true
	s, err := a.Resolve(ctx, c, pins)
	if err != nil {
		return opts, err
	}
	if !s.Filter.Restricts() {
		// With no rule, an empty list is no mistake of the user's: the tools may come later.
		c.AllowEmpty = true
		s.Filter, err = app.Compile(c, match.Policy{})
		if err != nil {
			return opts, err
		}
	}
	opts = relay.Options{Options: s.Options, AuditValues: c.AuditValues}
	opts.Lost = a.Report
	if c.Verbose {
		opts.Trace = a.Trace
	}
	opts.Audit, err = a.OpenAudit(set, c)
	return opts, err
}

func proxy(ctx context.Context, a *app.App, args []string) error {
	opts, err := prepare(ctx, a, args)
	if err != nil {
		if errors.Is(err, flag.ErrHelp) || proc.IsTerminal(os.Stdin) {
			return err
		}
		// A client shows the answer to its request, and may hide stderr.
		a.Report(err)
		_ = relay.Run(ctx, os.Stdin, os.Stdout, relay.Options{Broken: err, Options: a.Unconnected()})
		return app.ErrReported
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	hungUp := make(chan struct{})
	opts.HungUp = hungUp
	proc.OnHangUp(os.Stdin, func() { close(hungUp) })
	proc.OnBroken(os.Stdout, stop)
	proc.WidenPipe(os.Stdout)
	// Each pump waits in a read. Unless a processor is to spare, the runtime takes
	// theirs away meanwhile, and every message pays for getting one back.
	if runtime.GOMAXPROCS(0) < 3 {
		runtime.GOMAXPROCS(3)
	}
	return app.Failed(relay.Run(ctx, os.Stdin, os.Stdout, opts))
}

const rulesHelp = `
Rules (they repeat, and add to the file's; an exclude beats an include):
  --include, --exclude NAME,...             The exact name
  --include-glob, --exclude-glob GLOB,...   The whole name, with * and ?
  --include-regex, --exclude-regex REGEX    Any part of it; bare or /regex/flags
  --tools GLOB,...          The same as --include-glob
  --ignore-case             For all three kinds
  --read-only               Keep only tools that the server marks read-only
  --read-only-except GLOB,...   The same, but exempt these from that step
  --allow-empty             Keeping nothing is no failure
  --strict                  A rule that matches nothing is a failure
  --pins FILE               Hide tools that are new or differ from this file
  --mcp-apps                List and pin as a client that shows MCP Apps
  --audit-log FILE          Append a JSON line for each list and call
  --audit-values            With it, also log the value that a rule refuses

Rules on arguments (they repeat; each narrows the schema and refuses the rest):
  --allow-arg [GLOB:]NAME=A,B     The argument is one of these values
  --arg-under [GLOB:]NAME=PREFIX  It is this path, URL or branch, or lies below
  --arg-like [GLOB:]NAME=A,B      It matches one of these, as in *@acme.example
  --deny-arg [GLOB:]NAME=A,B      It mentions none of these, written as in
                                  .gitignore: .env*,!.env.example,*.{key,pem}
  --arg-range [GLOB:]NAME=1..5    It is a number in this range
  --forbid-arg [GLOB:]NAME        It is absent
  --allow-resource PREFIX         Any of these rules closes resources/read, but
                                  for ui://. This opens a prefix, or * for all
  GLOB picks the tools; without it, all. NAME is an argument, a path such as
  files.path, a glob such as *path* for keys at any depth, or a list of those.
  With NAME? a call may leave it out. A tool that lacks NAME is hidden, unless
  NAME is optional, a glob, denied or forbidden. A glob requires its own word:
  *url requires url, and *url? does not. A path must also pass where its
  symlinks lead.
`
