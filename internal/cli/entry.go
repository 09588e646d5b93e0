package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// codexAdvice is needed because `codex mcp get` does not print those settings.
const codexAdvice = "From a table that it replaces, keep the lines for required and the approval modes.\n"

// words returns the command line that runs one of the relay's commands on the config.
func (p *plan) words(command string) []string {
	return append([]string{p.start.Command, command}, p.start.Args[1:]...)
}

// nextSteps are what must be done before a client can use the server.
func (p *plan) nextSteps() (steps string) {
	c := p.config
	if o := c.Upstream.OAuth; o != nil && !o.UsesClientCredentials() {
		steps += fmt.Sprintf("\nIf you have not signed in yet:\n\n%s\n", commandLine(p.words("login"), runtime.GOOS))
	}
	if c.Pins != "" && !exists(c.Pins) {
		steps += fmt.Sprintf("\nFirst pin its tools:\n\n%s\n", commandLine(p.words("pin"), runtime.GOOS))
	} else if c.Pins != "" && p.pins == nil && p.flags.used != "" {
		steps += fmt.Sprintf("\nDrop the pins of the other tools:\n\n%s\n", commandLine(p.words("pin"), runtime.GOOS))
	}
	return steps
}

func (p *plan) instructions(entry jsonrpc.Value) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Wrote %s.\n", p.path)
	if p.pins != nil {
		fmt.Fprintf(&b, "Pinned its tools in %s.\n", text.Escape(p.config.Pins))
	}
	b.WriteString(p.nextSteps() + "\nFor Claude Code, run:\n\n")
	// In another scope, the new entry would stand beside the unfiltered one.
	scope := ""
	if p.entry != nil && p.entry.Scope != "" {
		scope = "--scope " + p.entry.Scope + " "
		fmt.Fprintf(&b, "claude mcp remove %s%s\n", scope, shellQuote(text.Escape(p.entry.Name)))
	}
	fmt.Fprintf(&b, "claude mcp add %s%s -- %s\n", scope, p.name, joinQuoted(p.words("proxy"), runtime.GOOS))

	fmt.Fprintf(&b, "\nFor Codex, add to ~/.codex/config.toml:\n\n%s", clientfile.CodexTable(p.name, p.start, p.entry))
	if p.entry != nil && p.entry.FromCodex {
		b.WriteString("\n" + codexAdvice)
	}
	fmt.Fprintf(&b, "\nFor .mcp.json, Claude Desktop or Cursor, in place of any unfiltered entry:\n\n"+
		"{\n  \"mcpServers\": {\n    %q: {\n%s\n    }\n  }\n}\n", p.name, memberLines(entry))
	return b.String()
}

// memberLines writes each member of an entry on one line.
func memberLines(entry jsonrpc.Value) string {
	var lines []string
	for key, value := range entry.Members() {
		if string(key) != `"args"` {
			value, _ = text.JSON(json.RawMessage(value), "") // a client's file may hold anything
		}
		safeKey, _ := text.JSON(json.RawMessage(key), "")
		lines = append(lines, fmt.Sprintf("      %s: %s", bytes.TrimSpace(safeKey), bytes.TrimSpace(value)))
	}
	return strings.Join(lines, ",\n")
}

// commandLine writes a command for a POSIX shell, or on Windows for PowerShell, which
// takes a quoted first word for text unless & comes before it.
func commandLine(words []string, system string) string {
	line := joinQuoted(words, system)
	if system == "windows" && strings.HasPrefix(line, "'") {
		return "& " + line
	}
	return line
}

func joinQuoted(words []string, system string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, quoteFor(word, system))
	}
	return strings.Join(quoted, " ")
}

func shellQuote(word string) string { return quoteFor(word, runtime.GOOS) }

func quoteFor(word, system string) string {
	switch {
	case regexp.MustCompile(`^[\w./:+=-]+$`).MatchString(word):
		return word
	case system == "windows":
		return "'" + regexp.MustCompile(`['‘’‚‛]`).ReplaceAllString(word, "$0$0") + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
