package match

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/arguments"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// ArgumentRule narrows the tools that match a glob of Tools and none of Except. Its
// values are taken as they are: config.Config.Rules fills in their variables.
type ArgumentRule struct {
	Tools  []string `json:"tools"`
	Except []string `json:"except,omitempty"`

	Allow    map[string][]json.RawMessage `json:"allow,omitempty"` // strings, numbers and booleans
	Under    map[string][]string          `json:"under,omitempty"`
	Optional []string                     `json:"optional,omitempty"` // names in Allow or Under
	Forbid   []string                     `json:"forbid,omitempty"`
}

// argumentRule is a compiled ArgumentRule.
type argumentRule struct {
	tools, except []rule
	conditions    []*arguments.Condition
}

func compileArguments(written ArgumentRule, ignoreCase bool) (compiled argumentRule, err error) {
	if len(written.Tools) == 0 {
		return compiled, text.Errorf(`an argument rule has no "tools"`).WithHint(`to cover every tool, write "tools": ["*"]`)
	}
	if compiled.tools, err = newGlobs("tools", written.Tools, ignoreCase); err != nil {
		return compiled, err
	}
	if compiled.except, err = newGlobs("except", written.Except, ignoreCase); err != nil {
		return compiled, err
	}
	scope := patterns(compiled.tools)
	if compiled.except != nil {
		scope += " except " + patterns(compiled.except)
	}
	compiled.conditions = written.conditions(scope)
	if fault := written.fault(compiled.conditions); fault != "" {
		return compiled, text.Errorf("the argument rule for %s %s", scope, fault).WithHint("see docs/arguments.md")
	}
	for _, c := range compiled.conditions {
		if err := checkCondition(c); err != nil {
			return compiled, err
		}
	}
	return compiled, nil
}

func patterns(globs []rule) string {
	var all []string
	for _, r := range globs {
		all = append(all, r.pattern)
	}
	return strings.Join(all, ",")
}

// conditions takes a rule apart. Each must hold, so they need not know of each other.
func (r ArgumentRule) conditions(scope string) (conditions []*arguments.Condition) {
	add := func(kind arguments.Kind, name string) *arguments.Condition {
		c := &arguments.Condition{
			Label: fmt.Sprintf("%s:%s:%s", kind, scope, name), Kind: kind, Name: name,
			Optional: kind != arguments.Forbid && slices.Contains(r.Optional, name),
		}
		conditions = append(conditions, c)
		return c
	}
	for _, name := range slices.Sorted(maps.Keys(r.Allow)) {
		c := add(arguments.Allow, name)
		for _, value := range r.Allow[name] {
			c.Values = append(c.Values, jsonrpc.Value(slices.Clone(value)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Under)) {
		add(arguments.Under, name).Prefixes = slices.Clone(r.Under[name])
	}
	for _, name := range r.Forbid {
		add(arguments.Forbid, name)
	}
	return conditions
}

func (r ArgumentRule) fault(conditions []*arguments.Condition) string {
	switch {
	case len(conditions) == 0:
		return `has no condition in "allow", "under" or "forbid"`
	case r.Allow != nil && len(r.Allow) == 0, r.Under != nil && len(r.Under) == 0, isEmptyList(r.Optional), isEmptyList(r.Forbid):
		return "has an empty list"
	}
	for _, name := range r.Optional {
		if !slices.ContainsFunc(conditions, func(c *arguments.Condition) bool { return c.Name == name && c.Optional }) {
			return fmt.Sprintf(`makes %q optional, but has no "allow" or "under" for it`, name)
		}
	}
	return ""
}

// isEmptyList tells a list that was written and left empty from one that is absent.
func isEmptyList[T any](list []T) bool { return list != nil && len(list) == 0 }

func checkCondition(c *arguments.Condition) error {
	const unset = "look for an unset shell variable or a stray comma"
	switch {
	case c.Name == "" || !utf8.ValidString(c.Name):
		return text.Errorf("rule %s names no argument", c.Label).WithHint(unset)
	case c.Kind != arguments.Forbid && len(c.Values)+len(c.Prefixes) == 0:
		return text.Errorf("rule %s has an empty list", c.Label).WithHint(`to rule the argument out, use "forbid"`)
	}
	for _, value := range c.Values {
		if !arguments.IsScalar(value) {
			return text.Errorf("rule %s has the value %.40s", c.Label, string(value)).WithHint("it takes strings, numbers and booleans")
		}
	}
	for _, prefix := range c.Prefixes {
		if fault := arguments.PrefixFault(prefix); fault != "" {
			return text.Errorf("rule %s: the prefix %q %s", c.Label, prefix, fault).
				WithHint("a prefix is compared as text, so write it as calls do; in a file, it may start with ${configDir}/..")
		}
	}
	return nil
}

func (r *argumentRule) covers(name string) bool {
	return firstMatch(r.tools, name) != nil && firstMatch(r.except, name) == nil
}

// narrow applies the argument rules and the descriptions to a tool that is kept so far.
func (f *Filter) narrow(v *Verdict) {
	var conditions []*arguments.Condition
	for i := range f.arguments {
		if r := &f.arguments[i]; r.covers(v.Name) {
			conditions = append(conditions, r.conditions...)
		}
	}
	advertised := v.Definition
	if conditions != nil {
		restriction, unfit := arguments.Restrict(arguments.ReadSchema(v.Definition), conditions)
		if unfit != nil {
			v.remove(unfit.Condition.Label)
			v.Reason = unfit.Reason
			return
		}
		if restriction != nil {
			v.Restriction, advertised = restriction, restriction.Advertise(advertised)
		}
	}
	if description, ok := f.policy.Rules.Descriptions[v.Name]; ok {
		if _, err := advertised.Fields("description"); err != nil {
			v.remove("descriptions")
			v.Reason = "ambiguous description"
			return
		}
		advertised = advertised.Replace("description", jsonrpc.Quote(description))
	}
	if !equalButForSpace(advertised, v.Definition) {
		v.Advertised = advertised
	}
}

// equalButForSpace sees through an edit that changed no value, and only dropped the
// space between members.
func equalButForSpace(edited, original jsonrpc.Value) bool {
	if len(edited) >= len(original) {
		return bytes.Equal(edited, original)
	}
	var a, b bytes.Buffer
	return json.Compact(&a, edited) == nil && json.Compact(&b, original) == nil && bytes.Equal(a.Bytes(), b.Bytes())
}
