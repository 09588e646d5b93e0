package cli

import (
	"cmp"
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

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
	masks    secret.Masks
	audit    *audit.Log
}

// prepare enforces all that a parsed command line asks for. Any failure is the user's
// to mend.
func (a *app) prepare(ctx context.Context, set *flag.FlagSet, c *config.Config) (*setup, error) {
	s, err := a.resolveWithPins(ctx, c)
	if err == nil && c.AuditLog != "" {
		s.audit, err = a.openAudit(c, auditName(set, ""))
	}
	return s, withCode(exitUsage, err)
}

func (a *app) resolveWithPins(ctx context.Context, c *config.Config) (*setup, error) {
	pins, err := loadPins(c)
	if err != nil {
		return nil, err
	}
	return a.resolve(ctx, c, pins)
}

func loadPins(c *config.Config) (*match.Pins, error) {
	if c.Pins == "" {
		return nil, nil
	}
	pins, err := config.LoadPins(c.Pins)
	return pins, withCode(exitUsage, err)
}

func (a *app) resolve(ctx context.Context, c *config.Config, pins *match.Pins) (*setup, error) {
	c.Prompt = a.prompt
	s := &setup{Config: c}
	rules, err := c.Rules()
	if err != nil {
		return nil, withCode(exitUsage, err)
	}
	policy := match.Policy{Rules: rules, AllowEmpty: c.AllowEmpty, Strict: c.Strict, MayMatchNothing: c.MayMatchNothing, Pins: pins}
	policy.Redact = func(definition jsonrpc.Value) jsonrpc.Value {
		pinned, _ := findPin(pins, s.masks, definition)
		return pinned
	}
	s.filter, err = match.Compile(policy)
	if err != nil {
		return nil, withCode(exitUsage, err)
	}
	s.endpoint, err = c.Endpoint(ctx, (*config.Secrets)(&a.secrets))
	if err != nil {
		return nil, withCode(exitUsage, err)
	}
	// Taken before the server is contacted: a 401 makes the sources be read again,
	// and what they give then must not count.
	s.masks = a.secrets.Masks()
	return s, nil
}

// auditName is a server's name in the audit log: --server, or else the name of the
// config file, for which otherConfig stands in if there is no --config.
func auditName(set *flag.FlagSet, otherConfig string) string {
	_, file := filepath.Split(cmp.Or(given(set, "config"), otherConfig))
	return cmp.Or(given(set, "server"), strings.TrimSuffix(file, ".json"))
}

func (a *app) openAudit(c *config.Config, name string) (*audit.Log, error) {
	target, _ := os.Stat(c.AuditLog)
	if stdout, _ := a.stdout.Stat(); os.SameFile(target, stdout) && !isTerminal(a.stdout) {
		return nil, text.Errorf("the audit log cannot share stdout").WithHint("name a file, or /dev/stderr")
	}
	log, err := audit.Open(c.AuditLog, c.Upstream.Name(), name)
	if err != nil {
		return nil, text.Errorf("the audit log cannot be written: %w", err).WithHint(text.WriteHint(err))
	}
	return log, nil
}

func newFlagSet(command string) *flag.FlagSet { return flag.NewFlagSet(command, flag.ContinueOnError) }

func (a *app) transportOptions(c *config.Config) transport.Options {
	return transport.Options{Timeout: c.Timeout, MaxMessageBytes: c.MaxMessageBytes, Log: a.log, Redact: a.secrets.Redact}
}
