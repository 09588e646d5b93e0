// This file guarantees that each flag reaches its setting, and that rules from flags add to the file's.

package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// apply lays the flags over a config.
func (f *flags) apply(c *Config) {
	f.applyUpstream(&c.Upstream)
	f.applyRemote(&c.Upstream)
	f.applyPolicy(c)
	f.applyLimits(c)
	if log, _ := os.Stat(c.AuditLog); c.AuditLog != "" {
		for _, other := range []string{f.path("config"), f.path("from"), c.Pins} {
			if info, _ := os.Stat(other); other == c.AuditLog || os.SameFile(info, log) {
				f.fail(text.Errorf("the audit log would be appended to %s", other).WithHint("give it a file of its own"))
			}
		}
	}
}

// applyUpstream lays the flags over the file's upstream.
func (f *flags) applyUpstream(u *Upstream) {
	isLocal := f.has("stdio-command") || len(f.command) > 0
	// Flags that name another kind of server replace the file's altogether.
	becomesLocal, becomesRemote := isLocal && u.Command == "", f.has("url") && u.URL == ""
	if becomesLocal || becomesRemote || f.has("demo") {
		*u = Upstream{}
	}
	f.setBool("demo", &u.Demo)
	f.setString("transport", &u.Transport)
	f.setString("url", &u.URL)
	f.setPath("ca-file", &u.CAFile)
	f.setPath("stdio-cwd", &u.Cwd)
	switch {
	case len(f.command) > 0 && f.has("stdio-command", "stdio-arg"):
		f.fail(text.Error("a command after -- contradicts --stdio-command and --stdio-arg", "use one or the other"))
	case len(f.command) > 0:
		u.Command, u.Args, u.dir = f.command[0], f.command[1:], ""
	case isLocal:
		u.Command, u.Args, u.dir = f.one("stdio-command"), f.values["stdio-arg"], ""
	case f.has("stdio-arg"):
		u.Args = f.values["stdio-arg"]
	}
	for _, pair := range f.values["stdio-env"] {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			f.fail(text.Error("--stdio-env takes NAME=value",
				"the child inherits the environment, so pass only what differs"))
		}
		if u.Env == nil {
			u.Env = map[string]string{}
		}
		u.Env[name] = value
	}
}

func (f *flags) setPath(name string, target *string) {
	f.fail(in("--"+name, parseInto(target, f.path(name), filepath.Abs)))
}

// applyPolicy adds the flags' rules to the file's.
func (f *flags) applyPolicy(c *Config) {
	rules := &c.Filter
	for _, list := range []struct {
		flag   string
		target *[]string
	}{
		{"include", &rules.Include}, {"include-glob", &rules.IncludeGlob}, {"tools", &rules.IncludeGlob},
		{"exclude", &rules.Exclude}, {"exclude-glob", &rules.ExcludeGlob}, {"read-only-except", &rules.ReadOnlyExcept},
		{"secret-env", &c.secretEnv},
	} {
		for _, value := range f.values[list.flag] {
			*list.target = append(*list.target, strings.Split(value, ",")...)
		}
	}
	rules.IncludeRegex = append(rules.IncludeRegex, f.values["include-regex"]...)
	rules.ExcludeRegex = append(rules.ExcludeRegex, f.values["exclude-regex"]...)
	rules.Resources = append(rules.Resources, f.values["allow-resource"]...)
	for _, kind := range argumentFlags {
		rules.Arguments = append(rules.Arguments, f.argumentRules(kind)...)
	}
	f.setBool("ignore-case", &rules.IgnoreCase)
	f.setBool("read-only", &rules.ReadOnly)
	f.setBool("allow-empty", &c.AllowEmpty)
	f.setBool("strict", &c.Strict)
	f.setBool("mcp-apps", &c.MCPApps)
	f.setBool("audit-values", &c.AuditValues)
	f.setPath("pins", &c.Pins)
	f.setPath("audit-log", &c.AuditLog)
}

func (f *flags) applyLimits(c *Config) {
	f.setBool("verbose", &c.Verbose)
	c.Timeout = cmp.Or(c.Timeout, transport.DefaultTimeout)
	c.MaxMessageBytes = cmp.Or(c.MaxMessageBytes, transport.DefaultMaxMessageBytes)
	if value := f.one("timeout"); parseInto(&c.Timeout, value, time.ParseDuration) != nil || c.Timeout <= 0 {
		f.fail(text.Errorf("--timeout %q is not a length of time", value).WithHint("give a unit, as in 30s or 2m"))
	}
	value := f.one("max-message-bytes")
	if parseInto(&c.MaxMessageBytes, value, strconv.Atoi) != nil || c.MaxMessageBytes <= 0 || c.MaxMessageBytes > 1<<30 {
		f.fail(text.Errorf("--max-message-bytes %q is not between 1 and 1073741824", value).
			WithHint("give a number of bytes, as in 16777216"))
	}
}
