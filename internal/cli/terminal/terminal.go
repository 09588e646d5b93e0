//go:build !minimal

// Package terminal asks about a person's terminal, and writes commands for the shell in it.
package terminal

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
)

// IsNullDevice tells the null device from a terminal. Windows gives its devices
// no identity to compare.
func IsNullDevice(f *os.File) bool {
	info, _ := f.Stat()
	null, _ := os.Stat(os.DevNull)
	return !isWindows && os.SameFile(info, null)
}

// HidesTyping reports whether echo is off, as it is while a passphrase is asked for.
func HidesTyping(terminal *os.File) bool {
	return slices.Contains(strings.Fields(Stty(terminal, "-a")), "-echo")
}

// Stty asks that program about a terminal, since the system calls cannot be made
// without unsafe. It returns "" on any failure.
func Stty(terminal *os.File, question string) string {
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
