package cli

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
)

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// isNullDevice tells the null device from a terminal. Windows gives its devices
// no identity to compare.
func isNullDevice(f *os.File) bool {
	info, _ := f.Stat()
	null, _ := os.Stat(os.DevNull)
	return runtime.GOOS != "windows" && os.SameFile(info, null)
}

// hidesTyping reports whether echo is off, as it is while a passphrase is asked for.
func hidesTyping(terminal *os.File) bool {
	return slices.Contains(strings.Fields(stty(terminal, "-a")), "-echo")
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

func sttyColumns(terminal *os.File) int {
	var rows, cols int
	_, _ = fmt.Sscan(stty(terminal, "size"), &rows, &cols)
	return cols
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
