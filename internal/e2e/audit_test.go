package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
)

func wantMode(t *testing.T, path string, want os.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	if must(t, err); runtime.GOOS != "windows" && info.Mode().Perm() != want {
		t.Errorf("%s has the mode %o, want %o", path, info.Mode().Perm(), want)
	}
}

// decisions reads a log without the fields that vary.
func decisions(t *testing.T, path string) string {
	return regexp.MustCompile(`"time":"\d{4}-[\d-]+T[\d:.]+Z",|,"server":"[^"]+","pid":\d+`).ReplaceAllString(readFile(t, path), "")
}

func TestAuditLog(t *testing.T) {
	t.Parallel()
	s, dir := newServer(t, "stdio"), t.TempDir()+"/logs"
	path := dir + "/audit.jsonl"
	list(t, "--demo", "--audit-log", path).is(t, 2, "", "…the audit log cannot be written…")
	must(t, os.Mkdir(dir, 0o700))

	c := proxy(t, s.with("--include-glob", "*_repo", "--exclude-glob", "*delete*", "--audit-log", path)...)
	c.send(request(1, "tools/list"))
	s.answer(s.next(), `{"tools":[`+repoTools+`]}`)
	c.next()
	c.ask(call(2, "delete_repo"), failure(2, -32602, ""))
	c.ask(call(3, "two\nlines\u202e"), failure(3, -32602, ""))
	c.ask(request(4, "tools/call"), failure(4, -32602, ""))
	c.send(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"get_repo"}}`)
	c.send(`{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"get_repo","arguments":{"private":1}}}`)
	allowed := s.next()
	like(t, decisions(t, path), `{"event":"list","allowed":true,"kept":1,"total":2}
{"event":"call","tool":"delete_repo","allowed":false,"rule":"excludeGlob:*delete*"}
{"event":"call","tool":"two\nlines\u202e","allowed":false,"rule":"notIncluded"}
{"event":"call","allowed":false,"rule":"error"}
{"event":"call","tool":"get_repo","allowed":false,"rule":"noId"}
{"event":"call","tool":"get_repo","allowed":true,"rule":"includeGlob:*_repo"}
`)
	wantMode(t, path, 0o600)
	s.answer(allowed, "{}")
	c.expect(result(5, "{}"))

	must(t, os.RemoveAll(dir))
	c.ask(call(6, "get_repo"), failure(6, -32603, "the audit log cannot be written"))
	c.end(0)
	s.heardNoMore()
}

func TestRelaysShareAnAuditLog(t *testing.T) {
	t.Parallel()
	const relays, calls, torn = 5, 400, `{"time":"20`
	path := writeFile(t, t.TempDir()+"/audit.jsonl", torn)
	list(t, "--demo", "--audit-log", path).is(t, 0, "…", "")
	var clients []*client
	for range relays {
		clients = append(clients, proxy(t, "--demo", "--include", "docs_read", "--audit-log", path))
	}
	for id := range calls {
		for _, c := range clients {
			c.send(call(id, strings.Repeat("é", id)))
		}
	}
	for _, c := range clients {
		for range calls {
			c.next()
		}
		c.end(0)
	}
	lines := strings.Split(strings.TrimSuffix(readFile(t, path), "\n"), "\n")
	like(t, fmt.Sprint(lines[0], len(lines)), fmt.Sprint(torn, 2+relays*calls))
	for _, line := range lines[1:] {
		must(t, json.Unmarshal([]byte(line), new(audit.Entry)))
	}
}

func TestStoredFormatsStillOpen(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(root+"/testdata/formats")))
	pins, log := readFile(t, dir+"/pins-v1.json"), readFile(t, dir+"/audit-v1.jsonl")
	sameTools(t, dir+"/config-v1.json", []string{"RELAY=" + binary}, "docs_read", "issue_list")
	run(t, "RELAY="+binary, "pin", "--config", dir+"/config-v1.json").is(t, 0, "Pinned 2 tools…", "")
	like(t, readFile(t, dir+"/pins-v1.json"), pins)
	like(t, readFile(t, dir+"/audit-v1.jsonl"), log+`{"time":…"kept":2,"total":7,…`)
	for line := range strings.Lines(log + readFile(t, dir+"/audit-v1-named.jsonl")) {
		var entry audit.Entry
		must(t, json.Unmarshal([]byte(line), &entry))
		again, _ := json.Marshal(entry)
		like(t, string(again)+"\n", line)
	}
}

func TestTheAuditLogSaysWhyInBothBuilds(t *testing.T) {
	t.Parallel()
	const key = "9fK2mQ7xL4pZ8vB1"
	long := strings.Repeat("x", 250)
	for _, begin := range []func(*testing.T, ...string) *exec.Cmd{
		minimalCommand, func(_ *testing.T, args ...string) *exec.Cmd { return command(args...) },
	} {
		log, want := t.TempDir()+"/audit.jsonl", ""
		c := start(t, begin(t, newServer(t, "stdio").serve(pushTool).with("KEY="+key, "proxy", "--stdio-env=TOKEN=${KEY}",
			"--audit-log", log, "--audit-values", "--arg-under=branch=ai", "--deny-arg=files.path=.env", "--forbid-arg=owner",
		)...)).handshake()
		for _, test := range [][2]string{
			{`{"remoteBranch":"private"}`, `"missing"`},
			{`{"remoteBranch":"private", "branch" : "main"}`, `"outside","value":"main"`},
			{`{"branch":"ai/../main"}`, `"dotSegment","value":"ai/../main"`},
			{`{"branch":7}`, `"wrongType","value":"7"`},
			{`{"owner":""}`, `"forbidden","value":""`},
			{`{"files":[{"path":"a"},{"content":"private","path":".env"}]}`, `"denied","value":".env"`},
			{`{"branch":"` + long + key + `"}`, `"outside","value":"` + long + `[redac"`},
			{`{"branch":"` + long + `12345é"}`, `"outside","value":"` + long + `12345"`},
		} {
			c.ask(callWith(1, "push", test[0]), refusal(1, ""))
			want += `{"event":"call",…"problem":` + test[1] + "}\n"
		}
		c.end(0)
		like(t, decisions(t, log), want)
		mustNotShow(t, "private", readFile(t, log))
	}
}
