//go:build !minimal

package inspect

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// maxNarrowed is how many narrowed tools have their arguments shown without --args.
const maxNarrowed = 12

func (l *listing) table() {
	server := strings.TrimSpace(cmp.Or(l.Name, "unnamed server") + " " + l.Version)
	l.Line(bold, "%s", text.Shorten(l.Safe(fmt.Sprintf("%s (MCP %s)", server, l.ProtocolVersion)), l.Width))
	var detailed []row
	for _, v := range l.shown {
		if isAskedFor := v.Kept && l.args; isAskedFor || v.limits != nil {
			detailed = append(detailed, v)
		}
	}
	if l.shown != nil && !l.args {
		l.printTools(len(detailed))
		if len(detailed) > maxNarrowed {
			detailed = nil
			l.Line(dim, "To see what is limited in each of those, and what is free, pass --args.")
		}
	}
	l.printArguments(detailed)
	l.printCounts()
	l.Row()
	l.Line(bold, "%d of %s kept, about %s of %s tokens (an estimate)",
		l.total.Kept, text.Plural(l.total.Total, "tool"), roughTokens(l.total.KeptTokens), roughTokens(l.total.Tokens))
	if l.OpenResources != nil {
		l.Add("Resources are closed; --allow-resource opens more. Open: %s", l.Safe(strings.Join(l.OpenResources, " ")))
	}
	l.notes()
}

// printTools prints a line for each tool. The name comes after the fixed columns, as
// in ls -l, so that a long one is never cut.
func (l *listing) printTools(narrowed int) {
	width := layOut(l.shown, l.Width)
	describe := func(name, description string) string {
		if width.description == 0 || text.Width(name) > width.name {
			return ""
		}
		return text.Shorten(text.Escape(description), width.description)
	}
	l.Row()
	l.Line(dim, "%s", strings.TrimRight(fmt.Sprintf("      %s%-*s  MARK  %-*s  %s",
		l.Cell(plain, "RULE", width.rule), width.tokens, "TOKENS", width.name, "TOOL", describe("", "DESCRIPTION")), " "))
	for _, v := range l.shown {
		verdict, verdictStyle, rowStyle := "keep", green, plain
		if !v.Kept {
			verdict, verdictStyle, rowStyle = "hide", red, dim
		}
		mark, markStyle := "", rowStyle
		if v.ReadOnly {
			mark = "ro"
		}
		if v.Destructive {
			mark, markStyle = mark+"!", cmp.Or(rowStyle, yellow)
		}
		if v.limits != nil {
			mark += "~"
		}
		description, _ := v.Listed().Get("description").Text()
		l.Row(l.Paint(verdictStyle, verdict), gap,
			l.Cell(rowStyle, text.Shorten(shortRule(v), width.rule), width.rule),
			l.Paint(rowStyle, fmt.Sprintf("%*d", width.tokens, v.tokens)), gap,
			l.Cell(markStyle, mark, len("MARK")),
			l.Cell(rowStyle, v.Name, width.name),
			l.Paint(dim, describe(v.Name, text.OneLine(l.Secrets.Redact(description)))))
	}
	l.Line(dim, "MARK: ro is read-only and ! is destructive, by the server's own word.")
	if narrowed > 0 {
		l.Line(dim, "      ~ is narrowed by an argument rule.")
	}
	if width.description == 0 {
		l.Line(dim, "Descriptions need a wider terminal, or --json.")
	}
}

var shortKinds = map[string]string{
	"include": "by name", "exclude": "by name", "notIncluded": "not included",
	"readOnly": "read-only", "readOnlyExcept": "exempt",
}

// shortRule is the deciding rule without its kind, which the counts show.
func shortRule(v row) string {
	kind, pattern, _ := strings.Cut(v.Rule, ":")
	if v.Rule == "readOnly" && !v.Kept {
		return "not read-only"
	}
	if strings.HasPrefix(kind, "include") || strings.HasPrefix(kind, "exclude") {
		return cmp.Or(shortKinds[kind], text.Escape(pattern))
	}
	return cmp.Or(text.Escape(v.Reason), shortKinds[kind], v.Rule, "-")
}

// printCounts prints what each rule did, in yellow if that is nothing.
func (l *listing) printCounts() {
	line := func(index int, heading, figures, rule string, effect int) {
		if index == 0 {
			l.Row()
			l.Line(dim, "%s", heading)
		}
		st := plain
		if effect == 0 {
			st = yellow
		}
		for _, piece := range text.Wrap(text.Escape(rule), max(l.Width-len(figures), 10)) {
			l.Line(st, "%s%s", figures, piece)
			figures = strings.Repeat(" ", len(figures))
		}
	}
	for i, c := range l.Counts {
		line(i, "MATCHES  RULE", fmt.Sprintf("%7d  ", c.Matches), c.Rule, c.Matches)
	}
	for i, c := range l.Arguments {
		rule := strings.TrimSuffix(c.Rule+" "+brief("=", l.Conditions[i]), " =") // forbid has no values
		line(i, "NARROWS  HIDES  ARGUMENT RULE", fmt.Sprintf("%7d  %5d  ", c.Narrowed, c.Hidden), rule, c.Narrowed)
	}
}

const minDescription = len("DESCRIPTION") // with less room, a description says nothing

// layout has the widths of the table's columns. One of width 0 is left out.
type layout struct {
	rule, tokens, name, description int
}

// layOut serves the names first, since they are never cut, then the rules, and
// gives the descriptions what is left.
func layOut(shown []row, width int) layout {
	l, hasRules := layout{len("RULE"), len("TOKENS"), len("TOOL"), 0}, false
	for _, v := range shown {
		l.tokens = max(l.tokens, len(strconv.Itoa(v.tokens)))
		l.rule = max(l.rule, text.Width(shortRule(v)))
		hasRules = hasRules || v.Rule != ""
	}
	room := width - len("keep    MARK  ") - l.tokens
	if hasRules {
		room -= len(gap)
	} else {
		l.rule = 0
	}
	leastRule := min(l.rule, len("RULE"))
	for _, v := range shown {
		// A name that no layout could hold runs over, and costs the others nothing.
		if needed := text.Width(v.Name); needed <= room-leastRule {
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
