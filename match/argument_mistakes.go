// This file guarantees that an argument rule which misses its tool or its argument is a failure if
// that leaves a call unrestricted, and a warning if it only hides more.

package match

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// reviewArguments looks for mistakes in the rules that go beyond names.
func (f *Filter) reviewArguments(tools []Tool, verdicts []Verdict, found *mistakes) {
	for i, count := range f.readOnlyExcept.count(tools) {
		if count.Matches == 0 && !f.mayMatchNothing[count.Rule] {
			found.warn(found.unmatched(f.readOnlyExcept.all[i]))
		}
	}
	if f.arguments == nil && f.policy.Rules.Descriptions == nil {
		return
	}
	isTool := text.Set(found.names)
	for _, name := range slices.Sorted(maps.Keys(f.policy.Rules.Descriptions)) {
		if !isTool[name] && !f.mayMatchNothing["descriptions:"+name] {
			found.warn(fmt.Sprintf("the description for %q is for no tool", name) + found.suggest(name, found.names))
		}
	}
	coveredBy, missedBy := map[int][]*arguments.Schema{}, map[int][]rule{}
	for _, v := range verdicts {
		for _, owner := range v.CoveredBy {
			coveredBy[owner] = append(coveredBy[owner], v.schema())
		}
	}
	for i, count := range f.scopes.count(tools) {
		if r := f.scopes.all[i]; count.Matches == 0 {
			missedBy[r.owner] = append(missedBy[r.owner], r)
		}
	}
	mustMatch := func(c *arguments.Condition) bool { return !f.mayMatchNothing[c.Label] }
	for i, conditions := range f.arguments {
		covered := coveredBy[i]
		if slices.ContainsFunc(conditions, mustMatch) {
			// A glob that misses leaves a tool unrestricted. An exception that misses only narrows.
			for _, r := range missedBy[i] {
				if r.exclude {
					found.warn(found.unmatched(r))
				} else {
					found.fail(found.unmatched(r))
				}
			}
			if covered == nil {
				found.fail(fmt.Sprintf("rule %s covers no tool, after its exceptions", conditions[0].Label))
			}
		}
		for _, c := range conditions {
			found.adviseOnLiterals(c)
			if covered != nil && mustMatch(c) {
				found.reviewCondition(c, covered)
			}
		}
	}
}

func (m *mistakes) reviewCondition(c *arguments.Condition, covered []*arguments.Schema) {
	m.reviewSecondNames(c, covered)
	isReached, takesText := false, false
	var unfit []jsonrpc.Value // the allowed values that no schema so far has room for
	if c.Kind == arguments.Allow {
		unfit = slices.Clone(c.Values)
	}
	for _, schema := range covered {
		for _, a := range schema.Reached(c) {
			isReached, takesText = true, takesText || c.Kind != arguments.Deny || a.TakesText()
			unfit = slices.DeleteFunc(unfit, a.Admits)
		}
		if takesText && len(unfit) == 0 {
			return
		}
	}
	if !isReached {
		m.reviewMissing(c, covered)
		return
	}
	if !takesText {
		m.fail(fmt.Sprintf("rule %s reaches only numbers or booleans, which deny does not judge; use allow or range", c.Label))
	}
	for _, value := range unfit {
		m.warn(fmt.Sprintf("rule %s: the schema of every tool that it covers rules out %s", c.Label, text.Shorten(string(value), 100)))
	}
}

// reviewSecondNames finds a value such as the second in --allow-arg owner=a,repo=b, which leaves repo free.
func (m *mistakes) reviewSecondNames(c *arguments.Condition, covered []*arguments.Schema) {
	values := slices.Clone(c.Patterns)
	for _, value := range c.Values {
		said, _ := value.Text()
		values = append(values, said)
	}
	names := sync.OnceValue(func() map[string]bool { return text.Set(argumentNames(covered)) })
	for _, value := range values[min(1, len(values)):] {
		other, _, hasEquals := strings.Cut(value, "=")
		if other = strings.TrimSuffix(other, "?"); hasEquals && names()[other] {
			m.fail(fmt.Sprintf("rule %s has %.100q as a value; to restrict %q, repeat the flag", c.Label, value, other))
		}
	}
}

func (m *mistakes) reviewMissing(c *arguments.Condition, covered []*arguments.Schema) {
	missing := fmt.Sprintf("rule %s: no tool that it covers has the argument %q", c.Label, c.Name)
	if strings.HasSuffix(c.Name, "?") {
		missing += `; in a file, drop the ? and list the name under "optional"`
	} else if m.maySuggest() {
		names := argumentNames(covered)
		if i := slices.IndexFunc(names, func(path string) bool { return strings.HasSuffix(path, "."+c.Name) }); i >= 0 {
			missing += fmt.Sprintf("; for a nested one, write its path, such as %q", names[i])
		} else {
			missing += m.suggest(c.Name, names)
		}
	}
	if c.MayBeAbsent() {
		m.fail(missing) // it would restrict nothing
	} else {
		m.warn(missing)
	}
}

// argumentNames has each nested argument both by its path and by its last key, which a glob would match.
func argumentNames(schemas []*arguments.Schema) []string {
	names := map[string]bool{}
	for _, s := range schemas {
		for _, a := range s.Arguments() {
			names[a.Name], names[a.Name[strings.LastIndexByte(a.Name, '.')+1:]] = true, true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// adviseOnLiterals points out what looks like a pattern, and is taken as it stands.
func (m *mistakes) adviseOnLiterals(c *arguments.Condition) {
	advise := func(isMeant bool, written, instead string) {
		if isMeant {
			m.advice = append(m.advice, fmt.Sprintf("rule %s takes %.100q literally; %s", c.Label, written, instead))
		}
	}
	const useLike = `for a pattern, use --arg-like ("like" in a file)`
	for _, value := range c.Values {
		said, _ := value.Text()
		advise(strings.Contains(said, "*"), said, useLike)
	}
	for _, pattern := range c.FailedExceptions {
		advise(true, pattern, "it denies what it names, as an exception must be one name with no / or wildcard that another pattern refuses")
	}
	for _, prefix := range c.Prefixes {
		advise(strings.Contains(prefix, "*"), prefix, "a prefix already covers all below it, and "+useLike)
		advise(strings.HasPrefix(prefix, "~"), prefix, "for the home folder, write ${HOME}")
		advise(strings.Contains(prefix, ","), prefix, "for several prefixes, repeat the flag, or list each in the file")
		advise(strings.HasSuffix(prefix, "-"), prefix, "a prefix ends at a /, so write --arg-like with "+prefix+"*")
	}
}
