//go:build !minimal

// This file guarantees that a command works on the server that was named, and hides the tools that its
// client's entry hides.

package config

import (
	"cmp"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// From is the client's file that a command line names or implies.
type From struct {
	File  *clientfile.File  // nil if there is none
	Entry *clientfile.Entry // nil under --all

	IsBare    bool // the command line names no server, config or client's file
	IsRelayed bool // the config is that of the entry's relay

	// Unseen is why the entry's relay cannot be read. The entry is then started as a server.
	Unseen error

	Set  *flag.FlagSet // with the command's own flags too
	Args []string      // as they were typed

	flags *flags
}

// projectFile has a project's servers, at the top of its work tree.
const projectFile = ".mcp.json"

// use is what a command does with a server, where that bears on how an entry is read.
type use struct {
	relays  bool // it serves a client, on stdin
	saves   bool // it writes a config
	pins    bool // it writes the pins of an entry's relay
	signsIn bool // it needs only to reach the server
}

// uses leaves out the commands that only look.
var uses = map[string]use{
	"proxy": {relays: true}, "init": {saves: true, pins: true}, "pin": {pins: true},
	"login": {signsIn: true}, "logout": {signsIn: true},
}

func (f *flags) use() use { return uses[f.set.Name()] }

// isOn reports whether the command has this flag of its own, and it is set.
func (f *flags) isOn(name string) bool {
	own := f.set.Lookup(name)
	return own != nil && own.Value.String() == "true"
}

// build finds the server: by a flag, in the config, or in a client's file.
func (f *flags) build() (*Config, error) {
	c := f.load(files.ReadFile)
	if f.err != nil {
		return nil, f.err
	}
	var err error
	c.From = From{flags: f, Set: f.set, Args: f.args}
	use := f.use()
	byFlags := len(f.command) > 0 || f.has("stdio-command", "url", "url-env", "demo")
	lacksServer := !byFlags && !c.Upstream.NamesServer() && f.Depth < maxEntries
	switch from := f.path("from"); {
	case f.one("from") == clientfile.Stdin && use.relays:
		err = text.Error("proxy cannot take --from -: its stdin is the client's",
			"save the server with `init --from -`, and pass --config")
	case from != "" && byFlags:
		err = text.Error("--from contradicts --url, --demo and a command", "use one or the other")
	case from != "":
		c.File, err = clientfile.Read(from)
	case lacksServer && f.has("config"):
		c.File, err = readProject(filepath.Dir(f.path("config")))
	case lacksServer && !use.relays && f.command == nil:
		c.IsBare = true
		c.File, err = readProject(".")
		_ = f.give("from", files.TopPrefix+projectFile)
		if !f.has("server") || use.saves {
			_ = f.set.Set("all", "true") // login and logout have none
		}
	case f.has("server"):
		err = text.Error("--server needs --from", "name the client's file, as in --from .mcp.json")
	}
	f.apply(c)
	switch {
	case f.err != nil, f.isOn("all"):
		return c, cmp.Or(f.err, err)
	case err == nil && c.File == nil:
		return c, c.Upstream.check()
	}
	var found *Config
	if err == nil {
		found, err = c.choose()
	}
	// Offline, a config needs no server. If it has one, that says where relative paths start.
	isAlone := lacksServer && f.has("config") && !f.has("from", "server")
	if err != nil && isAlone && f.isOn("offline") {
		return c, nil
	}
	return found, err
}

// readProject reads the servers of the work tree that holds dir.
func readProject(dir string) (*clientfile.File, error) {
	path, err := files.FromTop(files.TopPrefix+projectFile, dir)
	if _, missing := os.Lstat(path); err != nil || missing != nil {
		return nil, text.Errorf("no server is named, and there is no %s at the top of a git work tree", projectFile).
			WithHint(waysToNameAServer)
	}
	return clientfile.Read(path)
}

// choose returns the config for the entry that --server names, or else for the one that runs --config.
func (c *Config) choose() (*Config, error) {
	f := c.flags
	name := f.one("server")
	runners := slices.DeleteFunc(slices.Clone(c.File.Entries), func(e *clientfile.Entry) bool { return !f.isRunBy(e) })
	switch {
	case name != "":
	case len(runners) == 1:
		name = runners[0].Name
	case len(runners) == 0 && !f.has("from"):
		return nil, text.Errorf("no server is named, and no entry of %s runs this config", c.File.Path).WithHint(waysToNameAServer)
	}
	e, err := c.File.Entry(name)
	if err != nil {
		return nil, err
	}
	return c.For(e)
}

// isRunBy reports whether an entry runs the relay on the file of --config.
func (f *flags) isRunBy(e *clientfile.Entry) bool {
	return f.has("config") && e.RunsRelay() && clientfile.IsSameFile(e.ConfigPath(), f.path("config"))
}

// For returns what the command line of c means for one entry of its file.
func (c *Config) For(e *clientfile.Entry) (*Config, error) {
	f := *c.flags // a mistake is this entry's alone
	if _, err := c.File.Entry(e.Name); err != nil {
		return nil, err
	}
	own := f.load(files.ReadFile)
	if f.err != nil {
		return nil, f.err
	}
	own.From, own.Upstream = c.From, upstreamOf(e)
	own.Entry, own.launch.failure = e, cmp.Or(own.launch.failure, e.Unfillable)
	if f.isRunBy(e) && e.Disabled {
		return nil, text.Errorf("the server %q is not started: %s", e.Name, e.WhyOff).WithHint("turn it on in its client")
	}
	own.Unseen = f.whyUnseen(e)
	seesThrough := e.RunsRelay() && f.Depth < maxEntries
	if f.use().saves { // it would save the relay's settings as if they were a server's
		seesThrough = f.isRunBy(e)
	}
	if seesThrough && own.Unseen == nil {
		return f.seeThrough(own)
	}
	f.addSignIn(e, &own.Upstream)
	f.apply(own)
	return own, cmp.Or(f.err, own.addClientRules(e), own.Upstream.check())
}

// addSignIn takes the entry's oauth for the flags that it stands for, unless they are given.
func (f *flags) addSignIn(e *clientfile.Entry, u *Upstream) {
	if e.URL == "" || f.one("oauth") == "false" {
		return
	}
	signIn, err := e.OAuthFlags()
	if err != nil {
		u.Warnings = append(u.Warnings, err.Error())
	}
	f.values = maps.Clone(f.values) // the other entries share it
	for name, template := range clientfile.Flags(signIn) {
		value, _ := f.expandOpenly(template, "")
		if !f.has(name) {
			f.values[name] = []string{cmp.Or(value, template)}
		}
	}
}

// upstreamOf leaves out, as clients do, what does not go with the transport.
func upstreamOf(e *clientfile.Entry) Upstream {
	u := Upstream{Transport: e.Transport, URL: e.URL, Command: e.Command, Warnings: e.Warnings}
	if e.Command == "" {
		// Clients sign in on a 401, so an entry does not say whether its server wants that.
		u.Headers, u.OAuth = map[string]Source{}, &OAuth{Optional: true}
		for name, header := range e.Headers {
			u.Headers[name] = Source{Text: header.Text, Env: header.Variable, Prefix: header.Prefix}
		}
		return u
	}
	u.Args, u.Cwd, u.Env, u.Expand = e.Args, e.Cwd, e.Env, e.Expand
	u.InheritCwd = e.Dir == ""
	u.anchor(e.Dir)
	return u
}

// addClientRules hides what the client's entry hides. It fails only if c has an include rule.
func (c *Config) addClientRules(e *clientfile.Entry) error {
	rules := &c.Filter
	if e.Include != nil && rules.HasIncludes() {
		return text.Error("the entry lists the tools to show, and another include rule would add to them",
			"narrow it with an exclude rule, or edit the entry's list")
	}
	// An empty list shows nothing, which an include rule cannot say.
	if e.Include != nil && len(e.Include) == 0 {
		rules.ExcludeGlob, c.AllowEmpty = append(rules.ExcludeGlob, "*"), true
	}
	for _, name := range e.Include {
		c.IncludeExactly(name)
	}
	for _, name := range e.Exclude {
		switch {
		case text.IsPlainName(name):
			rules.Exclude = append(rules.Exclude, name)
		case strings.ContainsAny(name, "*?"): // whether or not the client reads it so, this hides no less
			rules.ExcludeGlob = append(rules.ExcludeGlob, name)
		default:
			rules.ExcludeRegex = append(rules.ExcludeRegex, "^"+regexp.QuoteMeta(name)+"$")
		}
	}
	return nil
}

// IncludeExactly adds the include rule that keeps this name and no other.
func (c *Config) IncludeExactly(name string) {
	rules := &c.Filter
	if text.IsPlainName(name) && !rules.IgnoreCase {
		rules.Include = append(rules.Include, name)
	} else {
		rules.IncludeRegex = append(rules.IncludeRegex, "(?-i)^"+regexp.QuoteMeta(name)+"$")
	}
}
