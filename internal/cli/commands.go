//go:build !minimal

package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/inspect"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/setup"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

const edition = ""

var commands = map[string]entry{
	"proxy":  {proxy, proxyHelp},
	"list":   {inspect.List, listHelp},
	"check":  {inspect.Check, checkHelp},
	"diff":   {inspect.Diff, diffHelp},
	"init":   {setup.Init, initHelp},
	"pin":    {inspect.Pin, pinHelp},
	"login":  {setup.Login, loginHelp},
	"logout": {setup.Logout, logoutHelp},
}

func unknownCommand(name string) error {
	hint := "see `filter-mcp-tools --help`"
	if nearest := text.Nearest(name, slices.Sorted(maps.Keys(commands))); nearest != "" {
		hint = fmt.Sprintf("the nearest is %s; %s", nearest, hint)
	}
	if strings.HasPrefix(name, "-") {
		hint = "the command comes first, as in `filter-mcp-tools list --demo`"
	}
	return text.Errorf("unknown command %q", name).WithHint(hint)
}

const mainHelp = `filter-mcp-tools sits between an MCP client and one MCP server. It hides or
narrows tools by rule, refuses calls outside them, and passes the rest as it is.

Usage: filter-mcp-tools COMMAND [flags] [-- SERVER ARGS...]

Commands:
  list     Show what the rules keep of a server's tools, and why
  check    Run a config's tests and check its pins, or judge one call
  diff     Say whether the policy allows anything that a git revision refused
  proxy    Serve the filtered server on stdin and stdout
  init     Put the relay in front of a project's servers, or save one config
  pin      Record the kept tools' definitions, or check them for drift
  login    Sign in to a server with OAuth
  logout   Forget that sign-in

Start with:
  filter-mcp-tools list --demo --include-glob 'docs_*' --exclude docs_delete
  filter-mcp-tools init

With no server named, init, list, check and pin start the servers of .mcp.json,
at the top of the git work tree. --server NAME picks one.
Each command has its own --help. --version prints the version.
Exit codes: 0 done, 1 the server failed, 2 bad flags, config or secret source,
3 the policy refused.
`

const listHelp = `Fetch a server's whole catalog, and show what the rules keep and why.

Usage: filter-mcp-tools list [flags] [-- SERVER ARGS...]

Examples:
  filter-mcp-tools list --demo --read-only
  filter-mcp-tools list --url https://example.com/mcp --exclude-glob '*delete*'
  filter-mcp-tools list --server files --args
  filter-mcp-tools list --names-only --tools 'read_*,list_*' -- node server.mjs

Output:
  --show all|kept|removed   Which tools (all; kept with --names-only)
  --sort tokens             The dearest first, not in the server's order
  --args                    Each kept tool's limited and free arguments
  --names-only              One name a line
  --json                    The whole report, with definitions
  --all                     A row for each enabled server of the --from file.
                            With no server named, that is :/.mcp.json
` + sharedHelp

const checkHelp = `Check a config: mistakes in its rules, drift from its pins, and its own tests.
With --tool, judge one call as proxy would. It exits 0 or 3, and calls no tool.

Usage: filter-mcp-tools check [flags] [-- SERVER ARGS...]

Examples:
  filter-mcp-tools check --strict
  filter-mcp-tools check --config gh.json --offline
  filter-mcp-tools check --demo --read-only --tool docs_delete
  filter-mcp-tools check --config gh.json --tool get_tag --args '{"owner":"a"}'

What to check:
  --all                     Every entry of the --from file, but --skip NAME,...
                            With no server named, that is :/.mcp.json
  --offline                 Take the tools from the pins, and start nothing
  --strict                  Also fail if no test guards a rule on an argument
  --tool NAME               One call to this tool instead
  --args JSON               Its arguments. Without them, only the name is judged
  --json                    Print the outcome as JSON
` + sharedHelp

const diffHelp = `Say whether the work tree's policy allows anything that a git revision's refused.
It takes the tools from the pins, starts no server, and needs no variable.

Usage: filter-mcp-tools diff [REV] [flags]

Examples:
  filter-mcp-tools diff
  filter-mcp-tools diff origin/main --server github

What to compare with REV, which is HEAD by default:
  --from FILE               A client's file (:/.mcp.json)
  --server NAME             One of its servers
  --config FILE             The entries that run it, or else this policy alone
  --json                    Print the outcome as JSON

Exit codes: 0 nothing new passes, 3 something may, 2 it could not compare.
`

const proxyHelp = `Serve the filtered server on stdin and stdout. This is what a client runs.

Usage: filter-mcp-tools proxy [flags] [-- SERVER ARGS...]

Examples:
  filter-mcp-tools proxy --config filter.json
  filter-mcp-tools proxy --read-only -- node server.mjs
` + sharedHelp

const initHelp = `Put the relay in front of each server of a client's file, which it edits in
place. For one server, save a config and print the lines for a client.

Usage: filter-mcp-tools init [flags]
       filter-mcp-tools init --out FILE [flags] [-- SERVER ARGS...]

Examples:
  filter-mcp-tools init
  filter-mcp-tools init --from .vscode/mcp.json --all --out .mcp --pin
  filter-mcp-tools init --out notes.json --read-only -- node server.mjs

With no server named, it means --from :/.mcp.json --all --out :/.mcp --pin
--portable.

Output:
  --out FILE                The config file to write; with --all, a folder
  --all                     Every server of the --from file, but --skip NAME,...
  --force                   Replace it; one with comments is kept as FILE.bak
  --name NAME               The server's name in the client (--server, or FILE)
  --freeze                  Ask the server, and allow exactly what is kept today
  --used LOG                With --freeze: only what this audit log shows called
  --pin                     Also pin the tools, in NAME.pins.json beside it
  --portable                Write what may be committed: the relay from the PATH
  --plain NAME,...          These variables or headers hold no secret
` + sharedHelp

const pinHelp = `Record the definitions of the tools that the rules keep. With the same --pins,
list and proxy then hide any tool that is new or has changed.

Usage: filter-mcp-tools pin [flags] [-- SERVER ARGS...]

Examples:
  filter-mcp-tools pin --demo --read-only --pins demo.pins.json
  filter-mcp-tools pin --check
  filter-mcp-tools pin --config filter.json --accept 'read_*,list_files'

Output:
  --all                     Every server of the --from file that runs the relay.
                            With no server named, that is :/.mcp.json
  --check                   Write nothing; print what differs, and exit 3 if any
  --json                    With --check: the names and fields, as JSON
  --accept GLOB,...         Pin these tools anew, and leave the rest (repeats)
` + sharedHelp

const loginHelp = `Sign in to a server with OAuth, in place of any earlier sign-in. With no browser
here, open the printed URL elsewhere, and paste the URL that it ends at.

Usage: filter-mcp-tools login [flags]

Examples:
  filter-mcp-tools login --url https://example.com/mcp
  filter-mcp-tools login --config filter.json
  filter-mcp-tools login --server tracker
` + serverHelp + oauthHelp

const logoutHelp = `Delete the stored sign-in for a server. It does not revoke the tokens.

Usage: filter-mcp-tools logout [flags]

Examples:
  filter-mcp-tools logout --url https://example.com/mcp
  filter-mcp-tools logout --server tracker
`

const sharedHelp = rulesHelp + serverHelp + oauthHelp

const oauthHelp = `
OAuth (each of these turns it on):
  --oauth                   Sign in when the server asks, and refresh silently
  --oauth-client-id ID      A registered client, or a metadata document's URL
  --oauth-client-secret-env VAR   The variable that holds its secret
  --oauth-scope SCOPES      Ask for these, not for what the server suggests
  --oauth-port N            Call back on http://127.0.0.1:N/callback
  --oauth-redirect-uri URL  Call back on this loopback URL instead
  --oauth-param NAME=VALUE  Send the issuer this too, such as audience; repeats
  --oauth-grant client-credentials   Use the client's own rights; no browser
`

const serverHelp = `
Server:
  --config FILE             Read settings from a file; flags override it.
                            If it names no server, the entry that runs it does.
                            In any path, :/ is the top of the git work tree
  --from FILE --server NAME Take the server from a client's own JSON file
  --from -                  Or from stdin: codex mcp get NAME --json
  --url URL                 A Streamable HTTP server
  --url-env VAR             The same from a variable; signs in when asked
  --secret-env NAME,...     Hide these variables' values in messages and pins
  --transport NAME          http, sse or stdio; only sse must be named
  --header-env Name=VAR     Send a header with a variable's value (repeats)
  --header 'Name: value'    Send a header; ${VAR} is filled in (repeats)
  --ca-file FILE            Also trust these PEM certificates
  -- SERVER ARGS...         Start a child process, without a shell
  --stdio-command CMD       The same, with --stdio-arg ARG (repeats)
  --stdio-cwd DIR           The child's folder
  --stdio-env K=V           Add to the child's environment (repeats)
  --demo                    A small built-in server
  --timeout TIME            For connecting and listing, never a call (30s)
  --max-message-bytes N     The largest message (67108864)
  --verbose                 Log each message's method, id and size to stderr
`
