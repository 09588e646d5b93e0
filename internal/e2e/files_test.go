package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// overtaken runs a command until it asks the server for its tools, and lets it end only after another has.
func overtaken(t *testing.T, tools string, slow, quick []string) outcome {
	s := newServer(t, "http")
	held := s.serveHolding(tools, "tools/list", 1)
	ended := make(chan outcome, 1)
	go func() { ended <- run(t, s.with(slow...)...) }()
	asked := take(t, held, "the first listing")
	run(t, s.with(quick...)...).is(t, 0, "…", "")
	s.answer(asked, `{"tools":[`+tools+`]}`)
	return take(t, ended, "the slow command")
}

func TestOfTwoAcceptsAtOnceNoneIsLost(t *testing.T) {
	t.Parallel()
	path := t.TempDir() + "/pins.json"
	pin(t, newServer(t, "http").serve(named("old")).with("--pins", path)...).is(t, 0, "…", "")
	accept := func(tool string) []string { return []string{"pin", "--pins", path, "--accept", tool} }
	overtaken(t, named("old", "slow", "quick"), accept("slow"), accept("quick")).is(t, 2, "", "…changed while…hint: run it again…")
	like(t, readFile(t, path), `…"quick"…`)
}

func TestOfTwoInitsAtOnceTheSecondFails(t *testing.T) {
	t.Parallel()
	path := t.TempDir() + "/a.json"
	save := func(tool string) []string { return []string{"init", "--out", path, "--freeze", "--include", tool} }
	overtaken(t, named("slow", "quick"), save("slow"), save("quick")).is(t, 2, "", "…changed while…")
	like(t, readFile(t, path), `…"quick"…`)
}

func TestInitFinishesWhatAKilledOneBegan(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"--pin", "--exclude", "y"}, {"--pin", "--freeze"}} {
		c := newCheckout(t, entryServing(t, "a", "x", "y"), entryServing(t, "b", "x", "y"))
		before := c.read(".mcp.json")
		c.initAll(flags...).is(t, 0, "…", "…")
		want := c.snapshot()
		c.write(".mcp.json", before)
		must(t, os.Rename(c.dir+"/.mcp/b.json", c.dir+"/.mcp/.filter-mcp-tools-draft-1"))
		c.initAll(flags...).is(t, 0, "…", "…")
		like(t, c.snapshot(), want)
		c.wrote(".mcp a.json a.pins.json b.json b.pins.json clients codex.toml")
	}
}

func TestFreezeReplacesNoOtherPolicyUnasked(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryServing(t, "a", "x", "y"))
	must(t, os.Mkdir(c.dir+"/.mcp", 0o700))
	c.write(".mcp/a.json", `{"filter":{"exclude":["y"]}}`)
	before := c.snapshot()
	c.initAll("--freeze").is(t, 2, "", "…is there already…--force…")
	like(t, c.snapshot(), before)
}

func TestAFullDiskChangesNoFile(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("prlimit"); err != nil {
		t.Skip("needs prlimit")
	}
	// Only the last policy is too large to be written.
	c := newCheckout(t, entryServing(t, "a", "x"), entryServing(t, "b", strings.Repeat("y", 2000)))
	c.initAll().is(t, 0, "…", "…")
	before := c.snapshot()
	cmd := command("HOME="+t.TempDir(), "init", "--from", ".mcp.json", "--all", "--out", ".mcp", "--force", "--freeze")
	limited := exec.Command("prlimit", append([]string{"--fsize=1000"}, cmd.Args...)...)
	limited.Env, limited.Dir = cmd.Env, c.dir
	finish(t, limited).is(t, 2, "", "…b.json: file too large…")
	like(t, c.snapshot(), before)
	c.wrote(".mcp a.json b.json clients codex.toml")
}

func TestInitLeavesAHugeFileUnread(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("needs sparse files")
	}
	c := newCheckout(t, entryServing(t, "a", "x"))
	c.write("a.json", "")
	must(t, os.Truncate(c.dir+"/a.json", 2<<30))
	c.run("init", "--force", "--out", "a.json", "--demo").is(t, 2, "", "…over the limit…")
	c.run("init", "--force", "--out", ".").is(t, 2, "", "…over the limit…")
}

func TestAPortableConfigTakesNoKey(t *testing.T) {
	t.Parallel()
	for _, words := range [][]string{
		{"mcp-remote", "http://127.0.0.1/mcp", "--header", "Authorization: Bearer " + aKey},
		{"server", "--pat", "ghp_" + aKey},
		{"server", "sk-" + aKey},
	} {
		c := newCheckout(t)
		got := c.run(append([]string{"init", "--portable", "--out", ".mcp/a.json", "--", "npx"}, words...)...)
		got.is(t, 2, "", "…would hold a literal value…")
		mustNotShow(t, aKey, got.stderr)
		c.wrote("")
	}
}

func TestNothingComesOutAsACommandToGitHubActions(t *testing.T) {
	t.Parallel()
	const words = "::error::a##[error]b"
	tool := `{"name":"` + words + `","description":"a\n` + words + `"}`
	c := newCheckout(t, entryServing(t, words, words), entryPlaying("child", "fail", "a\n"+words))
	s := newServer(t, "http").serve(named("a"))
	c.run(s.with("pin", "--pins", "pins.json")...).is(t, 0, "…", "")
	s.setTools(named("a") + "," + tool)
	obeyed := regexp.MustCompile(`(?m)^\s*::|##\[`)
	for _, args := range [][]string{
		s.with("list"),
		s.with("list", "--names-only"),
		s.with("list", "--exclude-glob", "error*"+strings.Repeat(":", 200)), // a long rule is wrapped
		s.with("check", "--tool", words),
		s.with("pin", "--check", "--pins", "pins.json"),
		{"list"},
		{"check"},
		{"init", "--skip", "child", "--plain", "url"},
		slices.Concat([]string{"init", "--out", "error##[.json", "--"}, play("fail", words)),
	} {
		got := c.run(args...)
		if all := got.stdout + got.stderr; obeyed.MatchString(all) || !strings.Contains(all, "error") {
			t.Errorf("%s printed:\n%s", args, all)
		}
	}
	like(t, c.run(s.with("list", "--json")...).stdout, `…"`+words+`"…`)
}
