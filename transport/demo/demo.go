//go:build !minimal

// Package demo is a small MCP server with nothing behind it, for trying rules.
package demo

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

const (
	stateless  = "2026-07-28"
	serverInfo = `{"name":"demo","version":"1.0.0"}`
)

var sessionVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

const (
	reads    = `{"readOnlyHint":true,"destructiveHint":false}`
	adds     = `{"readOnlyHint":false,"destructiveHint":false}`
	destroys = `{"readOnlyHint":false,"destructiveHint":true}`
)

// tool defines a tool that takes one string.
func tool(name, description, argument, about, annotations string) string {
	return fmt.Sprintf(
		`{"name":%q,"description":%q,"inputSchema":{"type":"object","properties":{%q:{"type":"string","description":%q}}},"annotations":%s}`,
		name, description, argument, about, annotations)
}

var tools = strings.Join([]string{
	tool("docs_search", "Search the handbook.", "query", "Words to look for", reads),
	tool("docs_read", "Read one page.", "page", "The page's path", reads),
	tool("docs_publish", "Replace a live page.", "page", "The page's path", destroys),
	tool("docs_delete", "Delete a page for good.", "page", "The page's path", destroys),
	tool("issue_list", "List open issues.", "label", "Only issues with this label", reads),
	tool("issue_create", "Open a new issue.", "title", "One line that names the problem", adds),
	tool("user_remove", "Remove a team member.", "login", "The member's login", destroys),
}, ",")

// Serve answers requests until in ends.
func Serve(in io.Reader, out io.Writer) {
	frames, replies := jsonrpc.NewReader(in, transport.DefaultMaxMessageBytes), jsonrpc.NewWriter(out)
	for {
		frame, err := frames.Next()
		if err != nil {
			return
		}
		if m, err := jsonrpc.Parse(frame); err == nil && m.IsRequest() && replies.Send(answer(m).Raw) != nil {
			return
		}
	}
}

func answer(m jsonrpc.Message) jsonrpc.Message {
	result := jsonrpc.Value("{}")
	switch m.Method {
	case "server/discover":
		result = fmt.Appendf(nil, `{"supportedVersions":[%q],"capabilities":{"tools":{}},"_meta":{"io.modelcontextprotocol/serverInfo":%s}}`, stateless, serverInfo)
	case "initialize":
		wanted, _ := m.Params.Get("protocolVersion").Text()
		version := sessionVersions[max(0, slices.Index(sessionVersions, wanted))]
		result = fmt.Appendf(nil, `{"protocolVersion":%q,"capabilities":{"tools":{}},"serverInfo":%s}`, version, serverInfo)
	case "ping":
	case "tools/list":
		result = fmt.Appendf(nil, `{"tools":[%s]}`, tools)
	case "tools/call":
		name, _ := m.Params.Get("name").Text()
		if !strings.Contains(tools, fmt.Sprintf(`{"name":%q,`, name)) {
			return jsonrpc.NewError(m.ID, jsonrpc.InvalidParams, "unknown tool "+name)
		}
		result = fmt.Appendf(nil, `{"content":[{"type":"text","text":"The demo server ran %s, which changes nothing."}]}`, name)
	default:
		return jsonrpc.NewError(m.ID, jsonrpc.MethodNotFound, "the demo server has no method "+m.Method)
	}
	if mcp.Version(m.Params) != "" {
		result = result.Replace("resultType", jsonrpc.Quote("complete"))
		if m.Method == "server/discover" || m.Method == "tools/list" {
			result = result.Replace("ttlMs", jsonrpc.Value("3600000")).Replace("cacheScope", jsonrpc.Quote("public"))
		}
	}
	return jsonrpc.NewResult(m.ID, result)
}
