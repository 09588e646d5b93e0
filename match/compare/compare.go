//go:build !minimal

// Package compare says how one policy may allow more than another. It may report a change that
// allows nothing new, but never misses one that does. It does no I/O.
package compare

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// Policy is one side of a comparison.
type Policy struct {
	Rules match.Rules // as written, with ${VAR} and ${configDir} unfilled
	Pins  *match.Pins // nil if they are off
}

// Change is one way in which more may pass. One change on many tools is one Change.
type Change struct {
	Kind    string   `json:"kind"`
	Tools   []string `json:"tools"` // empty for a change to the whole server
	Message string   `json:"message"`
}

// Widenings lists the ways in which now may allow what old refuses.
func Widenings(old, now Policy) ([]Change, error) {
	before, oldErr := compile(old)
	after, err := compile(now)
	if err = cmp.Or(err, oldErr); err != nil {
		return nil, err
	}
	found := findings{places: map[string]int{}}
	switch {
	case now.Pins != nil:
		found.compareTools(before, after)
	case old.Pins != nil:
		found.add("pins", "pins are turned off")
	case !reflect.DeepEqual(old.Rules, now.Rules):
		found.add("rules", "the rules changed, and with no pins the tools are unknown")
	}
	if added := text.Without(now.Rules.ExtraArguments, old.Rules.ExtraArguments...); added != nil {
		found.add("extraArguments", "extraArguments: now also allows "+quoted(added))
	}
	wasOpen := old.openResources()
	if added := text.Without(now.openResources(), wasOpen...); added != nil && !slices.Contains(wasOpen, "*") {
		found.add("resources", "resources: now also opens "+quoted(added))
	}
	return found.changes, nil
}

// openResources returns the prefixes that may be read, where * stands for all.
func (p Policy) openResources() []string {
	if p.Rules.Arguments == nil && p.Rules.Resources == nil {
		return []string{"*"}
	}
	return p.Rules.Resources
}

// side is a policy that can be asked about a tool, though its variables are not filled in.
type side struct {
	Policy
	*match.Filter                // it knows which tools each argument rule covers, but not what it demands
	rules         [][]*condition // the conditions of each argument rule
}

func compile(p Policy) (s side, err error) {
	s.Policy = p
	scopes := p.Rules
	scopes.Arguments, scopes.Resources = nil, nil
	for _, rule := range p.Rules.Arguments {
		scopes.Arguments = append(scopes.Arguments, match.ArgumentRule{Tools: rule.Tools, Except: rule.Except, Forbid: []string{"*"}})
		s.rules = append(s.rules, conditionsOf(rule))
	}
	s.Filter, err = match.Compile(match.Policy{Rules: scopes, Pins: p.Pins})
	return s, err
}

// conditions returns all that cover a tool.
func (s side) conditions(tool match.Tool) (all []*condition) {
	for _, i := range s.Covering(tool.Name) {
		all = append(all, s.rules[i]...)
	}
	return all
}

// findings are the changes so far, in the order in which they were found.
type findings struct {
	changes []Change
	places  map[string]int // by message, from 1
}

func (f *findings) add(kind, message string, tools ...string) {
	if f.places[message] == 0 {
		f.changes = append(f.changes, Change{kind, []string{}, message})
		f.places[message] = len(f.changes)
	}
	// The tools come in order, so only the last can be the same.
	if change := &f.changes[f.places[message]-1]; !slices.Equal(change.Tools[max(0, len(change.Tools)-1):], tools) {
		change.Tools = append(change.Tools, tools...)
	}
}

// compareTools goes through the new pins, since no other tool can be listed or called.
func (f *findings) compareTools(old, now side) {
	wasKept := map[string]bool{}
	for _, tool := range cmp.Or(old.Pins, now.Pins).Tools() {
		wasKept[tool.Name] = wasKept[tool.Name] || old.Keeps(tool)
	}
	for _, tool := range now.Pins.Tools() {
		if !now.Keeps(tool) {
			continue
		}
		name, schema := tool.Name, arguments.ReadSchema(tool.Definition, tool.ReadOnly)
		if !wasKept[name] {
			f.add("tool", introduce(tool, schema, now.conditions(tool)), name)
			continue
		}
		wasPinned := old.Pins == nil || old.Pins.Has(tool)
		if !wasPinned || !old.Keeps(tool) {
			f.add("definition", "definition changed: "+name, name)
		}
		oldText, wasSet := old.Rules.Descriptions[name]
		if newText, isSet := now.Rules.Descriptions[name]; newText != oldText || isSet != wasSet {
			f.add("description", "description changed: "+name, name)
		}
		for _, loss := range losses(schema, old.conditions(tool), now.conditions(tool)) {
			f.add("condition", loss, name)
		}
	}
}

// introduce names a new tool, its marks, and the top-level arguments that no condition judges.
func introduce(tool match.Tool, schema *arguments.Schema, conditions []*condition) string {
	message := "new tool: " + tool.Name
	if tool.ReadOnly {
		message += " (read-only)"
	}
	if tool.Destructive {
		message += " (destructive)"
	}
	var compiled []*arguments.Condition
	for _, c := range conditions {
		compiled = append(compiled, c.compiled)
	}
	lead := ", free: "
	for _, a := range schema.Arguments(compiled...) {
		if a.Holder == "" && a.Conditions == nil {
			message, lead = message+lead+a.Name, " "
		}
	}
	return message
}

func quoted(values []string) string { return strings.Trim(fmt.Sprintf("%q", values), "[]") }
