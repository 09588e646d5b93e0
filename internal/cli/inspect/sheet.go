//go:build !minimal

package inspect

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/terminal"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// style is an ANSI colour or weight.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// sheet is a report on its way to a terminal. Its methods escape the words that they are given.
type sheet struct {
	strings.Builder
	Width     int
	hasColour bool
}

// gap stands between two columns.
const gap = "  "

// Fit gives the sheet the width and the colours of stdout.
func (s *sheet) Fit() {
	isTerminal := proc.IsTerminal(os.Stdout)
	s.hasColour = isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	s.Width, _ = strconv.Atoi(os.Getenv("COLUMNS"))
	if s.Width <= 0 && isTerminal {
		_, _ = fmt.Sscan(terminal.Stty(os.Stdout, "size"), new(int), &s.Width) // the rows come first
	}
	if s.Width <= 0 {
		s.Width = 80
	}
}

// Paint returns words in a style, if the sheet has colours.
func (s *sheet) Paint(st style, words string) string {
	words = text.Escape(words)
	if !s.hasColour || st == plain || words == "" {
		return words
	}
	return fmt.Sprintf("\x1b[%sm%s\x1b[0m", st, words)
}

// Cell pads words to width, and adds the gap. A column of no width is left out.
func (s *sheet) Cell(st style, words string, width int) string {
	if width == 0 {
		return ""
	}
	return s.Paint(st, words) + strings.Repeat(" ", max(0, width-text.Width(words))) + gap
}

// Row adds a line of what Paint and Cell have made.
func (s *sheet) Row(cells ...string) {
	s.WriteString(strings.TrimRight(strings.Join(cells, ""), " ") + "\n")
}

// Line adds a line in a style.
func (s *sheet) Line(st style, format string, args ...any) {
	s.WriteString(s.Paint(st, fmt.Sprintf(format, args...)) + "\n")
}

// Add adds a plain line.
func (s *sheet) Add(format string, args ...any) { s.Line(plain, format, args...) }

// Flow prints items after lead, with a separator between them, and never breaks one.
// Further lines start with indent.
func (s *sheet) Flow(lead, indent, separator string, items []string) {
	lead = text.Escape(lead)
	for i, item := range items {
		item = text.Escape(item)
		if i < len(items)-1 {
			item += separator
		}
		if text.Width(strings.TrimRight(lead+item, " ")) > s.Width && len(lead) > len(indent) {
			s.Row(lead)
			lead = indent
		}
		lead += item
	}
	s.Row(lead)
}
