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

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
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
	r := resolver{c.launch, secrets}
	if u.Command != "" {
		return r.command(u)
	}
	return r.remote(ctx, c)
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
		return nil, text.Error("the relay starts itself in a loop",
			"the server's entry must name the real server, not this relay")
	}
	u, err := u.filled(r.expandForChild)
	r.secrets.ScanArgs(u.Args)
	r.secrets.Inherit(r.environ())
	env := slices.Concat(assignments(r.env), []string{fmt.Sprintf("%s=%d", depthVariable, depth+1)}, assignments(u.Env))
	return &stdio.Command{Path: u.Command, Args: u.Args, Dir: r.folderOf(u), Env: env}, err
}

// filled returns u with its child's variables filled in, and the first failure. A word that cannot be
// filled stays, and a value of Env is empty. expand gets that value's name, or "" for a word.
func (u Upstream) filled(expand func(template, name string) (string, error)) (_ Upstream, failure error) {
	words := append([]string{u.Command, u.Cwd}, u.Args...)
	for i := 0; u.Expand && i < len(words); i++ {
		value, err := expand(words[i], "")
		if err == nil {
			words[i] = value
		}
		failure = cmp.Or(failure, in("the command", err))
	}
	env := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		value, err := expand(u.Env[name], name)
		env[name], failure = value, cmp.Or(failure, in("env "+name, err))
		if name == "" || strings.Contains(name, "=") {
			failure = text.Error("env has an invalid name", "a variable's name cannot be empty or hold =")
		}
	}
	u.Command, u.Cwd, u.Args, u.Env = words[0], words[1], words[2:], env
	return u, failure
}

// resolver turns references into values, and notes each value as a secret.
type resolver struct {
	launch
	secrets *secret.Set
}

// expand fills a template. The label is the name that it goes under, or "".
func (r resolver) expand(template, label string) (string, error) {
	return filler(func(ref reference) (string, error) {
		value, err := r.variable(ref.name, label)
		if value == "" && ref.hasFallback {
			return ref.fallback, nil
		}
		return value, err
	}).substitute(template)
}

// expandForChild is expand, but also notes what a variable of the child is set to.
func (r resolver) expandForChild(template, name string) (string, error) {
	value, err := r.expand(template, name)
	if name != "" {
		r.secrets.AddVariable(name, value)
	}
	return value, err
}

func (r resolver) variable(name, label string) (string, error) {
	value, isSet := r.lookup(name)
	if !isSet {
		return "", text.Errorf("the variable %s is not set", name).WithHint(exportHint(name))
	}
	r.secrets.AddSetting(value, name, label)
	return value, nil
}

// isInput reports whether a variable stands for one of VS Code's ${input:…} values.
func isInput(name string) bool { return strings.HasPrefix(name, "MCP_INPUT_") }

func exportHint(name string) string {
	if isInput(name) {
		return "it stands for one of VS Code's ${input:…} values; outside VS Code, export it"
	}
	return fmt.Sprintf(`export it; Codex passes only what env_vars lists, so add env_vars = [%q] there`, name)
}
