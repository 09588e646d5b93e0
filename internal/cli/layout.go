package cli

import (
	"slices"
	"strconv"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

const (
	gap            = "  "
	minDescription = len("DESCRIPTION") // with less room, a description says nothing
)

// layout has the widths of the table's columns. One of width 0 is left out.
type layout struct {
	rule, tokens, name, description int
}

// layOut serves the names first, since they are never cut, then the rules, and
// gives the descriptions what is left.
func layOut(shown []match.Verdict, width int) layout {
	l := layout{tokens: len("TOKENS"), name: len("TOOL")}
	for _, v := range shown {
		l.tokens = max(l.tokens, len(strconv.Itoa(toolTokens(v))))
		l.rule = max(l.rule, len("RULE"), text.Width(shortRule(v)))
	}
	room := width - len("keep"+gap) - l.tokens - len(gap+"MARK"+gap)
	if slices.ContainsFunc(shown, func(v match.Verdict) bool { return v.Rule != "" }) {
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
