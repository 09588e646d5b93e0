//go:build !minimal

package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// References says what a config takes from outside, and what it holds itself.
type References struct {
	Variables []string // that it reads, sorted
	Literals  []string // the places of values that may be secrets, such as "header X-Key"
}

// References reads no variable. It fails on a placeholder that could never be filled,
// and on a rule that no value of its variables could mend.
func (c *Config) References() (References, error) {
	_, variables, rulesErr := c.compileUnfilled()
	// own returns what a template holds itself, which includes its defaults.
	own := func(template, _ string) (string, error) {
		return filler(func(ref reference) (string, error) {
			variables = append(variables, ref.name)
			return cmp.Or(ref.fallback, "${}"), nil
		}).substitute(template)
	}
	u, failure := c.Upstream.filled(own)
	var literals []string
	note := func(place, name, template string) {
		value, err := own(template, name)
		failure = cmp.Or(failure, in(place, err))
		if secret.IsKey(name, value) {
			literals = append(literals, place)
		}
	}
	note("the URL", "", u.URL)
	for name, source := range u.Headers {
		note("header "+name, name, source.Text)
		variables = append(variables, source.Env)
	}
	for name, template := range c.Upstream.Env {
		note("env "+name, name, template)
	}
	o := cmp.Or(u.OAuth, new(OAuth))
	for name, value := range o.Params {
		if secret.IsKey(name, value) {
			literals = append(literals, "OAuth parameter "+name)
		}
	}
	if secret.InArgs(append([]string{u.Command, u.Cwd}, u.Args...)) {
		literals = append(literals, "an argument")
	}
	return References{sortedNames(append(variables, o.ClientSecretEnv)), sortedNames(literals)}, cmp.Or(failure, rulesErr)
}

// compileUnfilled compiles the rules with a stand-in for each of their variables.
func (c *Config) compileUnfilled() (filter *match.Filter, variables []string, err error) {
	rules, err := c.fillRules(func(ref reference) (string, error) {
		variables = append(variables, ref.name)
		return "${" + ref.name + "}", nil
	})
	for _, rule := range rules.Arguments {
		for _, ends := range rule.Range {
			for i, widest := range []string{"-1e308", "1e308"} {
				if i < len(ends) && bytes.Contains(ends[i], []byte("${")) {
					ends[i] = []byte(widest)
				}
			}
		}
	}
	filter, rulesErr := match.Compile(match.Policy{Rules: rules})
	return filter, variables, cmp.Or(err, rulesErr)
}

// Labels checks the rules, and names them as reports do. It needs none of their variables.
func (c *Config) Labels() (labels []string, err error) {
	if _, err = c.References(); err != nil {
		return nil, err
	}
	filter, _, _ := c.compileUnfilled()
	report := filter.Apply(nil)
	for _, count := range report.Counts {
		if count.Rule != "readOnly" {
			labels = append(labels, count.Rule)
		}
	}
	for _, count := range report.Arguments {
		labels = append(labels, count.Rule)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Filter.Descriptions)) {
		labels = append(labels, "descriptions:"+name)
	}
	return labels, nil
}

// Text writes the config, so that it means the same when it is loaded from path. Paths within
// that file's folder or git work tree become relative, so that they can be shared.
func (c *Config) Text(path string) ([]byte, error) {
	saved := *c
	dir, dirErr := filepath.Abs(filepath.Dir(path))
	here, hereErr := os.Getwd()
	if err := cmp.Or(dirErr, hereErr, saved.moveTo(dir)); err != nil {
		return nil, err
	}
	local := func(path string) string {
		relative, err := filepath.Rel(dir, path)
		isShared := filepath.IsLocal(relative) || files.Holds(files.WorkTree(dir), path)
		if err != nil || !isShared {
			return path
		}
		return filepath.ToSlash(relative)
	}
	command := func(path string) string {
		relative := local(path)
		if relative != path && !strings.HasPrefix(relative, "../") {
			return "./" + relative
		}
		return relative
	}
	u := &saved.Upstream
	if u.Command != "" && !u.InheritCwd {
		// Relative arguments need the child to start where it would have.
		cwd := cmp.Or(u.Cwd, u.dir, here)
		u.Command, u.Cwd = command(u.commandUnder(cwd, u.Command)), local(cwd)
		if u.Cwd == "." {
			u.Cwd = ""
		}
	}
	u.dir = "" // or a policy would get an empty upstream
	saved.changePaths(local, command)
	return text.JSON(saved)
}

// respell returns a value as a file in dir must have it, for ${configDir} to name the same
// folder. One that starts with one of the tops is written from ${configDir} too.
func (c *Config) respell(template, dir string, tops ...string) (string, error) {
	before, folder, after, err := c.cutConfigDir(template)
	for _, top := range tops {
		if rest, ok := strings.CutPrefix(template, top); ok && top != "" && isBelow(rest) {
			before, folder, after = "", tops[0], rest
		}
	}
	relative, onAnotherDrive := filepath.Rel(dir, folder)
	switch {
	case err != nil || folder == "":
		return template, err
	case strings.Contains(cmp.Or(relative, folder), "${"):
		return template, text.Errorf("the folder %s would be read as a variable", cmp.Or(relative, folder)).
			WithHint("save the config beside the one that it comes from")
	case onAnotherDrive != nil:
		return before + folder + after, nil
	}
	return before + strings.TrimSuffix("${configDir}/"+filepath.ToSlash(relative), "/.") + after, nil
}

// isBelow reports whether rest may follow ${configDir} and mean the same. A .. there would be resolved.
func isBelow(rest string) bool {
	rest = filepath.ToSlash(rest) + "/"
	return rest[0] == '/' && !strings.HasPrefix(rest, "/../")
}

// moveTo respells the rules and the tests for a file in dir.
func (c *Config) moveTo(dir string, tops ...string) (failure error) {
	c.Filter, failure = mapValues(c.Filter, func(template string, _ bool) ([]string, error) {
		value, err := c.respell(template, dir, tops...)
		return []string{value}, err
	})
	c.Tests = slices.Clone(c.Tests)
	for i, test := range c.Tests {
		arguments, err := test.mapValues(func(said string) (string, error) { return c.respell(said, dir, tops...) })
		failure = cmp.Or(failure, err)
		if arguments != nil {
			c.Tests[i].Arguments = new(json.RawMessage(arguments))
		}
	}
	c.dir = dir
	return failure
}

// AnchorRules writes each value of a rule or test that lies in the git work tree from
// ${configDir}, as a file in dir would have it. That file then means the same in any checkout.
func (c *Config) AnchorRules(dir string) error {
	top := files.WorkTree(dir)
	return c.moveTo(dir, top, files.FindFolder(top).Real)
}

// yieldTo takes from c the lists that let more through, where other has a rule of their kind, and
// returns them. Joined with other's, they would keep what it hides.
func (c *Config) yieldTo(other *Config) (taken Config) {
	own, gone := &c.Filter, &taken.Filter
	if other.hasIncludes() {
		gone.Include, gone.IncludeGlob, gone.IncludeRegex = own.Include, own.IncludeGlob, own.IncludeRegex
		own.Include, own.IncludeGlob, own.IncludeRegex = nil, nil, nil
	}
	if other.Filter.ReadOnly || other.Filter.ReadOnlyExcept != nil {
		gone.ReadOnlyExcept, own.ReadOnlyExcept = own.ReadOnlyExcept, nil
	}
	if other.Filter.Resources != nil {
		gone.Resources, own.Resources = own.Resources, nil
	}
	return taken
}

func (c *Config) hasIncludes() bool {
	return c.Filter.Include != nil || c.Filter.IncludeGlob != nil || c.Filter.IncludeRegex != nil
}

// Lacks names the rules and settings that other has and c has not, however each writes its folders.
func (c *Config) Lacks(other *Config) []string {
	write := func(policy Config) jsonrpc.Value {
		policy.Upstream, policy.Schema, policy.dir = Upstream{}, "", cmp.Or(policy.dir, c.dir)
		_ = policy.AnchorRules(c.dir) // a value that cannot be anchored is compared as it is
		data, _ := json.Marshal(policy)
		return data
	}
	names := lacking(write(*c), write(*other), "")
	for _, surplus := range lacking(write(*other), write(new(*c).yieldTo(other)), "") {
		names = append(names, "a rule against its "+surplus)
	}
	return names
}

// lacking compares two values that stand under a key.
func lacking(has, wanted jsonrpc.Value, key string) (names []string) {
	for inner, value := range wanted.Members() {
		name, _ := inner.Text()
		names = append(names, lacking(has.Get(name), value, name)...)
	}
	for element := range wanted.Elements() {
		if !slices.ContainsFunc(slices.Collect(has.Elements()), func(own jsonrpc.Value) bool { return bytes.Equal(own, element) }) {
			names = append(names, key+" "+string(element))
		}
	}
	hasElements := wanted.IsArray() && string(wanted) != "[]"
	if !wanted.IsObject() && !hasElements && !bytes.Equal(has, wanted) {
		return []string{key}
	}
	return names
}

// Over returns the config at path, with the rules and settings of c's command line added.
// If they are to narrow it, the lists that would let more through give way.
func (c *Config) Over(path string, narrows bool) (*Config, error) {
	old, err := Load(path)
	if err != nil {
		return nil, err
	}
	if narrows {
		old.yieldTo(c)
	}
	f := *c.flags
	f.applyPolicy(old)
	return old, f.err
}

// Placeholders names the variables that a client fills in for an entry that runs the relay.
func Placeholders(e *clientfile.Entry) []string {
	return variablesIn(append(slices.Concat(e.Args, slices.Collect(maps.Values(e.Env))), e.Cwd)...)
}

// SavePins creates or replaces a pins file, atomically.
func SavePins(file files.File, pins *match.Pins) error {
	data, err := text.JSON(pins)
	if err != nil {
		return err
	}
	if len(data) > maxPinsBytes {
		return fmt.Errorf("the pins would be over the limit of %d MiB", maxPinsBytes>>20)
	}
	if err := files.Replace(file.With(data, 0o644)); err != nil {
		return text.Errorf("the pins cannot be saved: %w", err).WithHint(cmp.Or(text.Hint(err), text.WriteHint(err)))
	}
	return nil
}

// Load reads a config file. Relative paths in it start at the file's folder.
func Load(path string) (*Config, error) {
	c := new(Config)
	new(flags).applyLimits(c) // the defaults
	if err := c.read(files.ReadFile, path); err != nil {
		return nil, err
	}
	return c, nil
}

// MarshalJSON writes what UnmarshalJSON reads.
func (s Source) MarshalJSON() ([]byte, error) {
	if s.kinds() == 0 {
		return jsonrpc.Quote(s.Text), nil
	}
	return json.Marshal(sourceObject(s))
}
