//go:build !minimal

package inspect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/terminal"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// notes point out, among the kept tools, what the rules are most likely to have missed.
func (l *listing) notes() {
	l.note("marked destructive", func(v row) bool { return v.Destructive })
	if len(l.Conditions) > 0 {
		l.nearLimits()
		l.note("not read-only, with no limit but deny or forbid", func(v row) bool {
			return !v.ReadOnly && !slices.ContainsFunc(v.limits, func(c *arguments.Condition) bool {
				return c.Kind != arguments.Forbid && c.Kind != arguments.Deny
			})
		})
	}
	l.deletingActions()
}

// note names the tools that picks, under a heading that says how many they are, and what.
func (l *listing) note(what string, picks func(row) bool) {
	var names []string
	for _, v := range l.kept {
		if picks(v) {
			names = append(names, v.Name)
		}
	}
	if names != nil {
		l.Line(yellow, "%s %s:", text.Plural(len(names), "kept tool"), what)
		l.Flow(gap, gap, gap, names)
	}
}

// deletingActions names the tools whose enum still offers to delete, and shows the
// flag that would narrow one of them.
func (l *listing) deletingActions() {
	deletes := regexp.MustCompile(`(^|[^A-Za-z])(?i:delete|remove|destroy|drop|erase|purge|wipe)($|[^a-zA-Z])|` +
		`^(delete|remove|destroy|drop|erase|purge|wipe)[A-Z]|[a-z](Delete|Remove|Destroy|Drop|Erase|Purge|Wipe)($|[^a-z])`)
	example := ""
	l.note("with an action such as delete or remove", func(v row) (offers bool) {
		if v.ReadOnly {
			return false
		}
		for _, a := range v.arguments() {
			if choices := a.Choices(); slices.ContainsFunc(choices, deletes.MatchString) {
				offers = true
				flag := narrowingFlag(v.Name, a, slices.DeleteFunc(slices.Clone(choices), deletes.MatchString))
				if isShorter := flag != "" && len(flag) < len(example); isShorter || example == "" {
					example = flag
				}
			}
		}
		return offers
	})
	if example != "" {
		l.Flow("  To narrow one: ", gap, "", []string{example})
	}
}

// narrowingFlag returns "" where a flag could not say it.
func narrowingFlag(tool string, a arguments.Argument, values []string) string {
	isPlain := regexp.MustCompile(`^[\w./-]+$`).MatchString
	if len(values) == 0 || slices.ContainsFunc(append(values, tool, a.Name), func(word string) bool { return !isPlain(word) }) {
		return ""
	}
	if !a.IsNeeded {
		a.Name += "?"
	}
	return "--allow-arg " + terminal.ShellQuote(tool+":"+a.Name+"="+strings.Join(values, ","))
}
