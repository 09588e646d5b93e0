package config

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// given is every value of one flag. Setting it never fails, because the flag
// package would print the value, which may be a secret.
type given struct {
	values []string
	isBool bool
}

func (g *given) String() string   { return strings.Join(slices.Compact(slices.Clone(g.values)), ",") }
func (g *given) IsBoolFlag() bool { return g.isBool }

func (g *given) Set(value string) error {
	g.values = append(g.values, value)
	return nil
}

// flags are the command line, unchecked. The first mistake found stays in err.
type flags struct {
	byName  map[string]*given
	command []string // after --
	err     error

	set    *flag.FlagSet
	launch launch
	args   []string
}

var (
	valueFlags = []string{
		"config", "from", "server", "pins", "audit-log", "url", "url-env", "secret-env", "transport", "timeout", "max-message-bytes",
		"stdio-command", "stdio-arg", "stdio-cwd", "stdio-env", "header", "header-env", "ca-file",
		"include", "include-glob", "include-regex", "exclude", "exclude-glob", "exclude-regex", "tools",
		"read-only-except", "allow-arg", "arg-under", "arg-like", "deny-arg", "arg-range", "forbid-arg", "allow-resource",
	}
	oauthFlags = []string{
		"oauth-client-id", "oauth-client-secret-env", "oauth-scope", "oauth-port", "oauth-grant",
		"oauth-redirect-uri", "oauth-param",
	}
	boolFlags = []string{"demo", "oauth", "verbose", "ignore-case", "read-only", "allow-empty", "strict", "mcp-apps", "audit-values"}
)

// Parse reads a command's arguments and the files that they name. It adds the
// shared flags to set, which holds the command's own. For --help it returns
// flag.ErrHelp.
func Parse(set *flag.FlagSet, args []string) (*Config, error) { return launch{}.parse(set, args) }

func (l launch) parse(set *flag.FlagSet, args []string) (*Config, error) {
	f, err := l.parseFlags(set, args)
	if err != nil {
		return nil, err
	}
	return f.build()
}

// parseFlags reads no file.
func (l launch) parseFlags(set *flag.FlagSet, args []string) (*flags, error) {
	f := &flags{byName: map[string]*given{}, set: set, launch: l, args: args}
	for _, name := range slices.Concat(valueFlags, oauthFlags, boolFlags) {
		f.byName[name] = &given{isBool: slices.Contains(boolFlags, name)}
		set.Var(f.byName[name], name, "")
	}
	if err := checkValues(set, args); err != nil {
		return nil, err
	}
	set.SetOutput(io.Discard)
	if err := set.Parse(args); err != nil {
		return nil, explainFlagError(set, err)
	}
	f.command = set.Args()
	// The flag package stops at any word that is no flag, but only -- may start a command.
	if parsed := args[:len(args)-set.NArg()]; set.NArg() > 0 && (len(parsed) == 0 || parsed[len(parsed)-1] != "--") {
		return nil, strayArgument(parsed, set.Arg(0))
	}
	return f, nil
}

// load reads the file of --config, if there is one.
func (f *flags) load() (c *Config, err error) {
	switch path := f.path("config"); {
	case f.launch.policy != nil:
		c = new(*f.launch.policy)
		c.Upstream, c.From = Upstream{}, From{}
	case path != "":
		c, err = Load(path)
	default:
		c = new(Config)
	}
	if err = cmp.Or(f.err, err); err != nil {
		return nil, err
	}
	c.launch = f.launch
	return c, nil
}

// path returns the file that a flag names, or "".
func (f *flags) path(name string) string {
	path, err := files.FromTop(f.one(name), f.launch.dir)
	f.fail(err)
	return under(f.launch.dir, path)
}

// checkValues stops a flag whose value is missing from taking the next flag as
// one: `--exclude $UNSET --read-only` would be a wider filter.
func checkValues(set *flag.FlagSet, args []string) error {
	known := func(arg string) *flag.Flag {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !strings.HasPrefix(arg, "-") {
			return nil
		}
		return set.Lookup(name)
	}
	for i := 0; i+1 < len(args) && known(args[i]) != nil; i++ {
		f := known(args[i])
		if b, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && b.IsBoolFlag() || strings.Contains(args[i], "=") {
			continue
		}
		// A child's argument is the one value that may well look like a flag.
		if i++; f.Name != "stdio-arg" && (strings.HasPrefix(args[i], "--") || known(args[i]) != nil) {
			return text.Errorf("--%s needs a value", f.Name).
				WithHint("look for an unset shell variable; a value that looks like a flag is written --" + f.Name + "=VALUE")
		}
	}
	return nil
}

func explainFlagError(set *flag.FlagSet, err error) error {
	hint := fmt.Sprintf("see `filter-mcp-tools %s --help`", set.Name())
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		var known []string
		set.VisitAll(func(f *flag.Flag) { known = append(known, f.Name) })
		if nearest := text.Nearest(name, known); nearest != "" {
			hint = fmt.Sprintf("the nearest is --%s; %s", nearest, hint)
		}
		return text.Errorf("unknown flag --%s", name).WithHint(hint)
	}
	if name, ok := strings.CutPrefix(err.Error(), "flag needs an argument: -"); ok {
		return text.Errorf("--%s needs a value", name).WithHint(hint)
	}
	if errors.Is(err, flag.ErrHelp) {
		return err
	}
	return text.Errorf("%w", err).WithHint(hint)
}

func strayArgument(before []string, stray string) error {
	const hint = "quote a value that has spaces or *; a server's command goes after --"
	for _, arg := range before[max(0, len(before)-2):] {
		if name, _, _ := strings.Cut(arg, "="); name == "--header" || name == "--stdio-env" {
			return text.Errorf("unexpected argument after %s", name).WithHint(hint) // it may be the secret
		}
	}
	if strings.Contains(stray, "://") {
		return text.Errorf("unexpected URL").WithHint("a server's address goes after --url")
	}
	return text.Errorf("unexpected argument %q", stray).WithHint(hint)
}

func (f *flags) fail(err error) { f.err = cmp.Or(f.err, err) }

func (f *flags) all(name string) []string { return f.byName[name].values }

func (f *flags) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.all(name) != nil })
}

// one returns the value of a flag that does not repeat, or "" if it is absent.
func (f *flags) one(name string) string {
	values := slices.Compact(slices.Clone(f.all(name)))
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
	if parseInto(target, f.one(name), strconv.ParseBool) != nil {
		f.fail(text.Errorf("--%s takes only true or false", name).WithHint("give it with no value"))
	}
}
