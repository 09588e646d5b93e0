//go:build !minimal

package inspect

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// maxNarrowed is how many narrowed tools have their arguments shown without --args.
const maxNarrowed = 12

func table(a *app.App, found *app.Survey, all, shown []row, withArguments bool) string {
	s, total := sheet.For(os.Stdout), summarize(all)
	server := strings.TrimSpace(cmp.Or(found.Server.Name, "unnamed server") + " " + found.Server.Version)
	s.Line(sheet.Bold, text.Shorten(a.Safe(server+" (MCP "+found.Server.ProtocolVersion+")"), s.Width))
	isHidden := func(v row) bool { return !v.Kept }
	kept := slices.DeleteFunc(slices.Clone(shown), isHidden)
	if len(shown) > 0 && !withArguments {
		s.Line(sheet.Plain, "")
		printTools(s, shown, a.Secrets.Redact)
		kept = slices.DeleteFunc(kept, func(v row) bool { return v.Restriction.Conditions() == nil })
		if len(kept) > maxNarrowed {
			kept = nil
			s.Line(sheet.Dim, "To see what is limited in each of those, and what is free, pass --args.")
		}
	}
	printArguments(s, kept, a.Safe)
	printCounts(s, found)
	s.Line(sheet.Plain, "")
	s.Line(sheet.Bold, fmt.Sprintf("%d of %s kept, about %s of %s tokens (an estimate)",
		total.Kept, text.Plural(total.Total, "tool"), roughTokens(total.KeptTokens), roughTokens(total.Tokens)))
	if found.OpenResources != nil {
		s.Line(sheet.Plain, a.Safe("Resources are closed; --allow-resource opens more. Open: "+strings.Join(found.OpenResources, " ")))
	}
	notes(s, slices.DeleteFunc(all, isHidden), found.Conditions)
	return s.String()
}

// printTools prints a line for each tool. The name comes after the fixed columns, as
// in ls -l, so that a long one is never cut.
func printTools(s *sheet.Sheet, shown []row, redact func(string) string) {
	l := layOut(shown, s.Width)
	describe := func(name, description string) string {
		if l.description == 0 || text.Width(name) > l.name {
			return ""
		}
		return text.Shorten(description, l.description)
	}
	heading := s.Cell(sheet.Plain, "", len("keep")) + s.Cell(sheet.Plain, "RULE", l.rule) +
		s.Cell(sheet.Plain, "TOKENS", l.tokens) + "MARK" + gap + s.Cell(sheet.Plain, "TOOL", l.name)
	s.Line(sheet.Dim, strings.TrimRight(heading+describe("", "DESCRIPTION"), " "))

	for _, v := range shown {
		verdict, verdictStyle, rowStyle := "keep", sheet.Green, sheet.Plain
		if !v.Kept {
			verdict, verdictStyle, rowStyle = "hide", sheet.Red, sheet.Dim
		}
		mark, markStyle := "", rowStyle
		if v.Destructive {
			if mark = "!"; v.Kept {
				markStyle = sheet.Yellow
			}
		}
		if v.ReadOnly {
			mark = "ro" + mark
		}
		if v.Restriction.Conditions() != nil {
			mark += "~"
		}
		name := text.Escape(v.Name)
		description, _ := v.Listed().Get("description").Text()
		s.Line(sheet.Plain, strings.TrimRight(s.Cell(verdictStyle, verdict, len("keep"))+
			s.Cell(rowStyle, text.Shorten(shortRule(v), l.rule), l.rule)+
			s.Cell(rowStyle, fmt.Sprintf("%*d", l.tokens, v.tokens), l.tokens)+
			s.Cell(markStyle, mark, len("MARK"))+s.Cell(rowStyle, name, l.name)+
			s.Paint(sheet.Dim, describe(name, text.Escape(text.OneLine(redact(description))))), " "))
	}
	s.Line(sheet.Dim, "MARK: ro is read-only and ! is destructive, by the server's own word.")
	if slices.ContainsFunc(shown, func(v row) bool { return v.Restriction.Conditions() != nil }) {
		s.Line(sheet.Dim, "      ~ is narrowed by an argument rule.")
	}
	if l.description == 0 {
		s.Line(sheet.Dim, "Descriptions need a wider terminal, or --json.")
	}
}

var shortKinds = map[string]string{
	"include": "by name", "exclude": "by name", "notIncluded": "not included",
	"readOnly": "read-only", "readOnlyExcept": "exempt",
}

// shortRule is the deciding rule without its kind, which the counts show.
func shortRule(v row) string {
	kind, pattern, _ := strings.Cut(v.Rule, ":")
	switch {
	case v.Rule == "readOnly" && !v.Kept:
		return "not read-only"
	case strings.HasPrefix(kind, "include") || strings.HasPrefix(kind, "exclude"):
		return cmp.Or(shortKinds[kind], text.Escape(pattern))
	}
	return cmp.Or(text.Escape(v.Reason), shortKinds[kind], v.Rule, "-")
}

// printCounts prints what each rule did, in yellow if that is nothing.
func printCounts(s *sheet.Sheet, found *app.Survey) {
	line := func(index int, heading, figures, rule string, effect int) {
		if index == 0 {
			s.Line(sheet.Plain, "")
			s.Line(sheet.Dim, heading)
		}
		st := sheet.Plain
		if effect == 0 {
			st = sheet.Yellow
		}
		s.Hanging(st, figures+gap, text.Escape(rule))
	}
	for i, c := range found.Counts {
		line(i, "MATCHES"+gap+"RULE", fmt.Sprintf("%7d", c.Matches), c.Rule, c.Matches)
	}
	for i, c := range found.Arguments {
		figures := fmt.Sprintf("%7d%s%5d", c.Narrowed, gap, c.Hidden)
		c.Rule = strings.TrimSuffix(c.Rule+" "+brief("=", found.Conditions[i]), " =") // forbid has no values
		line(i, "NARROWS"+gap+"HIDES"+gap+"ARGUMENT RULE", figures, c.Rule, c.Narrowed)
	}
}

const (
	gap            = sheet.Gap
	minDescription = len("DESCRIPTION") // with less room, a description says nothing
)

// layout has the widths of the table's columns. One of width 0 is left out.
type layout struct {
	rule, tokens, name, description int
}

// layOut serves the names first, since they are never cut, then the rules, and
// gives the descriptions what is left.
func layOut(shown []row, width int) layout {
	l := layout{tokens: len("TOKENS"), name: len("TOOL")}
	for _, v := range shown {
		l.tokens = max(l.tokens, len(strconv.Itoa(v.tokens)))
		l.rule = max(l.rule, len("RULE"), text.Width(shortRule(v)))
	}
	room := width - len("keep"+gap) - l.tokens - len(gap+"MARK"+gap)
	if slices.ContainsFunc(shown, func(v row) bool { return v.Rule != "" }) {
		room -= len(gap)
	} else {
		l.rule = 0
	}
	leastRule := min(l.rule, len("RULE"))
	for _, v := range shown {
		// A name that no layout could hold runs over, and costs the others nothing.
		if needed := text.Width(text.Escape(v.Name)); needed <= room-leastRule {
			l.name = max(l.name, needed)
		}
	}
	room -= l.name
	modestRule := min(l.rule, max(len("not read-only"), width/5))
	if left := room - modestRule - len(gap); left >= minDescription {
		l.rule = modestRule
		l.description = left
	} else {
		l.rule = max(leastRule, min(l.rule, room))
	}
	return l
}
