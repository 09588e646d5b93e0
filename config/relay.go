//go:build !minimal

package config

import (
	"cmp"
	"errors"
	"flag"
	"maps"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// This file reads an entry that runs the relay as that relay's settings. Started as a server,
// the entry would keep its hidden tools and its rules from every command.

// maxEntries bounds a chain of entries that refer to each other.
const maxEntries = 2

// OfRelay returns the config that an entry's relay would have, in the entry's own folder and
// with its variables. It needs no secret, so what cannot be filled fails only in Endpoint.
// A policy that is not nil stands in for the file of --config.
func OfRelay(e *clientfile.Entry, policy *Config) (*Config, error) {
	if !e.RunsRelay() {
		return nil, errors.New("its command finds a file in the work tree, and not the relay")
	}
	return launch{}.start(e, policy).build()
}

// relayFlags reads the arguments of an entry's relay, whose --help is not this command's.
func (l launch) relayFlags(args []string) *flags {
	f := l.readFlags(flag.NewFlagSet("proxy", flag.ContinueOnError), args)
	if errors.Is(f.err, flag.ErrHelp) {
		f.err = errors.New("it asks the relay for its help")
	}
	return f
}

// start returns the command line of an entry's relay, filled in as its client would.
func (l launch) start(e *clientfile.Entry, policy *Config) *flags {
	relay := Upstream{Args: e.RelayArgs, Cwd: e.Cwd, Env: e.Env, Expand: e.Expand}
	u, err := relay.filled(l.expandOpenly)
	// An input is exported for the commands that stand in for VS Code. Its relay gets only env.
	for _, name := range Placeholders(e) {
		if isInput(name) && u.Env[name] == "" {
			u.Env[name] = ""
		}
	}
	return launch{
		dir: startFolder(e.Dir, u.Cwd), env: overlay(l.env, u.Env), failure: cmp.Or(e.Unfillable, err),
		policy: policy, Depth: l.Depth + 1,
		hide: func(secrets *secret.Set) { _, _ = relay.filled(resolver{l, secrets}.expandForChild) },
	}.relayFlags(u.Args)
}

// amends reports whether the flags are laid over the settings of an entry's relay, as over a config.
func (f *flags) amends(e *clientfile.Entry) bool {
	return f.isRunBy(e) || f.use().signsIn
}

func (f *flags) whyUnseen(e *clientfile.Entry) error {
	const unknown = "it is not known what the entry enforces, as "
	switch {
	case !e.RunsRelay():
		return nil
	case e.Args[0] != "proxy":
		return text.Errorf(unknown+"it runs the relay through %s", e.Command).
			WithHint("make filter-mcp-tools the entry's command, or check its file with --config")
	case f.amends(e):
		return nil
	}
	clashing := append([]string{"pins", "config", "oauth", "secret-env"}, serverFlags...)
	if f.use().relays {
		clashing = append(clashing, "audit-log", "audit-values") // each relay keeps its own log
	}
	// Joined argument rules are read as the relay reads its own, which is not how these were meant.
	if f.has("ignore-case") || f.use().relays {
		clashing = append(clashing, argumentFlags...)
	}
	if name := f.firstOf(clashing); name != "" {
		return text.Errorf(unknown+"--%s stands beside it", name).WithHint("drop that flag, or --from")
	}
	return nil
}

// seeThrough returns the config of an entry's relay, narrowed by the flags and the client's lists.
func (f *flags) seeThrough(beside *Config) (*Config, error) {
	e := beside.Entry
	c, err := f.start(e, nil).build()
	if err != nil {
		return nil, in("the entry's relay", err)
	}
	c.From = beside.From
	c.IsRelayed, c.Verbose = true, false
	if f.amends(e) {
		beside = new(Config)
		f.apply(c)
	} else {
		f.apply(beside)
		f.applyLimits(c)
		c.join(beside)
		if !f.use().relays { // the relay's log is for what its client does
			c.AuditLog = beside.AuditLog
		}
	}
	// Pins are the relay's, and must cover what only one client hides.
	if !f.use().pins {
		f.fail(beside.addClientRules(e))
	}
	c.Beside, beside.Beside = beside, c.Beside
	return c, cmp.Or(f.err, c.Upstream.check())
}

// join takes over the argument rules of beside. Each config closes the resources that it did before.
func (c *Config) join(beside *Config) {
	own, more := &c.Filter, &beside.Filter
	if more.Arguments != nil && more.Resources == nil {
		more.Resources = []string{}
	}
	if more.Arguments != nil && own.Arguments == nil && own.Resources == nil {
		own.Resources = []string{"*"}
	}
	own.Arguments, more.Arguments = slices.Concat(own.Arguments, more.Arguments), nil
	c.AllowEmpty, c.Strict, c.MCPApps = c.AllowEmpty || beside.AllowEmpty, c.Strict || beside.Strict, c.MCPApps || beside.MCPApps
}

func variablesIn(templates ...string) (names []string) {
	for _, found := range anyPlaceholder().FindAllStringSubmatch(strings.Join(templates, "\n"), -1) {
		names = append(names, found[1])
	}
	return sortedNames(names)
}

// sortedNames leaves out empty and repeated ones.
func sortedNames(names []string) []string {
	set := text.Set(names)
	delete(set, "")
	return slices.Sorted(maps.Keys(set))
}

// SecretNames returns what --secret-env must name once an entry runs the relay: the variables
// of its placeholders, and each name of its env that holds a placeholder or a key.
func SecretNames(e *clientfile.Entry) []string {
	words := append([]string{e.Command}, e.Args...)
	var carriers []string
	if args := e.RelayArgs; e.RunsRelay() {
		words = args[slices.Index(append(args, "--"), "--"):]
		for flag, value := range clientfile.Flags(args) {
			if flag == "url-env" || flag == "header-env" {
				carriers = append(carriers, value[strings.Index(value, "=")+1:])
			}
		}
	}
	var names []string
	values := []string{e.URL}
	for _, header := range e.Headers {
		values = append(values, header.Text)
	}
	for name, value := range e.Env {
		values = append(values, value)
		isSecret := strings.Contains(value, "${") || secret.IsKey(name, value)
		if isSecret && !slices.Contains(carriers, name) {
			names = append(names, name)
		}
	}
	// An input is no variable. Only one in an argument needs to be given a name in env.
	inValues := slices.DeleteFunc(variablesIn(values...), isInput)
	return sortedNames(slices.Concat(names, inValues, variablesIn(e.Cwd), variablesIn(words...)))
}

// UnlistedSecrets returns those of the entry's SecretNames whose values its relay cannot know.
// A config that names its own server fills that in itself.
func (c *Config) UnlistedSecrets() []string {
	if !c.IsRelayed {
		return nil
	}
	if c.Upstream.URLEnv == "" && !slices.Contains(c.Entry.Args, "--") {
		return nil
	}
	return slices.DeleteFunc(SecretNames(c.Entry), func(name string) bool {
		isPassed := !isInput(name) || c.Entry.Env[name] != ""
		return isPassed && slices.Contains(c.secretEnv, name)
	})
}
