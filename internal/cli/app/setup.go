// This file guarantees that a filter is compiled from all that a config says, with its pins and the disk.

package app

import (
	"cmp"
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/door"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// Given returns a flag's value as text.
func Given(set *flag.FlagSet, name string) string { return set.Lookup(name).Value.String() }

// Parse reads a command line whose own flags are in set.
func (a *App) Parse(set *flag.FlagSet, args []string) (*config.Config, error) {
	c, err := config.Parse(set, args)
	if err == nil {
		a.warn(c.Upstream.Warnings)
	}
	return c, err
}

func (a *App) warn(warnings []string) {
	for _, warning := range warnings {
		a.Log("warning: " + warning)
	}
}

// Setup is a config made ready for use.
type Setup struct {
	door.Options
	Masks secret.Masks
}

// LoadPins returns nil for a config that names none.
func LoadPins(c *config.Config) (*match.Pins, error) {
	if c.Pins == "" {
		return nil, nil
	}
	return config.LoadPins(c.Pins)
}

// Resolve compiles the rules, with these pins, and reads the secrets. It opens no audit log.
func (a *App) Resolve(ctx context.Context, c *config.Config, pins *match.Pins) (s *Setup, err error) {
	c.Prompt.Say = a.Say
	s = &Setup{Options: a.Unconnected()}
	// A config that was read from its file alone may name no limits.
	s.Timeout = cmp.Or(c.Timeout, transport.DefaultTimeout)
	s.MaxMessageBytes = cmp.Or(c.MaxMessageBytes, s.MaxMessageBytes)
	redact := func(definition jsonrpc.Value) jsonrpc.Value { return FindPin(pins, s.Masks, definition) }
	s.Filter, err = Compile(c, match.Policy{Pins: pins, Redact: redact})
	if err != nil {
		return nil, err
	}
	defer c.HideFilled(&a.Secrets)
	s.Endpoint, err = c.Endpoint(ctx, &a.Secrets)
	// Taken before the server is contacted: a 401 makes the sources be read again,
	// and what they give then must not count.
	s.Masks = a.Secrets.Masks()
	return s, err
}

// Compile completes a policy with all that a config says of it. It reads no secret.
func Compile(c *config.Config, policy match.Policy) (_ *match.Filter, err error) {
	policy.AllowEmpty, policy.Strict, policy.MayMatchNothing = c.AllowEmpty, c.Strict, c.MayMatchNothing
	if c.Filter.Arguments != nil {
		policy.Disk = c.Origins().Open
	}
	if c.Beside != nil {
		beside := *c.Beside
		beside.AllowEmpty, beside.Strict, beside.MayMatchNothing = true, beside.Strict && c.Strict, c.MayMatchNothing
		policy.Beside, err = Compile(&beside, match.Policy{})
	}
	if err == nil {
		policy.Rules, err = c.Rules()
	}
	if err != nil {
		return nil, err
	}
	return match.Compile(policy)
}

// AuditName is a server's name in the audit log: --server, or else the name of the
// config file, for which otherConfig stands in if there is no --config.
func AuditName(set *flag.FlagSet, otherConfig string) string {
	_, file := filepath.Split(cmp.Or(Given(set, "config"), otherConfig))
	return cmp.Or(Given(set, "server"), strings.TrimSuffix(file, ".json"))
}

// OpenAudit returns nil for a config that names no audit log.
func (a *App) OpenAudit(set *flag.FlagSet, c *config.Config) (*audit.Log, error) {
	if c.AuditLog == "" {
		return nil, nil
	}
	target, _ := os.Stat(c.AuditLog)
	if stdout, _ := os.Stdout.Stat(); os.SameFile(target, stdout) && !proc.IsTerminal(os.Stdout) {
		return nil, text.Error("the audit log cannot share stdout", "name a file, or /dev/stderr")
	}
	log, err := audit.Open(c.AuditLog, c.Upstream.Name(), AuditName(set, ""))
	if err != nil {
		return nil, text.Errorf("the audit log cannot be written: %w", err).WithHint(text.WriteHint(err))
	}
	return log, nil
}

// Unconnected returns the options that do not depend on a server or on rules.
func (a *App) Unconnected() (opts door.Options) {
	opts.MaxMessageBytes, opts.Log, opts.Redact = transport.DefaultMaxMessageBytes, a.Log, a.Secrets.Redact
	return opts
}

// RedactDefinition applies redact to each string of a tool. The name is left
// alone: rules need it, and a header's value may be a plain word in it.
func RedactDefinition(definition jsonrpc.Value, redact func(string) string) jsonrpc.Value {
	clean := jsonrpc.Value(text.RedactJSON(definition, redact))
	if slices.Equal(clean, definition) {
		return definition // so that no copy is kept
	}
	return clean.Replace("name", definition.Get("name"))
}

// FindPin returns the form in which pins hold a definition, or nil.
// Every command compares by it.
func FindPin(pins *match.Pins, masks secret.Masks, definition jsonrpc.Value) jsonrpc.Value {
	tool := match.Tool{Definition: definition}
	tool.Name, _ = definition.Get("name").Text()
	if pins.Has(tool) {
		return definition
	}
	for _, mask := range masks {
		tool.Definition = RedactDefinition(definition, mask)
		if pins.Has(tool) {
			return tool.Definition
		}
	}
	return nil
}
