//go:build !minimal

package inspect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// notes point out, among the kept tools, what the rules are most likely to have missed.
func notes(s *sheet.Sheet, kept []row, rules []*arguments.Condition) {
	note(s, kept, "%s marked destructive:", func(v row) bool { return v.Destructive })
	if len(rules) > 0 {
		nearLimits(s, kept, rules)
		note(s, kept, "%s not read-only, with no limit but deny or forbid:", func(v row) bool {
			return !v.ReadOnly && !slices.ContainsFunc(v.Restriction.Conditions(), func(c *arguments.Condition) bool {
				return c.Kind != arguments.Forbid && c.Kind != arguments.Deny
			})
		})
	}
	deletingActions(s, kept)
}

// note names the tools that picks, under a heading that format makes of their count.
func note(s *sheet.Sheet, kept []row, format string, picks func(row) bool) {
	var names []string
	for _, v := range kept {
		if picks(v) {
			names = append(names, text.Escape(v.Name))
		}
	}
	if len(names) > 0 {
		s.Line(sheet.Yellow, fmt.Sprintf(format, text.Plural(len(names), "kept tool")))
		s.Flow(gap, gap, gap, names)
	}
}

// deletingActions names the tools whose enum still offers to delete, and shows the
// flag that would narrow one of them.
func deletingActions(s *sheet.Sheet, kept []row) {
	deletes := regexp.MustCompile(`(^|[^A-Za-z])(?i:delete|remove|destroy|drop|erase|purge|wipe)($|[^a-zA-Z])|` +
		`^(delete|remove|destroy|drop|erase|purge|wipe)[A-Z]|[a-z](Delete|Remove|Destroy|Drop|Erase|Purge|Wipe)($|[^a-z])`)
	example := ""
	note(s, kept, "%s with an action such as delete or remove:", func(v row) bool {
		if v.ReadOnly {
			return false
		}
		offers := false
		for _, a := range v.arguments() {
			choices := a.Choices()
			others := slices.DeleteFunc(slices.Clone(choices), deletes.MatchString)
			if len(others) == len(choices) {
				continue
			}
			offers = true
			flag := narrowingFlag(v.Name, a.Name, others, a.IsNeeded)
			if flag != "" && (example == "" || len(flag) < len(example)) {
				example = flag
			}
		}
		return offers
	})
	const lead = gap + "To narrow one:"
	switch {
	case example == "":
	case len(lead+" "+example) <= s.Width:
		s.Line(sheet.Plain, lead+" "+example)
	default: // the flag stays whole, to be copied
		s.Line(sheet.Plain, lead)
		s.Line(sheet.Plain, gap+example)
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
	return "--allow-arg " + sheet.ShellQuote(tool+":"+name+"="+strings.Join(values, ","))
}
