package config

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/stdio"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// Endpoint resolves the upstream's variables and secret sources, and adds each
// value to secrets.
func (c *Config) Endpoint(ctx context.Context, secrets *secret.Set) (wire.Dialer, error) {
	u := c.Upstream
	if err := cmp.Or(c.launch.failure, u.check()); err != nil {
		return nil, err
	}
	listed := map[string]string{}
	for _, name := range c.secretEnv {
		if !slices.Contains(u.carriers(), name) {
			listed[name], _ = c.launch.lookup(name)
		}
	}
	defer secrets.AddListed(listed)
	r := resolver{secrets: secrets, dir: u.dir, timeout: cmp.Or(c.Timeout, transport.DefaultTimeout), launch: c.launch}
	if u.kind() == "stdio" {
		return r.command(u)
	}
	return r.remote(ctx, c)
}

// carriers names the variables that hold a whole URL or header.
func (u Upstream) carriers() []string {
	names := []string{u.urlEnv}
	for _, source := range u.Headers {
		names = append(names, source.Env)
	}
	return names
}

// depthVariable counts the relays above a process. A client's entry that has come
// to name the relay itself would otherwise start it without end.
const (
	depthVariable = "FILTER_MCP_TOOLS_DEPTH"
	maxDepth      = 8
)

func (r resolver) command(u Upstream) (wire.Dialer, error) {
	depth, _ := strconv.Atoi(os.Getenv(depthVariable))
	if depth >= maxDepth {
		return nil, text.Errorf("the relay starts itself in a loop").
			WithHint("the server's entry must name the real server, not this relay")
	}
	words := append([]string{u.Command, u.Cwd}, u.Args...)
	for i := 0; u.Expand && i < len(words); i++ {
		var err error
		if words[i], err = r.expand(words[i]); err != nil {
			return nil, fmt.Errorf("the command: %w", err)
		}
	}
	r.secrets.ScanArgs(words[2:])
	r.secrets.Inherit(r.launch.environ())
	command := &stdio.Command{
		Path: words[0], Args: words[2:], Dir: cmp.Or(under(u.dir, words[1]), u.dir),
		Env: append(r.launch.added(), fmt.Sprintf("%s=%d", depthVariable, depth+1)),
	}
	if u.InheritCwd {
		command.Dir = words[1]
	}
	command.Dir = cmp.Or(under(r.launch.dir, command.Dir), r.launch.dir)
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		if name == "" || strings.Contains(name, "=") {
			return nil, text.Errorf("env has an invalid name").WithHint("a variable's name cannot be empty or hold =")
		}
		value, err := r.childVariable(name, u.Env[name])
		if err != nil {
			return nil, fmt.Errorf("env %s: %w", name, err)
		}
		command.Env = append(command.Env, name+"="+value)
	}
	return command, nil
}

func (r resolver) childVariable(name, template string) (string, error) {
	value, err := r.expand(template, name)
	r.secrets.AddVariable(name, value)
	return value, err
}

// resolver turns references into values, and notes each value as a secret.
type resolver struct {
	secrets *secret.Set
	dir     string // where commands run
	timeout time.Duration
	launch  launch

	environ    []string // for the programs that it starts
	takesEmpty bool     // a header's variable may be empty, as in a client's entry
}

// expand fills a template. The labels are the names that it goes under.
func (r resolver) expand(template string, labels ...string) (string, error) {
	return substitute(template, func(name string, fallback *string) (string, error) {
		value, err := r.variable(name, labels...)
		if value == "" && fallback != nil {
			return *fallback, nil
		}
		return value, err
	})
}

func (r resolver) variable(name string, labels ...string) (string, error) {
	value, set := r.launch.lookup(name)
	if !set {
		return "", text.Errorf("the variable %s is not set", name).WithHint(exportHint(name))
	}
	r.secrets.AddSetting(value, append([]string{name}, labels...)...)
	return value, nil
}

// inputPrefix starts each variable that stands for one of VS Code's ${input:…} values.
const inputPrefix = "MCP_INPUT_"

func exportHint(name string) string {
	if strings.HasPrefix(name, inputPrefix) {
		return "it stands for one of VS Code's ${input:…} values; outside VS Code, export it"
	}
	return fmt.Sprintf(`export it; Codex passes only what env_vars lists, so add env_vars = [%q] there`, name)
}
