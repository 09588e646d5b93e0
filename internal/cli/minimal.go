//go:build minimal

package cli

import "github.com/filter-mcp-tools/filter-mcp-tools/internal/text"

const edition = " (minimal)"

var commands = map[string]entry{"proxy": {proxy, mainHelp}}

func unknownCommand(name string) error {
	return text.Errorf("this is the minimal build, which has no command %q", name).
		WithHint("it has proxy alone; write and check the policy with the full build")
}

const mainHelp = `This is the minimal build of filter-mcp-tools. It serves one filtered stdio
server on stdin and stdout, and has no network code and no other command.

Usage: filter-mcp-tools proxy --config FILE
       filter-mcp-tools proxy [flags] -- SERVER ARGS...
` + rulesHelp + `
Server: --stdio-cwd, --stdio-env, --secret-env, --timeout, --max-message-bytes
and --verbose.
`
