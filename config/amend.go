//go:build !minimal

// This file lays a command line over a policy that is already saved, and says what that policy lacks.

package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// yieldTo takes from c the lists that let more through, where other has a rule of their kind, and
// returns them. Joined with other's, they would keep what it hides.
func (c *Config) yieldTo(other *Config) (taken Config) {
	own, gone := &c.Filter, &taken.Filter
	if other.Filter.HasIncludes() {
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

// Load reads a config file. Relative paths in it start at the file's folder.
func Load(path string) (*Config, error) {
	c := new(Config)
	new(flags).applyLimits(c) // the defaults
	if err := c.read(files.ReadFile, path); err != nil {
		return nil, err
	}
	return c, nil
}
