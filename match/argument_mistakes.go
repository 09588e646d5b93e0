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

// ArgumentCount is what one condition of an argument rule did to a catalog.
type ArgumentCount struct {
	Rule     string `json:"rule"`
	Matches  int    `json:"matches"`  // the server's tools that it covers
	Narrowed int    `json:"narrowed"` // kept tools
	Hidden   int    `json:"hidden"`   // tools that the rules on names would keep
}

// reviewArguments counts what the argument rules did, and looks for their mistakes.
func (f *Filter) reviewArguments(report *Report, tools []Tool, found *mistakes) {
	counts := text.Set(slices.Concat(f.readOnlyExcept.count(tools), f.scopes.count(tools)))
	reviewGlobs := func(globs []rule, note func(mistake string)) {
		for _, r := range globs {
			if counts[Count{r.label, 0}] {
				note(found.unmatched(r))
			}
		}
	}
	reviewGlobs(slices.DeleteFunc(slices.Clone(f.readOnlyExcept.all), func(r rule) bool { return f.mayMatchNothing[r.label] }), found.warn)
	isTool := text.Set(found.names)
	for _, name := range slices.Sorted(maps.Keys(f.policy.Rules.Descriptions)) {
		if !isTool[name] && !f.mayMatchNothing["descriptions:"+name] {
			found.warn(fmt.Sprintf("the description for %q is for no tool", name) + found.suggest(name, found.names))
		}
	}
	narrowed, hidden := map[*arguments.Condition]int{}, map[string]int{}
	coveredBy := make([][]*arguments.Schema, len(f.arguments))
	for i, v := range report.Verdicts {
		for _, owner := range f.Covering(v.Name) {
			coveredBy[owner] = append(coveredBy[owner], tools[i].schema())
		}
		hidden[v.Rule]++ // a condition decides only where it hides the tool
		for _, c := range v.Restriction.Conditions() {
			narrowed[c]++
		}
	}
	for i, r := range f.arguments {
		covered := coveredBy[i]
		if slices.ContainsFunc(r.conditions, func(c *arguments.Condition) bool { return !f.mayMatchNothing[c.Label] }) {
			// A glob that misses leaves a tool unrestricted. An exception that misses only narrows.
			reviewGlobs(r.tools, found.fail)
			reviewGlobs(r.except, found.warn)
			if len(covered) == 0 {
				found.fail(fmt.Sprintf("rule %s covers no tool, after its exceptions", r.conditions[0].Label))
			}
		}
		report.Conditions = append(report.Conditions, r.conditions...)
		for _, c := range r.conditions {
			report.Arguments = append(report.Arguments, ArgumentCount{c.Label, len(covered), narrowed[c], hidden[c.Label]})
			delete(hidden, c.Label) // another rule may have the same label
			if found.adviseOnLiterals(c); len(covered) > 0 && !f.mayMatchNothing[c.Label] {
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
	for i := 0; i < len(covered) && (!takesText || len(unfit) > 0); i++ {
		for _, a := range covered[i].Reached(c) {
			isReached, takesText = true, takesText || c.Kind != arguments.Deny || a.TakesText()
			unfit = slices.DeleteFunc(unfit, a.Admits)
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
