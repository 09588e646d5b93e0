package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

type serverRow struct {
	Name    string   `json:"name"`
	Summary *summary `json:"summary,omitempty"`
	Error   string   `json:"error,omitempty"`
}

func (a *app) listAll(ctx context.Context, flags *listFlags, set *flag.FlagSet, shared *config.Config, args []string) error {
	p, err := a.openProject(set, shared, args, new(listFlags).newSet, func(e *clientfile.Entry) string {
		if e.Disabled {
			return "it is disabled, and is not asked"
		}
		return ""
	})
	if err != nil {
		return err
	}
	p.sideBySide(func(s *server) error { return s.look(ctx, nil) })
	rows := []serverRow{}
	for _, s := range p.servers {
		if s.entry.RunsRelay() {
			s.log("it runs the relay, so the tools that it hides are not counted")
		}
		row := serverRow{Name: s.entry.Name}
		if s.found != nil {
			row.Summary = new(summarize(s.found.Verdicts))
		}
		if s.failure != nil {
			row.Error = s.secrets.Redact(s.failure.Error())
		}
		rows = append(rows, row)
	}
	if len(*flags.orders) > 0 {
		slices.SortStableFunc(rows, func(a, b serverRow) int { return cmp.Compare(b.tokens(), a.tokens()) })
	}
	if flags.asJSON {
		err = a.printJSON(struct {
			Servers []serverRow `json:"servers"`
		}{rows})
	} else {
		err = a.print(a.serverTable(rows))
	}
	return cmp.Or(err, a.outcome(p))
}

func (r serverRow) isRefused() bool { return r.Error != "" && r.Summary != nil }

func (r serverRow) tokens() int { return cmp.Or(r.Summary, new(summary)).KeptTokens }

func (a *app) serverTable(rows []serverRow) string {
	s := &sheet{painter: painterFor(a.stdout), width: columns(a.stdout)}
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
	nameWidth = min(nameWidth, max(s.width-rest, 20))
	counts := func(of summary) string {
		return fmt.Sprintf(figures, fmt.Sprint(of.Kept), fmt.Sprint(of.Total), roughTokens(of.KeptTokens), roughTokens(of.Tokens))
	}
	s.line(dim, s.cell(plain, "SERVER", nameWidth)+fmt.Sprintf(figures, "TOOLS KEPT", "IN ALL", "TOKENS KEPT", "IN ALL"))
	var total summary
	for _, row := range rows {
		line := s.cell(plain, text.Shorten(text.Escape(row.Name), nameWidth), nameWidth)
		if of := row.Summary; of != nil {
			line += counts(*of)
			total.Kept, total.Total = total.Kept+of.Kept, total.Total+of.Total
			total.KeptTokens, total.Tokens = total.KeptTokens+of.KeptTokens, total.Tokens+of.Tokens
		}
		if row.isRefused() {
			line += gap + s.paint(red, "refused")
		} else if row.Error != "" { // stderr has all of it
			line += s.paint(red, text.Shorten("failed: "+text.Escape(row.Error), max(s.width-text.Width(line), 20)))
		}
		s.line(plain, line)
	}
	s.line(bold, s.cell(plain, "TOTAL", nameWidth)+counts(total))
	return s.String()
}
