package match

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/arguments"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// ArgumentCount is what one condition of an argument rule did to a catalog.
type ArgumentCount struct {
	Rule     string `json:"rule"`
	Matches  int    `json:"matches"`  // the server's tools that it covers
	Narrowed int    `json:"narrowed"` // kept tools
	Hidden   int    `json:"hidden"`   // tools that the rules on names would keep
}

// reviewArguments counts what the argument rules did, and looks for their mistakes.
func (f *Filter) reviewArguments(report *Report, found *mistakes) {
	exemptions := slices.DeleteFunc(slices.Clone(f.readOnlyExcept), func(r rule) bool { return f.mayMatchNothing(r.label) })
	for _, missed := range found.unmatchedGlobs(exemptions) {
		found.warn(missed)
	}
	for _, name := range slices.Sorted(maps.Keys(f.policy.Rules.Descriptions)) {
		if !slices.Contains(found.names, name) && !f.mayMatchNothing("descriptions:"+name) {
			found.warn(fmt.Sprintf("the description for %q is for no tool", name) + found.suggest(name, found.names))
		}
	}
	if f.arguments == nil {
		return
	}
	narrowed, hidden := map[*arguments.Condition]int{}, map[string]int{}
	for _, v := range report.Verdicts {
		if !v.Kept {
			hidden[v.Rule]++
		}
		for _, c := range v.Restriction.Conditions() {
			narrowed[c]++
		}
	}
	schemas := make([]*arguments.Schema, len(report.Verdicts)) // read once, when first needed
	for i := range f.arguments {
		r := &f.arguments[i]
		var covered []*arguments.Schema
		for j, v := range report.Verdicts {
			if !r.covers(v.Name) {
				continue
			}
			if schemas[j] == nil {
				schemas[j] = arguments.ReadSchema(v.Definition)
			}
			covered = append(covered, schemas[j])
		}
		if slices.ContainsFunc(r.conditions, func(c *arguments.Condition) bool { return !f.mayMatchNothing(c.Label) }) {
			found.reviewScope(r, len(covered))
		}
		for _, c := range r.conditions {
			report.Arguments = append(report.Arguments, ArgumentCount{c.Label, len(covered), narrowed[c], hidden[c.Label]})
			delete(hidden, c.Label) // another rule may have the same label
			if len(covered) > 0 && !f.mayMatchNothing(c.Label) {
				found.reviewCondition(c, covered)
			}
		}
	}
}

func (m *mistakes) reviewScope(r *argumentRule, covered int) {
	// A glob that misses leaves a tool unrestricted. An exception that misses only narrows.
	for _, missed := range m.unmatchedGlobs(r.tools) {
		m.fail(missed)
	}
	for _, missed := range m.unmatchedGlobs(r.except) {
		m.warn(missed)
	}
	if covered == 0 {
		m.fail(fmt.Sprintf("rule %s covers no tool, after its exceptions", r.conditions[0].Label))
	}
}

func (m *mistakes) unmatchedGlobs(globs []rule) (missed []string) {
	for _, r := range globs {
		if !slices.ContainsFunc(m.names, r.matches) {
			missed = append(missed, fmt.Sprintf("rule %s matches no tool", r.label)+m.suggest(r.pattern, m.names))
		}
	}
	return missed
}

func (m *mistakes) reviewCondition(c *arguments.Condition, covered []*arguments.Schema) {
	if !slices.ContainsFunc(covered, func(s *arguments.Schema) bool { return s.Declares(c.Name) }) {
		declared := map[string]bool{}
		for i := 0; m.maySuggest() && i < len(covered); i++ {
			for _, name := range covered[i].Names() {
				declared[name] = true
			}
		}
		missing := fmt.Sprintf("rule %s: no tool that it covers has the argument %q", c.Label, c.Name) +
			m.suggest(c.Name, slices.Sorted(maps.Keys(declared)))
		if c.MayBeAbsent() {
			m.fail(missing) // it would restrict nothing
		} else {
			m.warn(missing)
		}
		return
	}
	for i, value := range c.Values {
		// As in --allow-arg owner=a,repo=b, which leaves repo free.
		said, _ := value.Text()
		other, _, hasEquals := strings.Cut(said, "=")
		other = strings.TrimSuffix(other, "?")
		if i > 0 && hasEquals && slices.ContainsFunc(covered, func(s *arguments.Schema) bool { return s.Declares(other) }) {
			m.warn(fmt.Sprintf("rule %s has %s as a value; to restrict %q, repeat the flag", c.Label, shown(value), other))
		}
		if !slices.ContainsFunc(covered, func(s *arguments.Schema) bool { return s.Admits(c.Name, value) }) {
			m.warn(fmt.Sprintf("rule %s: the schema of every tool that it covers rules out %s", c.Label, shown(value)))
		}
	}
}

func shown(value jsonrpc.Value) string { return text.Shorten(string(value), 100) }
