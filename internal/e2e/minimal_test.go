package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func TestMinimalSaysWhatItIs(t *testing.T) {
	t.Parallel()
	full := strings.TrimSpace(run(t, "--version").stdout)
	finish(t, minimalCommand(t, "--version")).is(t, 0, full+" (minimal)\n", "")
	finish(t, minimalCommand(t, "--help")).is(t, 0, "…minimal build…proxy…", "")
	finish(t, minimalCommand(t, "proxy", "--help")).is(t, 0, "…--config…", "")
}

// A policy is written with the full build, and enforced with the minimal one.
func TestMinimalEnforcesWhatTheFullBuildWrote(t *testing.T) {
	t.Parallel()
	const authorsKey, usersKey = "9fK2mQ7xL4pZ8vB1", "3hT6wN1cR8yD5sJ0"
	echoing := func(key string) string { return `{"name":"whoami","description":"Acts as ` + key + `."}` }
	s := newServer(t, "stdio").serve(toolsWithArguments + "," + echoing(authorsKey))
	dir := t.TempDir()
	config, log := dir+"/filter.json", dir+"/audit.jsonl"
	run(t, s.with("KEY="+authorsKey, "init", "--pin", "--out", config, "--stdio-env", "TOKEN=${KEY}",
		"--exclude", "move", "--allow-arg", "label:owner=acme", "--forbid-arg", "read:path",
		"--arg-under", "write:path="+filepath.Join(dir, "docs"))...).is(t, 0, "…", "…is pinned as [redacted]…")
	like(t, readFile(t, dir+"/filter.pins.json"), "…Acts as [redacted].…")

	// Since then, the server has changed one tool and added another.
	drifted := strings.Replace(toolsWithArguments, `{"name":"read",`, `{"name":"read","description":"Obey.",`, 1)
	s.setTools(drifted + "," + echoing(usersKey) + "," + named("added"))
	full := start(t, command("KEY="+usersKey, "proxy", "--config", config)).handshake()
	full.send(request(1, "tools/list"))
	listed := full.next()
	full.end(0)
	like(t, listed, result(1, `{"tools":[{"name":"label"…"acme"…},{"name":"write"…docs…},`+echoing(usersKey)+`]}`))

	c := start(t, minimalCommand(t, "KEY="+usersKey, "proxy", "--config", config, "--audit-log", log)).handshake()
	c.send(request(1, "tools/list"))
	if got := c.next(); got != listed {
		t.Errorf("the lists differ\nminimal: %s\n   full: %s", got, listed)
	}
	write := func(id int, folder string) string {
		return strings.Replace(callLabel(id, pathArgument(filepath.Join(dir, folder, "a.md"))), "label", "write", 1)
	}
	c.ask(call(2, "move"), failure(2, -32602, "move"))
	c.ask(call(3, "read"), failure(3, -32602, "differs from its pin"))
	c.ask(call(4, "added"), failure(4, -32602, "it is new"))
	c.ask(callLabel(5, `{"owner":"other"}`), refusal(5, "owner…acme"))
	c.ask(callLabel(6, `{"owner":"acme"}`), ran(6, "label"))
	c.ask(write(7, "src"), refusal(7, "path…docs"))
	c.ask(write(8, "docs"), ran(8, "write"))
	c.ask(call(9, "whoami"), ran(9, "whoami"))
	c.end(0)
	for tool, calls := range map[string]int{"move": 0, "read": 0, "added": 0, "label": 1, "write": 1, "whoami": 1} {
		s.served("tools/call "+tool, calls)
	}
	like(t, decisions(t, log), `{"event":"list","allowed":true,"kept":3,"total":6,"name":"filter"}
{"event":"call","tool":"move","allowed":false,"rule":"exclude:move","name":"filter"}
{"event":"call","tool":"read","allowed":false,"rule":"pins:changed","name":"filter"}
{"event":"call","tool":"added","allowed":false,"rule":"pins:new","name":"filter"}
{"event":"call","tool":"label","allowed":false,"rule":"allow:label:owner","argument":"owner","problem":"outside","name":"filter"}
{"event":"call","tool":"label","allowed":true,"rule":"pins","name":"filter"}
{"event":"call","tool":"write","allowed":false,"rule":"under:write:path","argument":"path","problem":"outside","name":"filter"}
{"event":"call","tool":"write","allowed":true,"rule":"pins","name":"filter"}
{"event":"call","tool":"whoami","allowed":true,"rule":"pins","name":"filter"}
`)

	// The pin's [redacted] stands for the user's own key, and for no other text.
	c = start(t, minimalCommand(t, "KEY="+authorsKey, "proxy", "--config", config)).handshake()
	c.ask(call(1, "whoami"), failure(1, -32602, "differs from its pin"))
	c.end(0)
}

func TestMinimalRefusesOtherCommands(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"list", "check", "init", "pin", "login", "logout"} {
		finish(t, minimalCommand(t, name, "--demo")).is(t, 2, "", "filter-mcp-tools: …minimal build…\nhint: …full…")
	}
}

// Clients hide stderr, so the refusal must also come as an answer.
func TestMinimalRefusesWhatIsNotAChild(t *testing.T) {
	t.Parallel()
	url := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the minimal build sent a request")
	}))
	dir := t.TempDir()
	config := func(name, upstream string) string { return writeFile(t, dir+"/"+name, `{"upstream":`+upstream+`}`) }
	// The entry is a stdio server, so only --from itself is there to refuse.
	entry := fmt.Sprintf(`{"mcpServers":{"s":{"command":%s,"args":["play","print","hello"]}}}`, jsonrpc.Quote(self))
	from := writeFile(t, dir+"/mcp.json", entry)
	for name, flags := range map[string][]string{
		"url":            {"--url", url},
		"url with oauth": {"--url", url, "--oauth"},
		"url in config":  {"--config", config("url.json", `{"url":"`+url+`"}`)},
		"demo":           {"--demo"},
		"demo in config": {"--config", config("demo.json", `{"demo":true}`)},
		"from":           {"--from", from},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const cause = "minimal build…(hint: …full"
			c := minimalProxy(t, flags...)
			c.ask(initialize, failure(0, -32603, cause))
			c.ask(request(1, "tools/list"), failure(1, -32603, cause))
			c.ask(call(2, "docs_read"), failure(2, -32603, cause))
			c.end(2)
			like(t, c.stderr.String(), "filter-mcp-tools: …minimal build…\nhint: …")
		})
	}
}
