package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/arguments"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// notes point out, among the kept tools, what the rules are most likely to have missed.
func (s *sheet) notes(verdicts []match.Verdict, rules []match.ArgumentRule) {
	kept := slices.DeleteFunc(slices.Clone(verdicts), func(v match.Verdict) bool { return !v.Kept })
	s.note(kept, "%s marked destructive:", func(v match.Verdict) bool { return v.Destructive })
	s.unrestricted(kept, rules)
	if len(rules) > 0 {
		s.note(kept, "%s not read-only, with no allow or under rule:", func(v match.Verdict) bool {
			return !v.ReadOnly && !slices.ContainsFunc(v.Restriction.Conditions(), func(c *arguments.Condition) bool {
				return c.Kind != arguments.Forbid
			})
		})
	}
	s.deletingActions(kept)
}

// note names the tools that picks, under a heading that format makes of their count.
func (s *sheet) note(kept []match.Verdict, format string, picks func(match.Verdict) bool) {
	var names []string
	for _, v := range kept {
		if picks(v) {
			names = append(names, text.Escape(v.Name))
		}
	}
	if len(names) == 0 {
		return
	}
	s.line(yellow, fmt.Sprintf(format, text.Plural(len(names), "kept tool")))
	row := ""
	for _, name := range names {
		if row != "" && text.Width(row+gap+name) > s.width {
			s.line(plain, row)
			row = ""
		}
		row += gap + name
	}
	s.line(plain, row)
}

// unrestricted names the tools that have an argument which is restricted only on others.
func (s *sheet) unrestricted(kept []match.Verdict, rules []match.ArgumentRule) {
	var restricted []string
	for _, rule := range rules {
		restricted = slices.Concat(restricted, slices.Collect(maps.Keys(rule.Allow)), slices.Collect(maps.Keys(rule.Under)), rule.Forbid)
	}
	if restricted == nil {
		return
	}
	slices.Sort(restricted)
	free := map[string][]match.Verdict{}
	for _, v := range kept {
		conditions := v.Restriction.Conditions()
		for _, name := range arguments.ReadSchema(v.Definition).Names() {
			if !slices.ContainsFunc(conditions, func(c *arguments.Condition) bool { return c.Name == name }) {
				free[name] = append(free[name], v)
			}
		}
	}
	for _, name := range slices.Compact(restricted) {
		heading := "%s with " + strings.ReplaceAll(text.Escape(name), "%", "%%") + " unrestricted:"
		s.note(free[name], heading, func(match.Verdict) bool { return true })
	}
}

// deletingActions names the tools whose enum still offers to delete, and shows the
// flag that would narrow one of them.
func (s *sheet) deletingActions(kept []match.Verdict) {
	deletes := regexp.MustCompile(`(^|[^A-Za-z])(?i:delete|remove|destroy|drop|erase|purge|wipe)($|[^a-zA-Z])|` +
		`^(delete|remove|destroy|drop|erase|purge|wipe)[A-Z]|[a-z](Delete|Remove|Destroy|Drop|Erase|Purge|Wipe)($|[^a-z])`)
	example := ""
	s.note(kept, "%s with an action such as delete or remove:", func(v match.Verdict) bool {
		if v.ReadOnly {
			return false
		}
		schema, offers := arguments.ReadSchema(v.Listed()), false
		for name, choices := range schema.Choices() {
			others := slices.DeleteFunc(slices.Clone(choices), deletes.MatchString)
			if len(others) == len(choices) {
				continue
			}
			offers = true
			if flag := narrowingFlag(v.Name, name, others, schema.Requires(name)); flag != "" && (example == "" || len(flag) < len(example)) {
				example = flag
			}
		}
		return offers
	})
	const lead = gap + "To narrow one:"
	switch {
	case example == "":
	case len(lead+" "+example) <= s.width:
		s.line(plain, lead+" "+example)
	default: // the flag stays whole, to be copied
		s.line(plain, lead)
		s.line(plain, gap+example)
	}
}

// narrowingFlag returns "" where a flag could not say it.
func narrowingFlag(tool, name string, values []string, required bool) string {
	plain := regexp.MustCompile(`^[\w./-]+$`)
	if len(values) == 0 || slices.ContainsFunc(append([]string{tool, name}, values...), func(word string) bool { return !plain.MatchString(word) }) {
		return ""
	}
	if !required {
		name += "?"
	}
	return "--allow-arg " + shellQuote(tool+":"+name+"="+strings.Join(values, ","))
}
