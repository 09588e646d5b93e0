// Package demo is a small MCP server with nothing behind it, for trying rules.
package demo

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

const (
	stateless  = "2026-07-28"
	serverInfo = `{"name":"demo","version":"1.0.0"}`
)

var sessionVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations marks           `json:"annotations"`
}

type marks struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
}

func takes(argument, description string) json.RawMessage {
	return fmt.Appendf(nil, `{"type":"object","properties":{%q:{"type":"string","description":%q}}}`, argument, description)
}

var tools = []tool{
	{"docs_search", "Search the handbook.", takes("query", "Words to look for"), marks{ReadOnly: true}},
	{"docs_read", "Read one page.", takes("page", "The page's path"), marks{ReadOnly: true}},
	{"docs_publish", "Replace a live page.", takes("page", "The page's path"), marks{Destructive: true}},
	{"docs_delete", "Delete a page for good.", takes("page", "The page's path"), marks{Destructive: true}},
	{"issue_list", "List open issues.", takes("label", "Only issues with this label"), marks{ReadOnly: true}},
	{"issue_create", "Open a new issue.", takes("title", "One line that names the problem"), marks{}},
	{"user_remove", "Remove a team member.", takes("login", "The member's login"), marks{Destructive: true}},
}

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
	var result jsonrpc.Value
	switch m.Method {
	case "server/discover":
		result = fmt.Appendf(nil, `{"supportedVersions":[%q],"capabilities":{"tools":{}},"_meta":{"io.modelcontextprotocol/serverInfo":%s}}`, stateless, serverInfo)
	case "initialize":
		wanted, _ := m.Params.Get("protocolVersion").Text()
		version := sessionVersions[max(0, slices.Index(sessionVersions, wanted))]
		result = fmt.Appendf(nil, `{"protocolVersion":%q,"capabilities":{"tools":{}},"serverInfo":%s}`, version, serverInfo)
	case "ping":
		result = jsonrpc.Value("{}")
	case "tools/list":
		listed, _ := json.Marshal(tools) // they are fixed, and valid
		result = fmt.Appendf(nil, `{"tools":%s}`, listed)
	case "tools/call":
		name, _ := m.Params.Get("name").Text()
		if !slices.ContainsFunc(tools, func(t tool) bool { return t.Name == name }) {
			return jsonrpc.NewError(m.ID, jsonrpc.InvalidParams, "unknown tool "+name)
		}
		result = fmt.Appendf(nil, `{"content":[{"type":"text","text":"The demo server ran %s, which changes nothing."}]}`, name)
	default:
		return jsonrpc.NewError(m.ID, jsonrpc.MethodNotFound, "the demo server has no method "+m.Method)
	}
	if transport.Version(m.Params) != "" {
		result = result.Replace("resultType", jsonrpc.Quote("complete"))
		if m.Method == "server/discover" || m.Method == "tools/list" {
			result = result.Replace("ttlMs", jsonrpc.Value("3600000")).Replace("cacheScope", jsonrpc.Quote("public"))
		}
	}
	return jsonrpc.NewResult(m.ID, result)
}
