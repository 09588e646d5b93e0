package e2e

import (
	"strings"
	"testing"
)

const appsExtension = `"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}`

// showingApps is a server that has one more tool for a client that declares MCP Apps.
func showingApps(t *testing.T) *server {
	s := newServer(t, "stdio")
	return s.serveExcept("", func(got arrival) bool {
		switch {
		case got.Method != "initialize":
		case strings.Contains(got.frame, appsExtension):
			s.setTools(named("get_repo", "show_chart"))
		default:
			s.setTools(named("get_repo"))
		}
		return false
	})
}

func TestListAndCheckCanDeclareMCPApps(t *testing.T) {
	t.Parallel()
	s := showingApps(t)
	config := writeFile(t, t.TempDir()+"/config.json", `{"mcpApps":true}`)
	list(t, s.with("--names-only")...).is(t, 0, "get_repo\n", "")
	list(t, s.with("--names-only", "--mcp-apps")...).is(t, 0, "get_repo\nshow_chart\n", "")
	list(t, s.with("--names-only", "--config", config)...).is(t, 0, "get_repo\nshow_chart\n", "")
	flags := s.with("--exclude", "none", "--tool", "show_chart")
	check(t, flags).is(t, 3, "refused…", "…")
	check(t, flags, "--mcp-apps").is(t, 0, "allowed…", "…")
}

func TestPinsMadeWithMCPAppsKeepTheirTools(t *testing.T) {
	t.Parallel()
	flags := showingApps(t).with("--mcp-apps", "--pins", t.TempDir()+"/pins.json")
	pin(t, flags...).is(t, 0, "Pinned 2 tools in …\n", "")
	c := proxy(t, flags...)
	c.ask(strings.Replace(initialize, `"capabilities":{}`, `"capabilities":{`+appsExtension+`}`, 1), result(0, welcome))
	c.send(initialized)
	c.ask(request(1, "tools/list"), result(1, `{"tools":[`+named("get_repo", "show_chart")+`]}`))
	c.ask(call(2, "show_chart"), ran(2, "show_chart"))
	c.end(0)
}

func TestProxyDoesNotDeclareMCPAppsForItsClient(t *testing.T) {
	t.Parallel()
	c := proxy(t, showingApps(t).with("--mcp-apps")...).handshake()
	c.ask(request(1, "tools/list"), result(1, `{"tools":[`+named("get_repo")+`]}`))
	c.end(0)
}
