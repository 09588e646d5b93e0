package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// clientEntry is what a client needs to start the relay on a config file.
type clientEntry struct {
	config.References
	Name, Command, Config string
	Flags                 []string // the settings that have no key in the file
}

func newClientEntry(c *config.Config, path, name string) (e *clientEntry, err error) {
	if !regexp.MustCompile(`^\w[\w-]*$`).MatchString(name) {
		return nil, text.Errorf("--name %q is not a server's name", name).WithHint("clients take letters, digits, _ and -")
	}
	e = &clientEntry{Name: name}
	if e.Command, err = os.Executable(); err != nil {
		return nil, err
	}
	if e.Config, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if strings.ContainsFunc(e.Command+e.Config, func(r rune) bool { return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
		return nil, text.Errorf("a path with a control character, or that is not UTF-8, cannot be printed for pasting").
			WithHint("choose another path")
	}
	if c.Timeout != transport.DefaultTimeout {
		e.Flags = append(e.Flags, "--timeout", c.Timeout.String())
	}
	if c.MaxMessageBytes != transport.DefaultMaxMessageBytes {
		e.Flags = append(e.Flags, "--max-message-bytes", strconv.Itoa(c.MaxMessageBytes))
	}
	e.References, err = c.References()
	return e, err
}

func (e *clientEntry) args(command string) []string {
	return append([]string{command, "--config", e.Config}, e.Flags...)
}

func (e *clientEntry) commandLine(command string) string {
	line := shellQuote(e.Command)
	for _, arg := range e.args(command) {
		line += " " + shellQuote(arg)
	}
	return line
}

func (e *clientEntry) instructions(c *config.Config) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Wrote %s.\n", e.Config)
	if o := c.Upstream.OAuth; o != nil && !o.UsesClientCredentials() {
		fmt.Fprintf(&b, "\nIf you have not signed in yet:\n\n%s\n", e.commandLine("login"))
	}
	if _, err := os.Stat(c.Pins); c.Pins != "" && err != nil {
		fmt.Fprintf(&b, "\nFirst pin its tools:\n\n%s\n", e.commandLine("pin"))
	}
	fmt.Fprintf(&b, "\nFor Claude Code, run:\n\nclaude mcp add %s -- %s\n", e.Name, e.commandLine("proxy"))

	// JSON strings and lists of them are TOML too.
	command, args := jsonrpc.Quote(e.Command), stringList(e.args("proxy"))
	fmt.Fprintf(&b, "\nFor Codex, add to ~/.codex/config.toml:\n\n[mcp_servers.%s]\ncommand = %s\nargs = %s\n", e.Name, command, args)
	if e.Variables != nil {
		fmt.Fprintf(&b, "env_vars = %s\n", stringList(e.Variables))
	}
	fmt.Fprintf(&b, "\nFor .mcp.json, Claude Desktop or Cursor, in place of any unfiltered entry:\n\n"+
		"{\n  \"mcpServers\": {\n    %q: {\n      \"command\": %s,\n      \"args\": %s\n    }\n  }\n}\n", e.Name, command, args)
	return b.String()
}

func stringList(words []string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, string(jsonrpc.Quote(word)))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// shellQuote quotes for a POSIX shell, or on Windows for PowerShell.
func shellQuote(word string) string {
	switch {
	case regexp.MustCompile(`^[\w./:+=-]+$`).MatchString(word):
		return word
	case runtime.GOOS == "windows":
		return "'" + regexp.MustCompile(`['‘’‚‛]`).ReplaceAllString(word, "$0$0") + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
