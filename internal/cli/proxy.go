package cli

import (
	"context"
	"errors"
	"flag"
	"runtime"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/door"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/pipe"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/relay"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

func (a *app) proxy(ctx context.Context, args []string) error {
	a.prompt.Unseen = true
	set := newFlagSet("proxy")
	var s *setup
	c, err := a.parse(set, args)
	if err == nil {
		s, err = a.prepare(ctx, set, c)
	}
	if errors.Is(err, flag.ErrHelp) || err != nil && isTerminal(a.stdin) {
		return err
	}
	if err != nil {
		a.report(err)
		defaults := &config.Config{MaxMessageBytes: transport.DefaultMaxMessageBytes}
		_ = relay.Run(ctx, a.stdin, a.stdout, relay.Options{Broken: err, Options: door.Options{Transport: a.transportOptions(defaults)}})
		return withCode(exitUsage, errReported)
	}
	if !s.filter.Restricts() {
		// With no rule, an empty list is no mistake of the user's: the tools may come later.
		s.filter, _ = match.Compile(match.Policy{AllowEmpty: true})
	}
	opts := relay.Options{Options: door.Options{Endpoint: s.endpoint, Filter: s.filter, Transport: a.transportOptions(s.Config)}, Audit: s.audit}
	opts.Transport.Lost = a.report
	if s.Verbose {
		opts.Trace = a.trace
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	hungUp := make(chan struct{})
	opts.HungUp = hungUp
	pipe.OnHangUp(a.stdin, func() { close(hungUp) })
	pipe.OnBroken(a.stdout, stop)
	pipe.Widen(a.stdout)
	// Each pump waits in a read. Unless a processor is to spare, the runtime takes
	// theirs away meanwhile, and every message pays for getting one back.
	if runtime.GOMAXPROCS(0) < 3 {
		runtime.GOMAXPROCS(3)
	}
	return relay.Run(ctx, a.stdin, a.stdout, opts)
}
