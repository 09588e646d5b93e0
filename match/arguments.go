// This file guarantees that each condition of each argument rule that covers a tool is applied to
// it, and that a tool which cannot meet one is hidden.

package match

import (
	"bytes"
	"cmp"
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

func (f *Filter) compileArguments(rules []ArgumentRule) error {
	if isEmptyList(rules) {
		return text.Error("arguments is an empty list", "add a rule, or remove the key")
	}
	for i, r := range rules {
		if len(r.Tools) == 0 {
			return text.Error(`an argument rule has no "tools"`, `to cover every tool, write "tools": ["*"]`)
		}
		if err := cmp.Or(f.scopes.addGlobs("tools", r.Tools, i), f.scopes.addGlobs("except", r.Except, i)); err != nil {
			return err
		}
		scope := strings.Join(trimmed(r.Tools), ",")
		if r.Except != nil {
			scope += " except " + strings.Join(trimmed(r.Except), ",")
		}
		conditions := r.Conditions(scope, f.policy.Disk)
		if fault := r.fault(conditions); fault != "" {
			return text.Errorf("the argument rule for %s %s", scope, fault).WithHint("see docs/arguments.md")
		}
		for _, c := range conditions {
			if err := c.Compile(); err != nil {
				return fmt.Errorf("rule %s %w", c.Label, err)
			}
		}
		f.arguments = append(f.arguments, conditions)
	}
	return nil
}

// Conditions takes a rule apart. Each must hold, so they need not know of each other.
func (r ArgumentRule) Conditions(scope string, disk arguments.Disk) (conditions []*arguments.Condition) {
	optional := text.Set(r.Optional)
	add := func(c arguments.Condition) {
		for name := range strings.SplitSeq(c.List, ",") {
			if name != c.List {
				name = strings.TrimSpace(name)
			}
			isListed := optional[name] || optional[c.List]
			c.Name, c.Label = name, fmt.Sprintf("%s:%s:%s", c.Kind, scope, name)
			c.Optional = isListed && c.Kind != arguments.Forbid
			conditions = append(conditions, new(c))
		}
	}
	addValues := func(kind arguments.Kind, lists map[string][]json.RawMessage) {
		for _, list := range slices.Sorted(maps.Keys(lists)) {
			c := arguments.Condition{Kind: kind, List: list}
			for _, value := range lists[list] {
				c.Values = append(c.Values, jsonrpc.Value(value))
			}
			add(c)
		}
	}
	addTexts := func(kind arguments.Kind, lists map[string][]string) {
		for _, list := range slices.Sorted(maps.Keys(lists)) {
			c := arguments.Condition{Kind: kind, List: list, OnDisk: r.OnDisk, Disk: disk}
			if kind == arguments.Under {
				c.Prefixes = lists[list]
			} else {
				c.Patterns = lists[list]
			}
			add(c)
		}
	}
	addValues(arguments.Allow, r.Allow)
	addTexts(arguments.Under, r.Under)
	addTexts(arguments.Like, r.Like)
	addTexts(arguments.Deny, r.Deny)
	addValues(arguments.Range, r.Range)
	for _, list := range r.Forbid {
		add(arguments.Condition{Kind: arguments.Forbid, List: list})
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
	for _, i := range v.CoveredBy {
		conditions = append(conditions, f.arguments[i]...)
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
