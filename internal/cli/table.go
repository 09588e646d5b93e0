package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

const (
	gap            = "  "
	minDescription = len("DESCRIPTION") // with less room, a description says nothing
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
	s.line(bold, fmt.Sprintf("%d of %s kept, about %s of %s tokens (estimate: bytes / 4)",
		total.Kept, text.Plural(total.Total, "tool"), roughTokens(total.KeptBytes), roughTokens(total.Bytes)))
	s.notes(found.Verdicts, rules.Arguments)
	return s.String()
}

func (s *sheet) line(st style, words string) { s.WriteString(s.paint(st, words) + "\n") }

// cell pads words to width, and adds the gap.
func (s *sheet) cell(st style, words string, width int) string {
	return s.paint(st, words) + strings.Repeat(" ", max(0, width-text.Width(words))) + gap
}

// tools prints a line for each tool. The name comes after the fixed columns, as
// in ls -l, so that a long one is never cut and costs only its own description.
func (s *sheet) tools(shown []match.Verdict, redact func(string) string) {
	const fixed = len("keep" + gap + "TOKENS" + gap + "MARK" + gap + gap)
	var nameWidths []int
	ruleWidth := 0
	for _, v := range shown {
		nameWidths = append(nameWidths, text.Width(text.Escape(v.Name)))
		ruleWidth = max(ruleWidth, text.Width(shortRule(v)))
	}
	slices.Sort(nameWidths)
	longest := nameWidths[len(nameWidths)-1]
	ruleWidth = min(max(ruleWidth, len("RULE")), max(12, min(s.width/5, s.width-fixed-longest)))
	room := s.width - fixed - ruleWidth
	nameWidth := max(longest, len("TOOL"))
	if room-nameWidth-len(gap) < minDescription { // a few long names must not cost every row its description
		nameWidth = max(nameWidths[len(nameWidths)*3/4], len("TOOL"))
	}
	describe := func(name, description string) string {
		left := room - max(nameWidth, text.Width(name)) - len(gap)
		if left < minDescription {
			return ""
		}
		return text.Shorten(description, left)
	}
	s.line(dim, strings.TrimRight(s.cell(plain, "", len("keep"))+s.cell(plain, "RULE", ruleWidth)+"TOKENS"+gap+"MARK"+gap+
		s.cell(plain, "TOOL", nameWidth)+describe("", "DESCRIPTION"), " "))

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
		s.line(plain, strings.TrimRight(s.cell(verdictStyle, verdict, 0)+
			s.cell(rowStyle, text.Shorten(shortRule(v), ruleWidth), ruleWidth)+
			s.cell(rowStyle, fmt.Sprintf("%6d", tokens(len(v.Definition))), 0)+
			s.cell(markStyle, mark, len("MARK"))+s.cell(rowStyle, name, nameWidth)+
			s.paint(dim, describe(name, text.Escape(text.OneLine(redact(description))))), " "))
	}
	s.line(dim, "MARK: ro is read-only and ! is destructive, by the server's own word.")
	if slices.ContainsFunc(shown, func(v match.Verdict) bool { return v.Restriction != nil }) {
		s.line(dim, "      ~ is narrowed by an argument rule.")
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
		s.line(st, fmt.Sprintf("%7d%s%s", count.Matches, gap, text.Escape(count.Rule)))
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
		s.line(st, fmt.Sprintf("%7d%s%5d%s%s", count.Narrowed, gap, count.Hidden, gap, text.Escape(count.Rule)))
	}
}

func tokens(bytes int) int { return (bytes + 2) / 4 }

func roughTokens(bytes int) string {
	switch n := tokens(bytes); {
	case n < 1000:
		return strconv.Itoa(n)
	case n < 9950:
		return fmt.Sprintf("%.1fk", float64(n)/1000)
	default:
		return fmt.Sprintf("%.0fk", float64(n)/1000)
	}
}
