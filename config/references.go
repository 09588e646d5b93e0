//go:build !minimal

// This file says what a config holds and refers to, without reading a variable.

package config

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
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

// Placeholders names the variables that a client fills in for an entry that runs the relay.
func Placeholders(e *clientfile.Entry) []string {
	return variablesIn(append(slices.Concat(e.Args, slices.Collect(maps.Values(e.Env))), e.Cwd)...)
}
