package match

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// ArgumentRule narrows the tools that match a glob of Tools and none of Except. Each key of its
// maps is a name, or several with commas. Its values are taken as they are: config.Config.Rules
// fills in their variables.
type ArgumentRule struct {
	Tools  []string `json:"tools"`
	Except []string `json:"except,omitempty"`

	Allow    map[string][]json.RawMessage `json:"allow,omitempty"` // strings, numbers and booleans
	Under    map[string][]string          `json:"under,omitempty"`
	Like     map[string][]string          `json:"like,omitempty"`
	Deny     map[string][]string          `json:"deny,omitempty"`
	Range    map[string][]json.RawMessage `json:"range,omitempty"`    // the least and the greatest number
	Optional []string                     `json:"optional,omitempty"` // names in those maps
	Forbid   []string                     `json:"forbid,omitempty"`

	// OnDisk has Under, Like and Deny take only absolute paths.
	OnDisk bool `json:"onDisk,omitempty"`
}

// argumentRule is a compiled ArgumentRule.
type argumentRule struct {
	tools, except []rule
	conditions    []*arguments.Condition
}

func compileArguments(written ArgumentRule, ignoreCase bool, disk arguments.Disk) (compiled argumentRule, err error) {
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
	compiled.conditions = written.Conditions(scope, disk)
	if fault := written.fault(compiled.conditions); fault != "" {
		return compiled, text.Errorf("the argument rule for %s %s", scope, fault).WithHint("see docs/arguments.md")
	}
	for _, c := range compiled.conditions {
		if err := c.Compile(); err != nil {
			return compiled, fmt.Errorf("rule %s %w", c.Label, err)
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

// Conditions takes a rule apart. Each must hold, so they need not know of each other.
func (r ArgumentRule) Conditions(scope string, disk arguments.Disk) (conditions []*arguments.Condition) {
	optional := text.Set(r.Optional)
	add := func(c arguments.Condition, values []json.RawMessage) {
		for _, value := range values {
			c.Values = append(c.Values, jsonrpc.Value(slices.Clone(value)))
		}
		c.Disk = disk
		for name := range strings.SplitSeq(c.List, ",") {
			if name != c.List {
				name = strings.TrimSpace(name)
			}
			c.Name, c.Label = name, fmt.Sprintf("%s:%s:%s", c.Kind, scope, name)
			c.Optional = c.Kind != arguments.Forbid && (optional[name] || optional[c.List])
			conditions = append(conditions, new(c))
		}
	}
	for _, list := range slices.Sorted(maps.Keys(r.Allow)) {
		add(arguments.Condition{Kind: arguments.Allow, List: list}, r.Allow[list])
	}
	for _, list := range slices.Sorted(maps.Keys(r.Under)) {
		add(arguments.Condition{Kind: arguments.Under, List: list, Prefixes: r.Under[list], OnDisk: r.OnDisk}, nil)
	}
	for _, list := range slices.Sorted(maps.Keys(r.Like)) {
		add(arguments.Condition{Kind: arguments.Like, List: list, Patterns: r.Like[list], OnDisk: r.OnDisk}, nil)
	}
	for _, list := range slices.Sorted(maps.Keys(r.Deny)) {
		add(arguments.Condition{Kind: arguments.Deny, List: list, Patterns: r.Deny[list], OnDisk: r.OnDisk}, nil)
	}
	for _, list := range slices.Sorted(maps.Keys(r.Range)) {
		add(arguments.Condition{Kind: arguments.Range, List: list}, r.Range[list])
	}
	for _, list := range r.Forbid {
		add(arguments.Condition{Kind: arguments.Forbid, List: list}, nil)
	}
	return conditions
}

func (r ArgumentRule) fault(conditions []*arguments.Condition) string {
	switch {
	case len(conditions) == 0:
		return `has no condition in "allow", "under", "like", "deny", "range" or "forbid"`
	case isEmptyMap(r.Allow), isEmptyMap(r.Under), isEmptyMap(r.Like), isEmptyMap(r.Deny), isEmptyMap(r.Range),
		isEmptyList(r.Optional), isEmptyList(r.Forbid):
		return "has an empty list"
	case r.OnDisk && len(r.Under)+len(r.Like)+len(r.Deny) == 0:
		return `has "onDisk", but no "under", "like" or "deny"`
	}
	isLimited := map[string]bool{}
	for _, c := range conditions {
		if c.Optional {
			isLimited[c.Name], isLimited[c.List] = true, true
		}
	}
	for _, name := range r.Optional {
		if !isLimited[name] {
			return fmt.Sprintf(`makes %q optional, but does not limit its values`, name)
		}
	}
	return ""
}

func isEmptyMap[T any](m map[string]T) bool { return m != nil && len(m) == 0 }

// isEmptyList tells a list that was written and left empty from one that is absent.
func isEmptyList[T any](list []T) bool { return list != nil && len(list) == 0 }

// Covering returns the indexes of the argument rules that cover a tool, in order.
func (f *Filter) Covering(name string) (owners []int) {
	for _, i := range f.scopes.matching(name) {
		glob := &f.scopes.all[i]
		if last := len(owners) - 1; last >= 0 && owners[last] == glob.owner {
			owners = owners[:last]
		}
		if !glob.exclude {
			owners = append(owners, glob.owner)
		}
	}
	return owners
}

// narrow applies the descriptions and the argument rules to a tool that is kept so far.
func (f *Filter) narrow(v *Verdict, serverDeclares func(string) bool) {
	var conditions []*arguments.Condition
	for _, i := range f.Covering(v.Name) {
		conditions = append(conditions, f.arguments[i].conditions...)
	}
	advertised := v.Definition
	if description, ok := f.policy.Rules.Descriptions[v.Name]; ok {
		if _, err := advertised.Fields("description"); err != nil {
			v.remove("descriptions")
			v.Reason = "ambiguous description"
			return
		}
		advertised = advertised.Replace("description", jsonrpc.Quote(description))
	}
	if conditions != nil {
		restriction, narrowed, unfit := arguments.Restrict(v.schema(), advertised, conditions, f.policy.Rules.ExtraArguments, serverDeclares)
		if unfit != nil {
			v.remove(unfit.Condition.Label)
			v.Reason = unfit.Reason
			return
		}
		v.Restriction, advertised = restriction, narrowed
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
