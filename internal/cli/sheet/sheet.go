//go:build !minimal

// Package sheet lays out text for a person at a terminal.
package sheet

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// Sheet is a report on its way to a terminal. Its methods escape the words that they are given.
type Sheet struct {
	strings.Builder
	Width     int
	hasColour bool
}

// Gap stands between two columns.
const Gap = "  "

// Fit gives the sheet the width and the colours of stdout.
func (s *Sheet) Fit() {
	isTerminal := proc.IsTerminal(os.Stdout)
	s.hasColour = isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	s.Width, _ = strconv.Atoi(os.Getenv("COLUMNS"))
	if s.Width <= 0 && isTerminal {
		_, _ = fmt.Sscan(stty(os.Stdout, "size"), new(int), &s.Width) // the rows come first
	}
	if s.Width <= 0 {
		s.Width = 80
	}
}

// Paint returns words in a style, if the sheet has colours.
func (s *Sheet) Paint(st Style, words string) string {
	words = text.Escape(words)
	if !s.hasColour || st == Plain || words == "" {
		return words
	}
	return fmt.Sprintf("\x1b[%sm%s\x1b[0m", st, words)
}

// Cell pads words to width, and adds the gap. A column of no width is left out.
func (s *Sheet) Cell(st Style, words string, width int) string {
	if width == 0 {
		return ""
	}
	return s.Paint(st, words) + strings.Repeat(" ", max(0, width-text.Width(words))) + Gap
}

// Row adds a line of what Paint and Cell have made.
func (s *Sheet) Row(cells ...string) {
	s.WriteString(strings.TrimRight(strings.Join(cells, ""), " ") + "\n")
}

// Line adds a line in a style.
func (s *Sheet) Line(st Style, format string, args ...any) {
	s.WriteString(s.Paint(st, fmt.Sprintf(format, args...)) + "\n")
}

// Add adds a plain line.
func (s *Sheet) Add(format string, args ...any) { s.Line(Plain, format, args...) }

// Flow prints items after lead, with a separator between them, and never breaks one.
// Further lines start with indent.
func (s *Sheet) Flow(lead, indent, separator string, items []string) {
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

// IsNullDevice tells the null device from a terminal. Windows gives its devices
// no identity to compare.
func IsNullDevice(f *os.File) bool {
	info, _ := f.Stat()
	null, _ := os.Stat(os.DevNull)
	return !isWindows && os.SameFile(info, null)
}

// HidesTyping reports whether echo is off, as it is while a passphrase is asked for.
func HidesTyping(terminal *os.File) bool {
	return slices.Contains(strings.Fields(stty(terminal, "-a")), "-echo")
}

// stty asks that program about a terminal, since the system calls cannot be made
// without unsafe. It returns "" on any failure.
func stty(terminal *os.File, question string) string {
	output, theirs, err := os.Pipe()
	if err != nil {
		return ""
	}
	defer func() { _ = output.Close() }()
	cmd := exec.Command("stty", question)
	cmd.Stdin, cmd.Stdout = terminal, theirs
	_, _ = proc.Start(cmd) // without it, the pipe is empty
	_ = theirs.Close()
	answer, _ := io.ReadAll(io.LimitReader(output, 4096))
	return string(answer)
}

// Style is an ANSI colour or weight.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// isWindows is a variable so that tests can try both shells.
var isWindows = runtime.GOOS == "windows"

// CommandLine writes a command for a POSIX shell, or on Windows for PowerShell, which
// takes a quoted first word for text unless & comes before it.
func CommandLine(words []string) string {
	line := JoinQuoted(words)
	if isWindows && strings.IndexAny(line, "'(") == 0 {
		return "& " + line
	}
	return line
}

// JoinQuoted writes words for the shell.
func JoinQuoted(words []string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, ShellQuote(word))
	}
	return strings.Join(quoted, " ")
}

// ShellQuote writes one word for the shell.
func ShellQuote(word string) string {
	if regexp.MustCompile(`^[\w./:+=-]+$`).MatchString(word) {
		return word
	}
	if !isWindows {
		// Quotes part ##[, which text.Inert would otherwise respell.
		return "'" + strings.NewReplacer("'", `'\''`, "##[", "##''[").Replace(word) + "'"
	}
	quoted := "'" + regexp.MustCompile(`['‘’‚‛]`).ReplaceAllString(word, "$0$0") + "'"
	if strings.Contains(word, "##[") {
		return "(" + strings.ReplaceAll(quoted, "##[", "##'+'[") + ")"
	}
	return quoted
}

// NameList joins names for a message of one line.
func NameList(names []string) string { return text.Shorten(strings.Join(names, ", "), 200) }
