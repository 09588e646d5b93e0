// This file guarantees that each word of a command line is a known flag or its value, so that no rule is
// dropped or taken for another.

package config

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// flags are the command line, unchecked. The first mistake found stays in err.
type flags struct {
	launch
	set     *flag.FlagSet
	args    []string
	values  map[string][]string // by each flag's name
	command []string            // after --; nil if there is no --
	err     error
}

// The flags that every command takes, by what they bear on.
var (
	pickingFlags = []string{
		"config", "pins", "tools", "read-only-except",
		"include", "include-glob", "include-regex", "exclude", "exclude-glob", "exclude-regex",
	}
	argumentFlags = []string{"allow-arg", "arg-under", "arg-like", "deny-arg", "arg-range", "forbid-arg"}
	oauthFlags    = []string{
		"oauth-client-id", "oauth-client-secret-env", "oauth-scope", "oauth-port", "oauth-grant",
		"oauth-redirect-uri", "oauth-param",
	}
	remoteFlags = append([]string{"url", "url-env", "header", "header-env", "ca-file"}, oauthFlags...)
	serverFlags = append([]string{"transport", "stdio-command", "stdio-arg", "stdio-cwd", "stdio-env"}, remoteFlags...)
	// unsavedFlags have no key in a config.
	unsavedFlags = []string{"from", "server", "secret-env", "timeout", "max-message-bytes"}
	otherFlags   = []string{"audit-log", "allow-resource"}

	boolFlags = []string{"demo", "oauth", "verbose", "ignore-case", "read-only", "allow-empty", "strict", "mcp-apps", "audit-values"}
)

// Parse reads a command's arguments and the files that they name. It adds the
// shared flags to set, which holds the command's own. For --help it returns
// flag.ErrHelp.
func Parse(set *flag.FlagSet, args []string) (*Config, error) {
	return launch{}.readFlags(set, args).build()
}

// readFlags reads no file. The flag package's own parser would print values that may be secrets,
// and would let a flag whose value is missing take the next flag: `--exclude $UNSET --read-only`.
func (l launch) readFlags(set *flag.FlagSet, args []string) *flags {
	for _, name := range slices.Concat(pickingFlags, argumentFlags, serverFlags, unsavedFlags, otherFlags) {
		set.String(name, "", "")
	}
	for _, name := range boolFlags {
		set.Bool(name, false, "")
	}
	f := &flags{launch: l, set: set, args: args, values: map[string][]string{}}
	var previous string
	for len(args) > 0 && f.err == nil {
		word := args[0]
		args = args[1:]
		name, value, isJoined := cutFlag(word)
		switch known := set.Lookup(name); {
		case word == "--":
			f.command = args
			return f
		case name == "":
			f.err = strayArgument(previous, word)
		case known == nil:
			f.err = f.unknownFlag(name)
		case isJoined:
			f.err = f.give(name, value)
		case isBoolean(known):
			f.err = f.give(name, "true")
		case len(args) == 0, name != "stdio-arg" && f.isFlag(args[0]): // a child's argument may well be one
			f.err = text.Errorf("--%s needs a value", name).
				WithHint("look for an unset shell variable; a value that looks like a flag is written --" + name + "=VALUE")
		default:
			f.err, args = f.give(name, args[0]), args[1:]
		}
		previous = name
	}
	return f
}

// cutFlag returns no name for a word that is no flag.
func cutFlag(word string) (name, value string, isJoined bool) {
	if !strings.HasPrefix(word, "-") {
		return "", "", false
	}
	return strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
}

func isBoolean(known *flag.Flag) bool {
	_, is := known.Value.(interface{ IsBoolFlag() bool })
	return is
}

func (f *flags) isFlag(word string) bool {
	name, _, _ := cutFlag(word)
	return strings.HasPrefix(word, "--") || f.set.Lookup(name) != nil
}

// give sets a flag. Only a boolean one can refuse its value.
func (f *flags) give(name, value string) error {
	if f.set.Set(name, value) != nil {
		return text.Errorf("--%s takes only true or false", name).WithHint("give it with no value")
	}
	f.values[name] = append(f.values[name], value)
	return nil
}

func (f *flags) unknownFlag(name string) error {
	if name == "h" || name == "help" {
		return flag.ErrHelp
	}
	hint := "see `filter-mcp-tools " + f.set.Name() + " --help`"
	var known []string
	f.set.VisitAll(func(each *flag.Flag) { known = append(known, each.Name) })
	if nearest := text.Nearest(name, known); nearest != "" {
		hint = fmt.Sprintf("the nearest is --%s; %s", nearest, hint)
	}
	return text.Errorf("unknown flag --%s", name).WithHint(hint)
}

func strayArgument(previous, stray string) error {
	const hint = "quote a value that has spaces or *; a server's command goes after --"
	switch {
	case previous == "header", previous == "stdio-env":
		return text.Errorf("unexpected argument after --%s", previous).WithHint(hint) // it may be the secret
	case strings.Contains(stray, "://"):
		return text.Error("unexpected URL", "a server's address goes after --url")
	}
	return text.Errorf("unexpected argument %q", stray).WithHint(hint)
}

// load returns the config of --config, or an empty one. It is of no use if f.err is set.
func (f *flags) load(source files.Source) *Config {
	c := new(Config)
	switch path := f.path("config"); {
	case f.policy != nil:
		*c = *f.policy
		c.Upstream, c.From = Upstream{}, From{}
	case path != "" && f.err == nil:
		f.err = c.read(source, path)
	}
	c.launch = f.launch
	return c
}

// path returns the file that a flag names, or "".
func (f *flags) path(name string) string {
	path, err := files.FromTop(f.one(name), f.dir)
	f.fail(err)
	return under(f.dir, path)
}

func (f *flags) fail(err error) { f.err = cmp.Or(f.err, err) }

func (f *flags) has(names ...string) bool { return f.firstOf(names) != "" }

// firstOf returns the first of these flags that is given, or "".
func (f *flags) firstOf(names []string) string {
	for _, name := range names {
		if f.values[name] != nil {
			return name
		}
	}
	return ""
}

// one returns the value of a flag that does not repeat, or "" if it is absent.
func (f *flags) one(name string) string {
	values := slices.Compact(slices.Clone(f.values[name]))
	switch {
	case len(values) == 0:
		return ""
	case len(values) > 1:
		f.fail(text.Errorf("--%s is given twice, with different values", name).WithHint("keep one"))
	case values[0] == "":
		f.fail(text.Errorf("--%s is empty", name).WithHint("look for an unset shell variable"))
	}
	return values[0]
}

func (f *flags) setString(name string, target *string) { *target = cmp.Or(f.one(name), *target) }

// parseInto leaves target as it is for a flag that is absent, whose value is "".
func parseInto[T any](target *T, value string, parse func(string) (T, error)) (err error) {
	if value != "" {
		*target, err = parse(value)
	}
	return err
}

func (f *flags) setBool(name string, target *bool) {
	f.fail(in("--"+name, parseInto(target, f.one(name), strconv.ParseBool)))
}
