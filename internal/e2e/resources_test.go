package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func readResource(id int, uri string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"resources/read","params":{"uri":%q}}`, id, uri)
}

// passes fails unless a request reaches the server as it is, and its answer the client.
func (c *client) passes(s *server, frame string) {
	s.t.Helper()
	c.send(frame)
	got := s.next()
	if got.frame != frame {
		s.t.Errorf("the server got %s, want %s", got.frame, frame)
	}
	s.answer(got, "{}")
	c.expect(`{"jsonrpc":"2.0","id":` + string(got.ID) + `,"result":{}}`)
}

func TestAnArgumentRuleClosesResources(t *testing.T) {
	t.Parallel()
	for _, begin := range []func(*testing.T, ...string) *client{proxy, minimalProxy} {
		s, log := newServer(t, "stdio"), t.TempDir()+"/audit.jsonl"
		c := begin(t, s.with("--allow-arg=owner=acme", "--allow-resource=repo://acme", "--audit-log", log, "--audit-values")...)
		closed := readResource(1, "repo://other/a.md")
		c.ask(closed, failure(1, -32602, "--allow-resource"))
		c.ask("["+closed+"]", "["+failure(1, -32602, "--allow-resource")+"]")
		c.ask(strings.Replace(closed, "/read", `\/re\u0061d`, 1), failure(1, -32602, "--allow-resource"))
		want := strings.Repeat(`{"event":"read","allowed":false,"rule":"resources","value":"repo://other/a.md"}`+"\n", 3)
		for _, method := range []string{"Resources/Read", " resources/read", `resources/read\u0000`, "reſources/read"} {
			c.ask(strings.Replace(closed, "resources/read", method, 1), failure(1, -32601, "no method is spelled"))
			want += `{"event":"read","allowed":false,"rule":"error"}` + "\n"
		}
		for _, params := range []string{
			`{"uri":"ui://a","uri":"repo://other"}`, `{"uri":"ui://a","URI":"repo://other"}`, `{"uri":"ui://a","uri\u0000":"repo://other"}`,
			`{"Uri":"repo://other"}`, `{"uri":["ui://a"]}`, `["repo://other"]`, `{"name":"get"}`,
		} {
			c.ask(`{"jsonrpc":"2.0","id":1,"method":"resources/read","params":`+params+`}`, failure(1, -32602, "uri"))
			want += `{"event":"read","allowed":false,"rule":"error"}` + "\n"
		}
		c.send(strings.Replace(closed, `"id":1,`, "", 1))
		c.passes(s, readResource(2, "repo://acme/a.md"))
		c.passes(s, readResource(3, "ui://app/page"))
		c.passes(s, request(4, "resources/list"))
		c.passes(s, strings.Replace(closed, "/read", "/subscribe", 1))
		c.end(0)
		s.heardNoMore()
		like(t, decisions(t, log), want+`{"event":"read","allowed":false,"rule":"noId"}`+"\n"+
			strings.Repeat(`{"event":"read","allowed":true,"rule":"resources"}`+"\n", 2))
	}
}

func TestOpenResourcesPassByteForByte(t *testing.T) {
	t.Parallel()
	for _, rules := range [][]string{{"--exclude=drop", "--read-only"}, {"--allow-arg=owner=acme", "--allow-resource=*"}} {
		s, log := newServer(t, "stdio"), t.TempDir()+"/audit.jsonl"
		c := proxy(t, s.with(append(rules, "--audit-log", log)...)...)
		c.passes(s, `{"jsonrpc":"2.0", "id":1, "method":"resources\/read", "params":{"uri":"a://\u0062","uri":7}}`)
		c.passes(s, request(2, "Resources/Read"))
		const notification = `{"jsonrpc":"2.0","method":"resources/read"}`
		c.send(notification)
		like(t, s.next().frame, notification)
		c.end(0)
		like(t, readFile(t, log), "")
	}
}

func TestAListOfResourcesIsSavedShownAndEnforced(t *testing.T) {
	t.Parallel()
	const owner = "OWNER=acme"
	s, dir := newServer(t, "stdio").serve(named("get")), t.TempDir()
	config, log := dir+"/filter.json", dir+"/audit.jsonl"
	run(t, s.with(owner, "init", "--out", config, "--allow-resource", "repo://${OWNER}")...).is(t, 0, "…OWNER…", "…")
	like(t, readFile(t, config), `…"resources": […"repo://${OWNER}"…`)
	run(t, owner, "list", "--config", config, "--allow-resource=docs://").is(t, 0, "…Resources are closed…ui:// repo://acme docs://\n", "")
	run(t, owner, "list", "--config", config, "--json").is(t, 0, `…"openResources":…"ui://",…"repo://acme"…`, "")
	mustNotShow(t, "esources", run(t, owner, "list", "--config", config, "--allow-resource=*").stdout)
	run(t, owner, "check", "--config", config, "--allow-resource=").is(t, 2, "", "…resources…is empty…")

	c := start(t, command(owner, "proxy", "--config", config, "--audit-log", log)).handshake()
	c.ask(readResource(1, "repo://other"), failure(1, -32602, "--allow-resource"))
	c.ask(readResource(2, "repo://acme"), result(2, "{}"))
	c.end(0)
	s.served("resources/read", 1)
	mustNotShow(t, "repo://", readFile(t, log))
	run(t, owner, "init", "--config", config, "--out", config, "--force", "--freeze", "--used", log).is(t, 2, "", "…has no allowed call…")
}

func TestAnotherDefinitionIsRefusedWhereDefinitionsAreJudged(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio").serve(`{"name":"get","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{"force":{}}}}`)
	pins := t.TempDir() + "/pins.json"
	run(t, s.with("pin", "--pins", pins)...).is(t, 0, "…", "…")
	with := func(method, meta string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{"name":"get","_meta":` + meta + `}}`
	}
	for rule, isJudged := range map[string]bool{"--read-only": true, "--pins=" + pins: true, "--forbid-arg=force": true, "--include=get": false} {
		c := proxy(t, s.with(rule)...).handshake()
		for _, meta := range []string{
			`{"fastmcp":{"version":"1"}}`, `{"io.modelcontextprotocol/server-variant":"old"}`,
			`{"fastmcp":{"version":null,"version":"1"}}`, `{"fastmcp":{},"fastmcp":{"version":"1"}}`, `{"FastMCP":{"version":"1"}}`,
		} {
			if !isJudged {
				c.ask(with("tools/call", meta), ran(1, "get"))
				continue
			}
			c.ask(with("tools/call", meta), failure(1, -32602, "version or variant"))
			c.ask(with("tools/list", meta), failure(1, -32602, "version or variant"))
		}
		c.ask(with("tools/call", `{"progressToken":1,"version":"1","fastmcp":{"tags":[],"version":null}}`), ran(1, "get"))
		c.end(0)
	}
	s.served("tools/call get", 5+4)
}

func TestAMistypedExcludeRunsNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio").serve(named("get_repo", "delete_repo"))
	list(t, s.with("--exclude=delte_repo")...).is(t, 3, "…", `…one slip from "delete_repo"…mayMatchNothing…`)
	c := proxy(t, s.with("--exclude-glob=*delte*")...).handshake()
	c.ask(call(1, "delete_repo"), failure(1, -32603, "one slip"))
	s.served("tools/call delete_repo", 0)
}
