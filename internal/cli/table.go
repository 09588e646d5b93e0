package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// sheet is a report on its way to a terminal.
type sheet struct {
	strings.Builder
	painter
	width int
}

func (a *app) table(found *survey, shown []match.Verdict, rules match.Rules) string {
	s := &sheet{painter: painterFor(a.stdout), width: columns(a.stdout)}
	server := strings.TrimSpace(cmp.Or(found.server.Name, "unnamed server") + " " + found.server.Version)
	s.line(bold, text.Shorten(a.safe(server+" (MCP "+found.server.ProtocolVersion+")"), s.width))
	if len(shown) > 0 {
		s.line(plain, "")
		s.tools(shown, a.secrets.Redact)
	}
	s.counts(found.Counts)
	s.argumentCounts(found.Arguments)
	s.line(plain, "")
	total := summarize(found.Verdicts)
	s.line(bold, fmt.Sprintf("%d of %s kept, about %s of %s tokens (an estimate)",
		total.Kept, text.Plural(total.Total, "tool"), roughTokens(total.KeptTokens), roughTokens(total.Tokens)))
	s.notes(found.Verdicts, rules.Arguments)
	return s.String()
}

func (s *sheet) line(st style, words string) { s.WriteString(s.paint(st, words) + "\n") }

// cell pads words to width, and adds the gap. A column of no width is left out.
func (s *sheet) cell(st style, words string, width int) string {
	if width == 0 {
		return ""
	}
	return s.paint(st, words) + strings.Repeat(" ", max(0, width-text.Width(words))) + gap
}

// hanging prints words after lead, and continues them under their start.
func (s *sheet) hanging(st style, lead, words string) {
	for _, piece := range text.Wrap(words, max(s.width-len(lead), minDescription)) {
		s.line(st, lead+piece)
		lead = strings.Repeat(" ", len(lead))
	}
}

// tools prints a line for each tool. The name comes after the fixed columns, as
// in ls -l, so that a long one is never cut.
func (s *sheet) tools(shown []match.Verdict, redact func(string) string) {
	l := layOut(shown, s.width)
	describe := func(name, description string) string {
		if l.description == 0 || text.Width(name) > l.name {
			return ""
		}
		return text.Shorten(description, l.description)
	}
	s.line(dim, strings.TrimRight(s.cell(plain, "", len("keep"))+s.cell(plain, "RULE", l.rule)+s.cell(plain, "TOKENS", l.tokens)+
		"MARK"+gap+s.cell(plain, "TOOL", l.name)+describe("", "DESCRIPTION"), " "))

	for _, v := range shown {
		verdict, verdictStyle, rowStyle := "keep", green, plain
		if !v.Kept {
			verdict, verdictStyle, rowStyle = "hide", red, dim
		}
		mark, markStyle := "", rowStyle
		if v.Destructive {
			if mark = "!"; v.Kept {
				markStyle = yellow
			}
		}
		if v.ReadOnly {
			mark = "ro" + mark
		}
		if v.Restriction != nil {
			mark += "~"
		}
		name := text.Escape(v.Name)
		description, _ := v.Listed().Get("description").Text()
		s.line(plain, strings.TrimRight(s.cell(verdictStyle, verdict, len("keep"))+
			s.cell(rowStyle, text.Shorten(shortRule(v), l.rule), l.rule)+
			s.cell(rowStyle, fmt.Sprintf("%*d", l.tokens, toolTokens(v)), l.tokens)+
			s.cell(markStyle, mark, len("MARK"))+s.cell(rowStyle, name, l.name)+
			s.paint(dim, describe(name, text.Escape(text.OneLine(redact(description))))), " "))
	}
	s.line(dim, "MARK: ro is read-only and ! is destructive, by the server's own word.")
	if slices.ContainsFunc(shown, func(v match.Verdict) bool { return v.Restriction != nil }) {
		s.line(dim, "      ~ is narrowed by an argument rule.")
	}
	if l.description == 0 {
		s.line(dim, "Descriptions need a wider terminal, or --json.")
	}
}

// shortRule is the deciding rule without its kind, which the counts show.
func shortRule(v match.Verdict) string {
	kind, pattern, _ := strings.Cut(v.Rule, ":")
	switch {
	case v.Reason != "":
		return text.Escape(v.Reason)
	case kind == "readOnlyExcept":
		return "exempt"
	case v.Rule == "":
		return "-"
	case kind == "include" || kind == "exclude":
		return "by name"
	case strings.HasPrefix(kind, "include") || strings.HasPrefix(kind, "exclude"):
		return text.Escape(pattern)
	case v.Rule == "notIncluded":
		return "not included"
	case v.Rule == "readOnly" && !v.Kept:
		return "not read-only"
	case v.Rule == "readOnly":
		return "read-only"
	}
	return v.Rule
}

func (s *sheet) counts(counts []match.Count) {
	if len(counts) == 0 {
		return
	}
	s.line(plain, "")
	s.line(dim, "MATCHES"+gap+"RULE")
	for _, count := range counts {
		st := plain
		if count.Matches == 0 {
			st = yellow
		}
		s.hanging(st, fmt.Sprintf("%7d%s", count.Matches, gap), text.Escape(count.Rule))
	}
}

func (s *sheet) argumentCounts(counts []match.ArgumentCount) {
	if len(counts) == 0 {
		return
	}
	s.line(plain, "")
	s.line(dim, "NARROWS"+gap+"HIDES"+gap+"ARGUMENT RULE")
	for _, count := range counts {
		st := plain
		if count.Narrowed == 0 {
			st = yellow
		}
		s.hanging(st, fmt.Sprintf("%7d%s%5d%s", count.Narrowed, gap, count.Hidden, gap), text.Escape(count.Rule))
	}
}
