package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestInitSavesEveryRuleWithItsMeaning(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(toolsWithArguments)
	dir := t.TempDir()
	out := dir + "/filter.json"
	path := writeFile(t, dir+"/.mcp/files.json", `{"filter":{"readOnlyExcept":["write"],"descriptions":{"write":"Writes a page."},`+
		`"arguments":[{"tools":["*"],"except":["label","read","move"],"under":{"path":["${configDir}/../docs"]}}]}}`)
	flags := s.with("--config", path, "--read-only-except", "label", "--allow-arg", "owner?=${ORG}", "--forbid-arg", "read:path")
	run(t, append([]string{"init", "--out", out}, flags...)...).is(t, 0, `…env_vars = ["ORG"]…`, "")

	before := run(t, append([]string{"ORG=acme", "list", "--json"}, flags...)...)
	before.is(t, 0, `…"advertised"…"acme"…Writes a page.…`, "")
	run(t, "ORG=acme", "list", "--json", "--config", out).is(t, 0, before.stdout, "")
	for folder, code := range map[string]int{"docs": 0, "../docs": 3, ".mcp/docs": 3} {
		arguments := pathArgument(filepath.Join(dir, folder, "a.md"))
		run(t, "ORG=acme", "check", "--config", out, "--tool", "write", "--args", arguments).is(t, code, "…", "")
	}
}

func TestInitSavesNoBadArgumentRule(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, filter := range []string{
		`"arguments":[]`,
		`"readOnlyExcept":[]`,
		`"arguments":[{"tools":["*"],"forbid":["a"],"allow":{}}]`,
		`"arguments":[{"tools":["*"],"under":{"path":["${ROOT}/../docs"]}}]`,
	} {
		path := writeFile(t, dir+"/bad.json", `{"filter":{`+filter+`}}`)
		run(t, "init", "--demo", "--config", path, "--out", dir+"/filter.json").is(t, 2, "", "…")
	}
	run(t, "init", "--demo", "--freeze", "--forbid-arg", "absent", "--out", dir+"/filter.json").is(t, 3, "", "…absent…")
	if written, _ := filepath.Glob(dir + "/filter.json"); written != nil {
		t.Error("a refused init wrote a file")
	}
}

func TestFreezeKeepsWhatARuleCovers(t *testing.T) {
	t.Parallel()
	for _, rule := range [][]string{{"--arg-under", "WRITE:path=docs"}, {"--read-only-except", "WRITE"}} {
		s := newServer(t, "http").serve(toolsWithArguments)
		out := t.TempDir() + "/filter.json"
		flags := s.with(append(rule, "--ignore-case", "--exclude", "LABEL,MOVE")...)
		c := proxy(t, flags...).handshake()
		c.send(request(1, "tools/list"))
		before := c.next()
		c.end(0)
		like(t, before, `…"write"…"read"…`)
		run(t, append([]string{"init", "--freeze", "--out", out}, flags...)...).is(t, 0, "…", "")

		// A new tool stays out, though its name differs only in case.
		s.setTools(toolsWithArguments + "," + strings.Replace(writeTool, "write", "Write", 1))
		c = proxy(t, "--config", out).handshake()
		c.ask(request(1, "tools/list"), before)
		c.end(0)
	}
}
