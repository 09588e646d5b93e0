//go:build !minimal

// Package inspect has the commands that show what a policy does: list, check, pin and diff.
package inspect

import (
	"cmp"
	"flag"
	"os"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// command is one run of any of them, on one server or on all. It gathers the output in both forms.
type command struct {
	*app.Project // without --all, it has only the one server
	sheet
	results []any // for --json, one for each server

	flags       *flag.FlagSet
	asJSON, all bool
	skip        []string
}

func newCommand(a *app.App, name string) *command {
	c := &command{Project: &app.Project{App: a}, results: []any{}, flags: flag.NewFlagSet(name, flag.ContinueOnError)}
	c.flags.BoolVar(&c.asJSON, "json", false, "")
	return c
}

// everyValue defines a flag that keeps all its values, where flag.String keeps the last.
func (c *command) everyValue(name string, values *[]string) {
	c.flags.Func(name, "", func(value string) error {
		*values = append(*values, value)
		return nil
	})
}

// open reads the command line, and finds its servers if checkFlags accepts it.
func (c *command) open(args []string, checkFlags func() error) error {
	c.flags.BoolVar(&c.all, "all", false, "")
	shared, err := c.Parse(c.flags, args)
	if err = cmp.Or(err, checkFlags()); err != nil {
		return err
	}
	if c.all {
		c.Project, err = c.OpenProject(shared, c.skip)
	} else {
		c.Servers = append(c.Servers, c.OpenServer(shared))
	}
	return err
}

// nameOf returns "" for the only server, which needs no name in the output.
func (c *command) nameOf(s *app.Server) string {
	if !c.all {
		return ""
	}
	return s.Entry.Name
}

// outcome stands for the servers' failures.
func (c *command) outcome() error {
	if !c.all {
		return c.Servers[0].Failure
	}
	return c.Outcome()
}

func (c *command) print() error {
	if !c.asJSON {
		return c.Print(c.String())
	}
	var output any = map[string][]any{"servers": c.results}
	if !c.all {
		output = c.results[0]
	}
	encoded, err := text.JSON(output)
	if err == nil {
		_, err = os.Stdout.Write(encoded)
	}
	return app.Failed(err)
}

// byName returns the definitions of each tool.
func byName(verdicts []match.Verdict) map[string][]match.Verdict {
	named := map[string][]match.Verdict{}
	for _, v := range verdicts {
		named[v.Name] = append(named[v.Name], v)
	}
	return named
}
