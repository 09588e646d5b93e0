//go:build !minimal

package inspect

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sort"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

type serverRow struct {
	Name    string   `json:"name"`
	Summary *summary `json:"summary,omitempty"`
	Error   string   `json:"error,omitempty"`
}

func listAll(ctx context.Context, a *app.App, flags *listFlags, shared *config.Config) error {
	p, err := app.OpenProject(a, shared, nil)
	if err != nil {
		return err
	}
	p.SideBySide(func(s *app.Server) error { return s.LookPinned(ctx) })
	rows := []serverRow{}
	for _, s := range p.Servers {
		if s.Config != nil && s.Config.Unseen != nil {
			s.Log("it runs the relay, so the tools that it hides are not counted")
		}
		row := serverRow{Name: s.Entry.Name, Error: s.Why()}
		if s.Found != nil {
			row.Summary = new(summarize(priced(s.Found.Verdicts)))
		}
		rows = append(rows, row)
	}
	if len(*flags.orders) > 0 {
		sort.SliceStable(rows, func(i, j int) bool { return rows[i].tokens() > rows[j].tokens() })
	}
	if flags.asJSON {
		return cmp.Or(a.PrintJSON(map[string][]serverRow{"servers": rows}), p.Outcome())
	}
	return cmp.Or(a.Print(serverTable(a, rows)), p.Outcome())
}

func (r serverRow) isRefused() bool { return r.Error != "" && r.Summary != nil }

func (r serverRow) tokens() int { return cmp.Or(r.Summary, new(summary)).KeptTokens }

func serverTable(a *app.App, rows []serverRow) string {
	s := sheet.For(os.Stdout)
	nameWidth := len("SERVER")
	for _, row := range rows {
		nameWidth = max(nameWidth, text.Width(text.Escape(row.Name)))
	}
	const figures = "%10s" + gap + "%6s" + gap + "%11s" + gap + "%6s"
	// A name gives way to the rest of the widest row.
	rest := len(gap + fmt.Sprintf(figures, "", "", "", ""))
	if slices.ContainsFunc(rows, serverRow.isRefused) {
		rest += len(gap + "refused")
	}
	nameWidth = min(nameWidth, max(s.Width-rest, 20))
	counts := func(of summary) string {
		return fmt.Sprintf(figures, fmt.Sprint(of.Kept), fmt.Sprint(of.Total), roughTokens(of.KeptTokens), roughTokens(of.Tokens))
	}
	headings := fmt.Sprintf(figures, "TOOLS KEPT", "IN ALL", "TOKENS KEPT", "IN ALL")
	s.Line(sheet.Dim, s.Cell(sheet.Plain, "SERVER", nameWidth)+headings)
	var total summary
	for _, row := range rows {
		line := s.Cell(sheet.Plain, text.Shorten(text.Escape(row.Name), nameWidth), nameWidth)
		if of := row.Summary; of != nil {
			line += counts(*of)
			total.Kept, total.Total = total.Kept+of.Kept, total.Total+of.Total
			total.KeptTokens, total.Tokens = total.KeptTokens+of.KeptTokens, total.Tokens+of.Tokens
		}
		if row.isRefused() {
			line += gap + s.Paint(sheet.Red, "refused")
		} else if row.Error != "" { // stderr has all of it
			line += s.Paint(sheet.Red, text.Shorten("failed: "+text.Escape(row.Error), max(s.Width-text.Width(line), 20)))
		}
		s.Line(sheet.Plain, line)
	}
	s.Line(sheet.Bold, s.Cell(sheet.Plain, "TOTAL", nameWidth)+counts(total))
	return s.String()
}
