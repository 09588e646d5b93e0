package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// callLine is a line of the audit log. With no name, it is as the first release wrote it.
func callLine(name, tool string, allowed bool) string {
	line := fmt.Sprintf(`{"time":"2026-12-25T21:06:20.129Z","event":"call","tool":%q,"allowed":%t,"server":"npx","pid":7`, tool, allowed)
	if name != "" {
		line += fmt.Sprintf(`,"name":%q`, name)
	}
	return line + "}\n"
}

func tighten(t *testing.T, log, out string, flags ...string) outcome {
	t.Helper()
	return run(t, append([]string{"init", "--freeze", "--used", log, "--out", out}, flags...)...)
}

func TestAuditLinesAreNamed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := dir + "/audit.jsonl"
	config := writeFile(t, dir+"/my.docs.json", `{"upstream":{"demo":true}}`)
	from := writeFile(t, dir+"/mcp.json", fmt.Sprintf(`{"mcpServers":{"wiki":{"command":%q,"args":["proxy","--demo"]}}}`, binary))
	list(t, "--audit-log", log, "--config", config).is(t, 0, "…", "")
	list(t, "--audit-log", log, "--config", config, "--from", from, "--server", "wiki").is(t, 0, "…", "")
	list(t, "--audit-log", log, "--demo").is(t, 0, "…", "")
	const listed = `{"event":"list","allowed":true,"kept":7,"total":7`
	like(t, decisions(t, log), listed+`,"name":"my.docs"}`+"\n"+listed+`,"name":"wiki"}`+"\n"+listed+"}\n")
}

func TestTighteningToWhatARelayLogged(t *testing.T) {
	t.Parallel()
	long, twin := strings.Repeat("l", 300), strings.Repeat("t", 300)
	s := newServer(t, "http").serve(named("used", "unused", "secret", long, twin+"1", twin+"2"))
	dir := t.TempDir()
	config, log := dir+"/work.json", dir+"/audit.jsonl"
	run(t, append([]string{"init", "--out", config}, s.with("--exclude", "secret", "--audit-log", log)...)...).is(t, 0, "…", "")
	c := proxy(t, "--config", config).handshake()
	for id, tool := range []string{"used", long, twin + "1"} {
		c.ask(call(id+1, tool), ran(id+1, tool))
	}
	c.ask(call(9, "secret"), failure(9, -32602, ""))
	c.end(0)
	tighten(t, log, dir+"/tight.json", "--config", config).is(t, 0, "…", "…cannot tell apart 2 tools…")
	sameTools(t, dir+"/tight.json", nil, "used", long)
}

func TestTighteningFromALogAsFound(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(named("first", "retried", "glued", "last", "refused", "theirs", "nameless", "hidden", "torn"))
	content := "\uFEFF" + callLine("work", "first", true) +
		callLine("work", "retried", true) + callLine("work", "retried", false) +
		callLine("work", "refused", false) + callLine("other", "theirs", true) + callLine("", "nameless", true) +
		callLine("work", "hidden", true) + "\n" + strings.Repeat("\x00", 3<<20) + "\n" +
		callLine("work", "torn", true)[:80] + "\n" + `{"time":"20` + callLine("work", "glued", true) +
		strings.TrimSpace(callLine("work", "last", true))
	dir := t.TempDir()
	log := writeFile(t, dir+"/audit.jsonl", strings.ReplaceAll(content, "\n", "\r\n"))
	tighten(t, log, dir+"/work.json", s.with("--exclude", "hidden")...).is(t, 0, "…", "…3 damaged lines…")
	sameTools(t, dir+"/work.json", nil, "first", "retried", "glued", "last")
}

func TestTighteningFromStoredLogs(t *testing.T) {
	t.Parallel()
	for sample, tool := range map[string]string{"audit-v1.jsonl": "docs_read", "audit-v1-named.jsonl": "issue_list"} {
		out := t.TempDir() + "/tracker.json"
		tighten(t, root+"/testdata/formats/"+sample, out, "--demo").is(t, 0, "…", "")
		sameTools(t, out, nil, tool)
	}
}

func TestTighteningLeavesRulesOnUnusedToolsWorking(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(`{"name":"a"},{"name":"b","inputSchema":{"type":"object","properties":{"owner":{"type":"string"}}}}`)
	dir := t.TempDir()
	log := writeFile(t, dir+"/audit.jsonl", callLine("", "a", true))
	tighten(t, log, dir+"/work.json", s.with("--strict", "--allow-arg", "b:owner=me")...).is(t, 0, "…", "")
	sameTools(t, dir+"/work.json", nil, "a")
}

func TestAnUnusableLogWritesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	out, log := dir+"/work.json", dir+"/audit.jsonl"
	tighten(t, log, out, "--demo").is(t, 2, "", "…the audit log cannot be read…\nhint: …")
	tighten(t, dir, out, "--demo").is(t, 2, "", "…the audit log cannot be read…")
	tighten(t, "", out, "--demo").is(t, 2, "", "…--used is empty…")
	for content, cause := range map[string]string{
		"":                                   "has no audit lines",
		"{}\nwords\n":                        "has no audit lines",
		callLine("work", "docs_read", false): "has no allowed call",
		callLine("other", "docs_read", true): `has no line under the name "work"…other`,
	} {
		tighten(t, writeFile(t, log, content), out, "--demo").is(t, 2, "", "…"+cause+"…")
	}
	writeFile(t, log, callLine("work", "docs_read", true))
	tighten(t, log, out, "--demo", "--exclude", "docs_read").is(t, 3, "", "…no kept tool has an allowed call…")
	tighten(t, log, log, "--demo", "--force").is(t, 2, "", "…--out names…")
	run(t, "init", "--demo", "--used", log, "--out", out).is(t, 2, "", "…--used needs --freeze…")
	if _, err := os.Stat(out); err == nil {
		t.Error("a refused init wrote a file")
	}
}

func TestTighteningNamesACalledToolThatIsNotKept(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryServing(t, "a", "get", "put", "other"))
	c.write("log", callLine("a", "get", true)+callLine("a", "put", true))
	c.run("init", "--from", ".mcp.json", "--server", "a", "--exclude", "put,other", "--freeze", "--used", "log", "--out", "a.json").
		is(t, 0, "…", "…warning: left out, though the log has calls, as the rules or pins now hide them: put\n")
}
