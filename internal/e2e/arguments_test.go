package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

const (
	labelTool = `{"name":"label","inputSchema":{"properties":{"owner":{"type":"string"},"method":{"enum":["create","delete"]}},"required":["method"]}}`
	writeTool = `{"name":"write","inputSchema":{"properties":{"path":{"type":"string"}}}}`
	readTool  = `{"name":"read","inputSchema":{"properties":{"owner":{"type":"string"},"path":{"type":"string"}}},"annotations":{"readOnlyHint":true}}`

	toolsWithArguments = labelTool + "," + writeTool + "," + readTool + `,{"name":"move"}`
)

func callLabel(id int, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"label","arguments":%s}}`, id, arguments)
}

// refusal is the pattern of a tool result that refuses a call with these words in it.
func refusal(id int, words string) string {
	return result(id, `{"content":[{"type":"text","text":"…`+words+`…"}],"isError":true}`)
}

func TestTheAuditLogNamesRuleAndArgumentButNoValue(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio").serve(labelTool)
	path := t.TempDir() + "/audit.jsonl"
	c := proxy(t, s.with("--allow-arg", "owner=acme", "--audit-log", path)...).handshake()
	c.ask(callLabel(1, `{"owner":"private-value"}`), refusal(1, "owner…acme"))
	c.ask(callLabel(2, `{"owner":"acme","Owner":"private-value"}`), refusal(2, "Owner"))
	c.ask(callLabel(3, `{"owner":"acme"}`), ran(3, "label"))
	c.end(0)
	s.served("tools/call label", 1)
	sample := decisions(t, root+"/testdata/formats/audit-v1-problems.jsonl")
	like(t, decisions(t, path), sample+`{"event":"call","tool":"label","allowed":true…}`+"\n")
	mustNotShow(t, "private-value", readFile(t, path), c.stderr.String())
	mustNotShow(t, "acme", readFile(t, path))
}

func TestStoredAuditLinesWithArgumentsOpenWhole(t *testing.T) {
	t.Parallel()
	sample := func(name string) string { return readFile(t, root+"/testdata/formats/audit-v1-"+name+".jsonl") }
	for line := range strings.Lines(sample("arguments") + sample("problems") + sample("values")) {
		var entry audit.Entry
		must(t, json.Unmarshal([]byte(line), &entry))
		again, _ := json.Marshal(entry)
		like(t, string(again)+"\n", line)
	}
}

func TestARulesVariableIsNoSecret(t *testing.T) {
	t.Parallel()
	const owner = "a-name-as-long-as-a-token"
	flags := newServer(t, "http").serve(labelTool).with("--allow-arg", "owner=${ORG_KEY}")
	withOwner := func(name string, own ...string) []string {
		return append(append([]string{"ORG_KEY=" + owner, name}, own...), flags...)
	}
	run(t, withOwner("list", "--json")...).is(t, 0, `…"advertised"…`+owner+"…", "")
	c := start(t, command(withOwner("proxy")...)).handshake()
	c.ask(request(1, "tools/list"), result(1, `…"enum":["`+owner+`"]…`))
	c.ask(call(2, "label"), refusal(2, owner))
	c.end(0)
}

func TestPinsHoldTheServersOwnDefinition(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio").serve(labelTool)
	dir := t.TempDir()
	flags := s.with("--pins", dir+"/narrowed.json", "--allow-arg", "method=create")
	pin(t, flags...).is(t, 0, "Pinned 1 tool…", "")
	pin(t, s.with("--pins", dir+"/plain.json")...).is(t, 0, "Pinned 1 tool…", "")
	like(t, readFile(t, dir+"/narrowed.json"), readFile(t, dir+"/plain.json"))

	c := proxy(t, flags...).handshake()
	c.ask(callLabel(1, `{"method":"create"}`), ran(1, "label"))
	c.ask(callLabel(2, `{"method":"delete"}`), refusal(2, "method"))
	c.end(0)

	// The model would be shown the same tool, but the server's has changed.
	s.setTools(strings.Replace(labelTool, "delete", "purge", 1))
	pin(t, append([]string{"--check"}, flags...)...).is(t, 3, "…purge…", "…differ…")
}

func TestMistakesInArgumentRulesExit(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(toolsWithArguments)
	describesNothing := writeFile(t, t.TempDir()+"/filter.json", `{"filter":{"descriptions":{"writ":"Writes."}}}`)
	for _, test := range []struct {
		flags  []string
		code   int
		stderr string
	}{
		{[]string{"--allow-arg", "owner="}, 2, "…--allow-arg takes…"},
		{[]string{"--allow-arg", "owner=${NO_SUCH_VARIABLE}"}, 2, "…NO_SUCH_VARIABLE…"},
		{[]string{"--arg-under", "path=docs/.."}, 2, "…docs/..…"},
		{[]string{"--allow-arg", "lable:owner=acme"}, 3, "…lable…label…"},
		{[]string{"--allow-arg", "label,writ:owner=acme"}, 3, "…writ…write…"},
		{[]string{"--allow-arg", "ownr?=acme"}, 3, "…ownr…owner…"},
		{[]string{"--forbid-arg", "pth"}, 3, "…pth…path…"},
		{[]string{"--forbid-arg", "label:path"}, 3, "…path…"},
		{[]string{"--allow-arg", "method=create,craete"}, 0, "…warning…craete…"},
		{[]string{"--allow-arg", "method=create,craete", "--strict"}, 3, "…craete…"},
		{[]string{"--read-only-except", "writ"}, 0, "…warning…writ…"},
		{[]string{"--read-only-except", "writ", "--strict"}, 3, "…writ…"},
		{[]string{"--config", describesNothing}, 0, "…warning…writ…"},
		{[]string{"--config", describesNothing, "--strict"}, 3, "…writ…"},
	} {
		flags := s.with(test.flags...)
		list(t, flags...).is(t, test.code, "…", test.stderr)
		if test.code == 0 {
			continue
		}
		check(t, flags, "--tool", "read").is(t, test.code, "…", "…")
		c := proxy(t, flags...)
		c.ask(call(1, "read"), `{"jsonrpc":"2.0","id":1,"error":…`)
		if test.code == 3 {
			c.end(0) // it stays up, so that the client can show the error
		} else {
			c.end(test.code)
		}
	}
	s.served("tools/call read", 0)
}

func TestReadOnlyExceptExemptsFromThatStepAlone(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(toolsWithArguments)
	list(t, s.with("--names-only", "--read-only-except", "wr*,move", "--exclude", "move")...).is(t, 0, "write\nread\n", "")
}

func TestListJSONHasBothDefinitions(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(toolsWithArguments)
	path := writeFile(t, t.TempDir()+"/filter.json", `{"filter":{"descriptions":{"move":"Moves."}}}`)
	got := list(t, s.with("--json", "--config", path, "--allow-arg", "label:method=create")...)
	got.is(t, 0, "…", "")
	var report struct {
		Tools []struct{ Tool, Advertised json.RawMessage }
	}
	must(t, json.Unmarshal([]byte(got.stdout), &report))
	var own, advertised []string
	for _, tool := range report.Tools {
		own = append(own, withoutSpace(string(tool.Tool)))
		advertised = append(advertised, withoutSpace(string(tool.Advertised)))
	}
	like(t, strings.Join(own, ","), toolsWithArguments)
	like(t, strings.Join(advertised, "|"), strings.Replace(labelTool, `,"delete"`, "", 1)+`|||{"name":"move","description":"Moves."}`)
}

func withoutSpace(words string) string { return strings.Join(strings.Fields(words), "") }

func TestListPointsOutWhatTheRulesMiss(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(toolsWithArguments)
	list(t, s.with("--allow-arg", "label:owner=acme", "--arg-under", "write:path=docs")...).is(t, 0,
		"…near a limited one:\n  owner: read\n  path: read\n…not read-only…\n  move\n…delete…\n  label\n…--allow-arg…label:method=create…", "")

	bare := list(t, s.flags...)
	bare.is(t, 0, "…delete…\n  label\n…--allow-arg…label:method=create…", "")
	mustNotShow(t, "not read-only", bare.stdout)
	mustNotShow(t, "--allow-arg", list(t, s.with("--allow-arg", "label:method=create")...).stdout)
}

func pathArgument(path string) string { return fmt.Sprintf(`{"path":%s}`, jsonrpc.Quote(path)) }
