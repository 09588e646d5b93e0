// Command filter-mcp-tools relays one MCP server to a local client, and hides
// tools by rule.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

func main() {
	// First: without the poller, even the timer of a log line is a crash.
	if err := proc.StartPoller(); err != nil {
		fmt.Fprintf(os.Stderr, "filter-mcp-tools: cannot start: %v\nhint: %s\n", err, text.Hint(err))
		os.Exit(1)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Left alone, SIGPIPE would end the relay before it has ended its child.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// Nothing, such as a config file that is a pipe, may hold off a signal for long.
	context.AfterFunc(ctx, func() { time.AfterFunc(3*time.Second, func() { os.Exit(1) }) })
	proc.Adopt()

	code := cli.Run(ctx, os.Args[1:])
	stop()
	os.Exit(code)
}
