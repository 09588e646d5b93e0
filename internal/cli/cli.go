// Package cli picks the command, and is proxy. The other commands are in packages beside
// it, which only commands.go imports.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
)

// entry is one command.
type entry struct {
	run  func(ctx context.Context, a *app.App, args []string) error
	help string
}

// Run runs the command that args name, and returns its exit code.
func Run(ctx context.Context, args []string) int {
	a := new(app.App)
	err := dispatch(ctx, a, args)
	if err == nil {
		return 0
	}
	if !errors.Is(err, app.ErrReported) {
		a.Report(err)
	}
	return app.CodeOf(err)
}

func dispatch(ctx context.Context, a *app.App, args []string) error {
	if len(args) == 2 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	if len(args) == 0 {
		fmt.Fprint(os.Stderr, mainHelp+"\n")
		return errors.New("no command is given")
	}
	switch args[0] {
	case "--help", "-h", "help":
		return a.Print(mainHelp)
	case "--version", "-v", "-V", "version":
		return a.Print(fmt.Sprintf("%s %s%s\n", app.Program, app.Version(), edition))
	}
	cmd, ok := commands[args[0]]
	if !ok {
		name, _, _ := strings.Cut(args[0], "=") // the rest may be a secret
		return unknownCommand(name)
	}
	err := cmd.run(ctx, a, args[1:])
	if errors.Is(err, flag.ErrHelp) {
		return a.Print(cmd.help)
	}
	return err
}
