package cli

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
)

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// columns returns the width to lay a table out in.
func columns(out *os.File) int {
	if n, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && n > 0 {
		return n
	}
	if isTerminal(out) {
		if n := sttyColumns(out); n > 0 {
			return n
		}
	}
	return 80
}

// sttyColumns asks stty, since the system call cannot be made without unsafe.
func sttyColumns(terminal *os.File) int {
	output, theirs, err := os.Pipe()
	if err != nil {
		return 0
	}
	defer func() { _ = output.Close() }()
	cmd := exec.Command("stty", "size")
	cmd.Stdin, cmd.Stdout = terminal, theirs
	_, _ = proc.Start(cmd) // without it, the pipe is empty
	_ = theirs.Close()
	var rows, cols int
	_, _ = fmt.Fscan(io.LimitReader(output, 64), &rows, &cols)
	return cols
}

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

// painter colours text, if it is true.
type painter bool

func painterFor(out *os.File) painter {
	return painter(isTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (p painter) paint(s style, words string) string {
	if !p || s == plain || words == "" {
		return words
	}
	return "\x1b[" + string(s) + "m" + words + "\x1b[0m"
}
