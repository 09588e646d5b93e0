package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// checkout is a work tree with a .mcp.json.
type checkout struct {
	t   *testing.T
	dir string
}

func newCheckout(t *testing.T, entries ...string) checkout {
	c := checkout{t, t.TempDir()}
	must(t, os.Mkdir(c.dir+"/.git", 0o700))
	c.write(".mcp.json", `{"mcpServers":{`+strings.Join(entries, ",")+`}}`)
	return c
}

func entryServing(t *testing.T, name string, tools ...string) string {
	return fmt.Sprintf(`%q:{"type":"http","url":%q}`, name, newServer(t, "http").serve(named(tools...)).url)
}

func entryPlaying(name, role string, args ...string) string {
	words := []string{`"play"`, string(jsonrpc.Quote(role))}
	for _, arg := range args {
		words = append(words, string(jsonrpc.Quote(arg)))
	}
	return fmt.Sprintf(`%q:{"command":%s,"args":[%s]}`, name, jsonrpc.Quote(self), strings.Join(words, ","))
}

func (c checkout) read(path string) string    { return readFile(c.t, c.dir+"/"+path) }
func (c checkout) write(path, content string) { writeFile(c.t, c.dir+"/"+path, content) }

func (c checkout) run(args ...string) outcome {
	// The client's settings in the real home folder must not decide a test.
	home := c.t.TempDir()
	cmd := command(append([]string{"HOME=" + home, "USERPROFILE=" + home, "CLAUDE_CONFIG_DIR="}, args...)...)
	cmd.Dir = c.dir
	return finish(c.t, cmd)
}

func (c checkout) listAll(flags ...string) outcome {
	return c.run(append([]string{"list", "--from", ".mcp.json", "--all"}, flags...)...)
}

func (c checkout) initAll(flags ...string) outcome {
	return c.run(append([]string{"init", "--from", ".mcp.json", "--all", "--out", ".mcp"}, flags...)...)
}

// wrote fails unless these are all that .mcp holds. With none, it must not be there.
func (c checkout) wrote(want string) {
	c.t.Helper()
	var found []string
	_ = fs.WalkDir(os.DirFS(c.dir), ".mcp", func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			found = append(found, filepath.Base(path))
		}
		return nil
	})
	like(c.t, strings.Join(found, " "), want)
}

func TestListAllFitsALongName(t *testing.T) {
	t.Parallel()
	for _, length := range []int{36, 90} {
		got := newCheckout(t, entryServing(t, strings.Repeat("n", length), "get"), entryServing(t, "b", "put")).listAll("--include=get")
		for line := range strings.Lines(got.stdout) {
			if utf8.RuneCountInString(line) > 80+len("\n") {
				t.Errorf("over 80 columns: %s", line)
			}
		}
		got.is(t, 3, "…\nnnnnnnnnnnnnnnnnnnnn…refused\n…", "…")
	}
}

func TestListAllSeesThroughARelayOrSaysThatItCannot(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, fmt.Sprintf(`"a":{"command":%s,"args":["proxy","--demo","--read-only"]}`, jsonrpc.Quote(binary)))
	c.listAll("--json").is(t, 0, `…"total": 7,…"removed": 4,…`, "")
	c.listAll("--stdio-env=A=b").is(t, 0, "…", "…a: it runs the relay, so the tools that it hides are not counted\n…")
}

func TestListAll(t *testing.T) {
	t.Parallel()
	a, b := entryServing(t, "a", "get", "delete"), entryServing(t, "b", "get")
	c := newCheckout(t, a, b, `"off":{"command":"none"}`)
	c.write(".claude/settings.json", `{"disabledMcpjsonServers":["off"]}`)
	c.listAll("--exclude", "delete").is(t, 0, "SERVER…\na … 1 … 2 …\nb … 1 … 1 …", "filter-mcp-tools: off: it is disabled by …, and is left out\n")
	c.listAll("--include", "delete").is(t, 3, "…\nb …refused\n…", "…b: …")

	c = newCheckout(t, entryPlaying("broken", "fail", "oops"), a, b)
	c.listAll("--include", "delete").is(t, 1, "…\nbroken …failed: …\na … 1 … 2 …", "…broken: …")
	c.listAll("--json").is(t, 1, `{…"servers": […"name": "broken",…"error": "…"name": "a",…"summary": {…"kept": 2…`, "…")
}

func TestAllRefusesWhatIsForOneServer(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, `"a":{"command":"none"}`)
	for _, flag := range []string{"--pins=p.json", "--name=a", "--server=a", "--strict"} {
		c.initAll(flag).is(t, 2, "", "… for one server…")
		c.listAll(flag).is(t, 2, "", "…")
	}
	c.write("home/.claude.json", c.read(".mcp.json"))
	home := c.dir + "/home"
	c.run("HOME="+home, "USERPROFILE="+home, "init", "--all", "--from", "home/.claude.json", "--out", ".mcp").is(t, 2, "", "…does not edit…")
	c.wrote("")
}

func TestInitAllTwice(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryServing(t, "../my docs", "get", "delete"))
	c.run("init", "--exclude", "delete").is(t, 0, "…", "")
	c.wrote(".mcp clients codex.toml my-docs.json my-docs.pins.json")
	adopted := c.read(".mcp.json")
	like(t, adopted, `…"../my docs"…"filter-mcp-tools"…":/.mcp/my-docs.json"…`)

	c.write(".mcp.json", strings.TrimSuffix(adopted, "}}")+","+entryServing(t, "new", "get")+"}}")
	c.run("init", "--exclude", "delete").is(t, 0, "…", "…already runs the relay…")
	c.wrote(".mcp clients codex.toml my-docs.json my-docs.pins.json new.json new.pins.json")
	like(t, c.read(".mcp/clients/codex.toml"), "[mcp_servers.my-docs]…[mcp_servers.new]…")
}

func TestInitAllWritesAllOrNothing(t *testing.T) {
	t.Parallel()
	const skip = "…pass --skip z\n"
	for name, test := range map[string]struct {
		entry, flag string
		code        int
		stderr      string
	}{
		"collision":     {`"A!":{"command":"none"}`, "--force", 2, `…"a" and "A!"…`},
		"failure":       {entryPlaying("z", "fail", "oops"), "--pin", 1, "…z: …"},
		"refusal":       {entryServing(t, "z", "other"), "--include=get", 3, "…z: …"},
		"helper":        {`"z":{"url":"http://127.0.0.1:1","headersHelper":"x"}`, "--force", 2, "…headersHelper" + skip},
		"client secret": {`"z":{"url":"http://127.0.0.1:1","oauth":{"clientSecret":"x"}}`, "--force", 2, "…oauth.clientSecret" + skip},
		"transport":     {`"z":{"type":"ws","url":"ws://127.0.0.1:1"}`, "--force", 2, "…transport" + skip},
		"cwd":           {`"z":{"command":"none","cwd":".."}`, "--portable", 2, "…outside the work tree" + skip},
		"PATH":          {`"z":{"command":"none","env":{"PATH":"/bin"}}`, "--portable", 2, "…replaces PATH" + skip},
		"header":        {entryServing(t, "z", "get"), "--header=A: b", 2, "…no place in a policy…"},
		"no such skip":  {`"z":{"command":"none"}`, "--skip=y", 2, `…--skip "y" names no server…`},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, entryServing(t, "a", "get"), test.entry)
			input := c.read(".mcp.json")
			c.initAll(test.flag, fmt.Sprintf("--pin=%t", test.code != 2)).is(t, test.code, "", test.stderr)
			c.wrote("")
			like(t, c.read(".mcp.json"), input)
			if strings.HasSuffix(test.stderr, skip) {
				c.initAll(test.flag, "--skip=z").is(t, 0, "…", "…z: it is skipped…")
				like(t, c.read(".mcp.json"), "…--url-env…"+test.entry+"}}")
			}
		})
	}
}

func TestAFailedWriteIsUndone(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryServing(t, "a", "get"))
	input := c.read(".mcp.json")
	c.write(".mcp/a.json", "{}")
	must(t, os.Chmod(c.dir+"/.mcp/a.json", 0o700))
	must(t, os.MkdirAll(c.dir+"/.mcp/clients/codex.toml", 0o700))
	c.initAll("--pin", "--force").is(t, 2, "", "…codex.toml…")
	c.wrote(".mcp a.json clients codex.toml")
	like(t, c.read(".mcp/a.json")+c.read(".mcp.json"), "{}"+input)
	wantMode(t, c.dir+"/.mcp/a.json", 0o700)
}

func TestASharedRuleNeedsOnlyOneServer(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryServing(t, "a", "get", "delete"), entryServing(t, "b", "get"))
	c.listAll("--exclude", "absent").is(t, 0, "…", "…on all the servers together…absent…")
	c.initAll("--pin", "--exclude", "delete").is(t, 0, "…", "")
	c.run("list", "--config", ".mcp/b.json").is(t, 0, "…", "")
}

func TestASharedArgumentRuleNeedsOnlyOneServer(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(`{"name":"push","inputSchema":{"type":"object","properties":{"force":{"type":"boolean"}}}}`)
	c := newCheckout(t, fmt.Sprintf(`"a":{"url":%q}`, s.url), entryServing(t, "b", "get"))
	c.write("rules.json", `{"filter":{"arguments":[{"tools":["psuh"],"forbid":["force"]}]}}`)
	c.initAll("--config", "rules.json").is(t, 3, "", "…on all the servers together…")
	c.write("rules.json", `{"filter":{"arguments":[{"tools":["push"],"forbid":["force"]}]}}`)
	c.initAll("--config", "rules.json").is(t, 0, "…", "")
	c.run("list", "--config", ".mcp/b.json").is(t, 0, "…", "")

	c.initAll("--force", "--forbid-arg", "force").is(t, 0, "…", "…")
	c.run("list", "--config", ".mcp/b.json").is(t, 0, "…", "")

	// Where it applies today, it must not lapse in silence.
	s.setTools(named("renamed"))
	like(t, c.run("list", "--config", ".mcp/a.json").stderr, "…push…")
}

func TestInitNeverReplacesPins(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryServing(t, "a", "get"))
	c.run("init", "--from", ".mcp.json", "--server", "a", "--pin", "--out", ".mcp/a.json").is(t, 0, "…Pinned…", "")
	pins := c.read(".mcp/a.pins.json")
	c.write(".mcp.json", `{"mcpServers":{`+entryServing(t, "a", "get", "new")+`}}`)
	c.initAll("--pin", "--force").is(t, 0, "…", "…stays as it is…")
	c.run("init", "--demo", "--force", "--out", ".mcp/a.pins.json").is(t, 2, "", "…never replaces…")
	like(t, c.read(".mcp/a.pins.json"), pins)
}

func TestTighteningAll(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryServing(t, "a", "get", "put"), entryServing(t, "b", "get", "put"))
	c.write("log", callLine("a", "get", true)+callLine("b", "put", true))
	c.initAll("--freeze", "--used", "log", "--pin").is(t, 0, "…", "…")
	sameTools(t, c.dir+"/.mcp/a.json", nil, "get")
	sameTools(t, c.dir+"/.mcp/b.json", nil, "put")
}

func TestPortableForOneServer(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.write(".vscode/mcp.json", `{"servers":{"a":{"command":"none","args":["${workspaceFolder}/src"],"env":{"TEAM":"t7c2x9k4"}}}}`)
	args := []string{"init", "--from", ".vscode/mcp.json", "--server", "a", "--portable", "--out", ".mcp/a.json"}
	c.run(args...).is(t, 2, "", "…env TEAM…--plain…")
	args = append(args, "--plain", "OTHER,TEAM")
	c.run(args...).is(t, 0, "…-- filter-mcp-tools proxy --config :/.mcp/a.json\n…", "")

	must(t, os.Remove(c.dir+"/.git"))
	c.run(append(args, "--force")...).is(t, 2, "", "…needs a git work tree…")
	c.run("list", "--config", ":/.mcp/a.json").is(t, 2, "", "…work tree…")
}

func TestFlagsThatReachNoServerAreRefused(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(`{"name":"get","inputSchema":{"type":"object","properties":{"owner":{"type":"string"}}}},` + named("put"))
	c := newCheckout(t, fmt.Sprintf(`"a":{"url":%q}`, s.url))
	c.initAll("--portable", "--exclude=put", "--allow-arg=owner=us").is(t, 0, "…", "")
	c.initAll("--portable", "--exclude=put", "--allow-arg=owner=us").is(t, 0, "…", "…left as it is\n")
	for _, flag := range []string{
		"--exclude=get", "--allow-arg=owner=them", "--read-only", "--pin", "--freeze",
		"--audit-log=log", "--ignore-case", "--timeout=5s", "--max-message-bytes=2000000", "--mcp-apps",
	} {
		c.initAll(flag).is(t, 2, "", "…a: warning: its policy lacks …would change nothing…")
	}
	c.write(".mcp.json", strings.Replace(c.read(".mcp.json"), `"a"`, entryServing(t, "b", "get", "put")+`,"a"`, 1))
	c.initAll("--exclude=get").is(t, 0, "…b.json…", "…a: warning: its policy lacks exclude \"get\"…")
}

func TestAnAdoptedEntrysConfigIsFoundInAnySpelling(t *testing.T) {
	t.Parallel()
	for _, args := range []string{`"--config","a.json"`, `"--config=a.json"`, `"-config","a.json"`} {
		c := newCheckout(t, `"a":{"command":"filter-mcp-tools","args":["proxy",`+args+`]}`)
		c.write("a.json", `{"upstream":{"command":"none"},"filter":{"exclude":["put"]}}`)
		c.write("sub/other", "")
		cmd := command("init", "--all", "--from", "../.mcp.json", "--out", "../.mcp", "--exclude=put")
		cmd.Dir = c.dir + "/sub"
		finish(t, cmd).is(t, 0, "…", "…left as it is\n")
	}
}

func TestInitAllWarnsOfAMistypedRule(t *testing.T) {
	t.Parallel()
	a := entryServing(t, "a", "get", "delete")
	newCheckout(t, a).initAll("--exclude=dlte").is(t, 0, "…", "…on all the servers together…dlte…")
	newCheckout(t, a).initAll("--exclude=delte").is(t, 3, "", "…on all the servers together…delte…one slip…")
	newCheckout(t, a, entryPlaying("z", "fail", "oops")).initAll("--exclude=delte").is(t, 0, "…", "…z: warning: the rules are saved unchecked…")
}

func TestCodexsTableHidesWhatAnAdoptedEntryDoes(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, `"a":{"command":"filter-mcp-tools","args":["proxy","--","none"],"cwd":"sub",
		"includeTools":["get","put"],"disabledTools":["put"],"env":{"TOKEN":"${OTHER}","SAME":"${SAME}"}}`)
	c.initAll().is(t, 0, "…", "…left as it is\n")
	like(t, c.read(".mcp/clients/codex.toml"),
		`…"--from", ":/.mcp.json", "--server", "a"]…enabled_tools = ["get", "put"]…disabled_tools = ["put"]…env_vars = ["OTHER", "SAME"]…`)
}

func TestInitWarnsOfADisabledEntry(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	top, err := filepath.EvalSymlinks(c.dir)
	must(t, err)
	c.write(".claude.json", fmt.Sprintf(`{"mcpServers":{"a":{"command":"none"}},"projects":{%q:{"disabledMcpServers":["a"]}}}`, filepath.ToSlash(top)))
	c.run("init", "--from", ".claude.json", "--server", "a", "--out", "a.json").is(t, 0, "…enabled = false…", "…is disabled…")
}

func TestAHomeBehindASymlinkIsStillTheHome(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.write("real/.cursor/mcp.json", `{"mcpServers":{"a":{"command":"none","args":["."]}}}`)
	if err := os.Symlink("real", c.dir+"/home"); err != nil {
		t.Skip(err)
	}
	home := c.dir + "/home"
	c.run("HOME="+home, "USERPROFILE="+home, "init", "--from", "real/.cursor/mcp.json", "--server", "a", "--out", "a.json").is(t, 0, "…", "")
	like(t, c.read("a.json"), `…"inheritCwd": true…`)
}

func TestTighteningSaysToPinAgain(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryServing(t, "a", "get", "put"))
	c.initAll("--pin").is(t, 0, "…", "")
	c.write("log", callLine("a", "get", true))
	c.run("init", "--config", ".mcp/a.json", "--out", ".mcp/a.json", "--force", "--freeze", "--used", "log").is(t, 0, "…Drop the pins… pin --config …", "…")
}
