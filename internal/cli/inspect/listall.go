//go:build !minimal

package inspect

import (
	"cmp"
	"context"
	"fmt"
	"sort"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// serverRow is one server in the output of list for a project.
type serverRow struct {
	Name    string   `json:"name"`
	Summary *summary `json:"summary,omitempty"`
	Error   string   `json:"error,omitempty"`
}

func (r serverRow) tokens() int { return cmp.Or(r.Summary, new(summary)).KeptTokens }

func (l *listing) listAll(ctx context.Context) error {
	l.SideBySide(func(s *app.Server) error { return s.LookPinned(ctx) })
	const headings = "TOOLS KEPT  IN ALL  TOKENS KEPT  IN ALL"
	var rows []serverRow
	// A name gives way to the rest of the widest row.
	nameWidth, rest := len("SERVER"), len(gap+headings)
	for _, s := range l.Servers {
		if s.Config != nil && s.Unseen != nil {
			s.Log("it runs the relay, so the tools that it hides are not counted")
		}
		row := serverRow{Name: s.Entry.Name, Error: s.Why()}
		if s.Survey != nil {
			row.Summary = new(summary)
			for _, v := range priced(s.Verdicts) {
				row.Summary.count(v)
				l.total.count(v)
			}
			if s.Failure != nil {
				rest = len(gap + headings + "  refused")
			}
		}
		rows, nameWidth = append(rows, row), max(nameWidth, text.Width(row.Name))
	}
	if l.orders != nil {
		sort.SliceStable(rows, func(i, j int) bool { return rows[i].tokens() > rows[j].tokens() })
	}
	nameWidth = min(nameWidth, max(l.Width-rest, 20))
	name := func(said string) string {
		return l.Cell(plain, text.Shorten(text.Escape(said), nameWidth), nameWidth)
	}
	counts := func(of *summary) string {
		return fmt.Sprintf("%10d  %6d  %11s  %6s", of.Kept, of.Total, roughTokens(of.KeptTokens), roughTokens(of.Tokens))
	}
	l.Line(dim, "%s"+headings, name("SERVER"))
	for _, row := range rows {
		l.results = append(l.results, row)
		switch lead := name(row.Name); {
		case row.Summary == nil: // stderr has all of it
			l.Row(lead, l.Paint(red, text.Shorten("failed: "+text.Escape(row.Error), max(l.Width-text.Width(lead), 20))))
		case row.Error != "":
			l.Row(lead, counts(row.Summary), gap, l.Paint(red, "refused"))
		default:
			l.Row(lead, counts(row.Summary))
		}
	}
	l.Line(bold, "%s%s", name("TOTAL"), counts(&l.total))
	return cmp.Or(l.print(), l.Outcome())
}
