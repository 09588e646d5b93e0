//go:build !minimal

package config

import (
	"regexp"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// readEntry returns the client's entry that --from names, or nil.
func (f *flags) readEntry(command string) (entry *clientfile.Entry) {
	var err error
	switch from := f.one("from"); {
	case from == clientfile.Stdin && command == "proxy":
		err = text.Errorf("proxy cannot take --from -: its stdin is the client's").
			WithHint("save the server with `init --from -`, and pass --config")
	case from == "" && f.has("server"):
		err = text.Errorf("--server needs --from").WithHint("name the client's file, as in --from .mcp.json")
	case from != "" && (len(f.command) > 0 || f.has("stdio-command", "url", "demo")):
		err = text.Errorf("--from contradicts --url, --demo and a command").WithHint("use one or the other")
	case from != "" && !f.isForAll:
		entry, err = clientfile.ReadEntry(under(f.dir, from), f.one("server"))
	}
	f.fail(err)
	return entry
}

// upstreamOf leaves out, as clients do, what does not go with the transport.
func upstreamOf(e *clientfile.Entry) Upstream {
	u := Upstream{Transport: e.Transport, URL: e.URL, Command: e.Command, warnings: e.Warnings}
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

// addClientRules hides what the client's entry hides.
func (f *flags) addClientRules(c *Config, e *clientfile.Entry) {
	rules := &c.Filter
	if e.Include != nil && (rules.Include != nil || rules.IncludeGlob != nil || rules.IncludeRegex != nil) {
		f.fail(text.Errorf("the entry lists the tools to show, and another include rule would add to them").
			WithHint("narrow it with an exclude rule, or edit the entry's list"))
	}
	// An empty list shows nothing, which an include rule cannot say.
	if e.Include != nil && len(e.Include) == 0 {
		rules.ExcludeGlob, c.AllowEmpty = append(rules.ExcludeGlob, "*"), true
	}
	for _, name := range e.Include {
		if text.IsPlainName(name) && !rules.IgnoreCase {
			rules.Include = append(rules.Include, name)
		} else {
			rules.IncludeRegex = append(rules.IncludeRegex, "(?-i)^"+regexp.QuoteMeta(name)+"$")
		}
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
}
