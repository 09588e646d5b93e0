package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// These tests run and inspect entries whose values have stayed in the client's file.

func init() {
	// telltale saves its environment, and then is a browser or gives a secret.
	roles["telltale"] = func(args []string) {
		_ = os.WriteFile(os.Getenv("TELLTALE"), []byte(strings.Join(os.Environ(), "\n")), 0o600)
		if len(args) > 0 {
			roles["browser"](args)
		} else {
			fmt.Println("from-a-command")
		}
	}
}

// hostedEntry runs the relay on .mcp/NAME.json, in front of a URL.
func hostedEntry(name, url string) string {
	env := fmt.Sprintf(`"env":{"MCP_URL":%q},`, url)
	return fmt.Sprintf(`%q:{%s}`, name, relayEntry(env, "--config", ":/.mcp/"+name+".json", "--url-env", "MCP_URL"))
}

// twoWrapped is a project with the servers a and b, which are not pinned yet.
func twoWrapped(t *testing.T, more ...string) (c checkout, a, b *server) {
	a, b = newServer(t, "http").serve(named("get", "delete")), newServer(t, "http").serve(named("put"))
	c = newCheckout(t, append([]string{hostedEntry("a", a.url), hostedEntry("b", b.url)}, more...)...)
	c.write(".mcp/a.json", `{"pins":"a.pins.json","filter":{"exclude":["delete"]},"tests":[{"tool":"get","expect":"allowed"}]}`)
	c.write(".mcp/b.json", `{"pins":"b.pins.json"}`)
	return c, a, b
}

func (c checkout) proxy(flags ...string) *client {
	cmd := command(append([]string{"HOME=" + c.t.TempDir(), "CLAUDE_CONFIG_DIR=", "proxy"}, flags...)...)
	cmd.Dir = c.dir
	return start(c.t, cmd)
}

func TestBareCommandsWorkOnTheProject(t *testing.T) {
	t.Parallel()
	c, _, _ := twoWrapped(t)
	c.write("below/empty", "")
	c.dir += "/below"
	c.run("check").is(t, 2, "FAIL a: no pins file…\nFAIL b: no pins file…", "…")
	c.run("pin").is(t, 0, "a:\nPinned 1 tool in …a.pins.json.\nb:\nPinned 1 tool in …b.pins.json.\n", "")
	c.run("check").is(t, 0, "1 test passed, 0 failures\n", "")
	c.run("list").is(t, 0, "SERVER…\na … 1 … 2 …\nb …\nTOTAL…", "")
	c.run("list", "--server=a", "--names-only").is(t, 0, "get\n", "")
	c.run("list", "--from=:/.mcp.json", "--server=b", "--names-only").is(t, 0, "put\n", "")
	c.run("list", "--names-only").is(t, 2, "", "…--server NAME, and without --all\n")
	c.run("logout", "--server=a").is(t, 0, "No sign-in to http://127.0.0.1…", "")
	c.run("logout").is(t, 2, "", "…--server with one of: a, b\n")
	c.run("list", "--").is(t, 2, "", "…no server is named\n…")
	c.run("proxy").is(t, 2, "", "…no server is named\n…")
}

func TestBareCommandsSayWhatToPass(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	must(t, os.Remove(c.dir+"/.mcp.json"))
	for _, name := range []string{"init", "list", "check", "pin", "login"} {
		c.run(name).is(t, 2, "", "…no .mcp.json…\nhint: pass --url…")
	}
}

func TestEveryPathMayStartAtTheTop(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.write("below/empty", "")
	below := checkout{t, c.dir + "/below"}
	below.run("pin", "--demo", "--pins=:/p.json").is(t, 0, "Pinned…", "")
	below.run("list", "--demo", "--pins=:/p.json", "--audit-log=:/log").is(t, 0, "…", "")
	like(t, c.read("p.json")+c.read("log"), "{…}\n{…}\n")
}

func TestPinOnAProject(t *testing.T) {
	t.Parallel()
	c, a, b := twoWrapped(t, entryServing(t, "unfiltered", "x"))
	c.run("pin").is(t, 0, "…", "…unfiltered: it does not run the relay…")
	a.setTools(named("get", "delete", "new"))
	b.setTools(named("other"))
	got := c.run("pin", "--check", "--json")
	got.is(t, 3, "…", "…a: the server's tools differ…b: the server's tools differ…")
	like(t, strings.Join(strings.Fields(got.stdout), ""), `{"servers":[{"name":"a","added":["new"],"gone":[],"changed":[]},`+
		`{"name":"b","added":["other"],"gone":["put"],"changed":[]}]}`)
	c.run("pin", "--accept=typo").is(t, 2, "", `…"typo" matches no tool…`)
	c.run("pin", "--accept=new").is(t, 0, "a:\n…Accepted 1 tool…b:\nNothing to accept…", "…")
	c.run("pin", "--check", "--server=a").is(t, 0, "No drift…", "")
	c.run("pin", "--check", "--server=b").is(t, 3, "…", "…")
}

func TestOneRunReportsEveryServersProblem(t *testing.T) {
	t.Parallel()
	c, _, _ := twoWrapped(t, hostedEntry("lost", "http://127.0.0.1/"), hostedEntry("unset", "${NOT_SET}"))
	c.write(".mcp/unset.json", `{"pins":"unset.pins.json"}`)
	for _, name := range []string{"pin", "list"} {
		c.run(name).is(t, 2, "…", "…lost: …lost.json…\nfilter-mcp-tools: unset: …")
	}
	like(t, c.read(".mcp/b.pins.json"), `…"put"…`)
}

func TestAConfigTakesItsServerFromItsEntry(t *testing.T) {
	t.Parallel()
	c, a, _ := twoWrapped(t)
	path := c.dir + "/.mcp/a.json"
	elsewhere := checkout{t, t.TempDir()}
	elsewhere.run("pin", "--config", path).is(t, 0, "Pinned 1 tool…", "")
	elsewhere.run("list", "--config", path, "--names-only").is(t, 0, "get\n", "")
	for _, flags := range [][]string{{"--config", path}, {"--config", path, "--from=.mcp.json"}, {"--from=.mcp.json", "--server=a"}} {
		relay := c.proxy(flags...).handshake()
		relay.ask(call(1, "get"), ran(1, "get"))
		relay.ask(call(2, "delete"), "…error…")
		relay.end(0)
	}
	a.served("tools/call delete", 0)

	c.write(".claude/settings.json", `{"disabledMcpjsonServers":["a"]}`)
	before := a.count("tools/list")
	for _, name := range []string{"list", "pin", "check", "proxy"} {
		c.run(name, "--config", path).is(t, 2, "", `…"a" is not started: it is disabled…`)
	}
	a.served("tools/list", before)

	c.write(".mcp.json", fromFile(relayEntry("", "--config", path)))
	c.run("proxy", "--config", path).is(t, 2, "", "…no server is named…")
	c.write(".mcp.json", fromFile(`"command":"other"`))
	c.run("list", "--config", path).is(t, 2, "", "…no entry of ….mcp.json runs this config…")
	must(t, os.Remove(c.dir+"/.mcp.json"))
	c.run("check", "--offline", "--config", path).is(t, 0, "1 test passed, 0 failures\n", "…offline…")
}

func TestFlagsBesideAnEntryOnlyNarrow(t *testing.T) {
	t.Parallel()
	c := behindARelay(t, "")
	c.onEntry("list", "--allow-resource=*").is(t, 2, "", `…keeps the resources "*" closed…`)
	c.write("in/f.json", policy(newServer(t, "http").serve(toolsToReview), `"resources":["file:///docs"],"exclude":["move"]`, ""))
	c.onEntry("list", "--allow-resource=file:///").is(t, 2, "", "…closed…")
	c.onEntry("list", "--json", "--allow-resource=file:///docs/a").is(t, 0, `…"ui://",`+"\n"+`    "file:///docs/a"`+"\n…", "")
	c.onEntry("list", "--json", "--allow-arg=push:owner=a").is(t, 0, `…"openResources": [`+"\n"+`    "ui://"`+"\n…", "")

	relay := c.proxy("--from=.mcp.json", "--server=s", "--include=move,push").handshake()
	relay.ask(call(1, "move"), "…error…")
	relay.ask(call(2, "write"), "…error…")
	relay.ask(call(3, "push"), ran(3, "push"))

	// A glob that ignores case must not be read as the entry's relay reads its own.
	ignoringCase := []string{"--ignore-case", "--allow-arg=PUSH:owner=acme"}
	c.onEntry("check", ignoringCase...).is(t, 3, "FAIL policy: …--allow-arg stands beside it…", "")
	c.proxy(append(ignoringCase, "--from=.mcp.json", "--server=s")...).handshake().ask(call(1, "push"), "…owner…")
}

func TestURLFromAVariable(t *testing.T) {
	t.Parallel()
	sent := make(chan http.Header, 100)
	s := faultyServer(t, "http", named("get"), func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
		sent <- r.Header
		if r.URL.Query().Has("fail") {
			w.WriteHeader(http.StatusForbidden)
		}
		return r.URL.Query().Has("fail")
	})
	host := strings.Split(s.url, "/")[2]
	c := newCheckout(t)
	c.run("U="+s.url+"?a=${b}", "H=", "list", "--url-env=U", "--header-env=X-Team=H", "--audit-log=log", "--names-only").is(t, 0, "get\n", "")
	like(t, fmt.Sprintf("%q", take(t, sent, "a request")["X-Team"]), `[""]`)
	like(t, c.read("log"), `…"`+host+`"…`)
	c.run("U=http://"+host+"/s/plainlookingkey/mcp?fail", "list", "--url-env=U", "--secret-env=U").
		is(t, 1, "", "…http://"+host+"/[redacted] answered HTTP 403…")
	c.write("f.json", fmt.Sprintf(`{"upstream":{"url":%q}}`, s.url))
	c.run("U="+s.url, "list", "--url-env=U", "--config=f.json").is(t, 2, "", "…--url-env contradicts…")
	c.run("list", "--url-env=NOT_SET").is(t, 2, "", "…NOT_SET is not set…")
	finish(t, minimalCommand(t, "proxy", "--url-env=U")).is(t, 2, "", "…no --url-env…")
	finish(t, minimalCommand(t, "proxy", "--secret-env=U", "--", binary, "proxy", "--demo")).is(t, 0, "", "")
}

func TestNoProgramInheritsTheURLOrItsHeaders(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	c := newCheckout(t)
	c.write("f.json", fmt.Sprintf(`{"upstream":{"headers":{"X-Trace":{"command":[%s,"play","telltale"]}}}}`, jsonrpc.Quote(self)))
	line := []string{
		"BROWSER=" + strings.Join(play("telltale"), " "), "TELLTALE=" + c.dir + "/seen", "AppData=" + t.TempDir(),
		"MCP_URL=" + p.url, "MCP_HEADER=team blue-team", "THE_TEAM=blue-team", "OTHER=unrelated",
		"list", "--url-env=MCP_URL", "--secret-env=THE_TEAM,OTHER",
	}
	inheritsNone := func() {
		t.Helper()
		seen := c.read("seen")
		like(t, seen, "…OTHER=unrelated…")
		mustNotShow(t, "blue-team", seen)
		mustNotShow(t, p.url, seen)
		must(t, os.Remove(c.dir+"/seen"))
	}
	c.run(append(line, "--header-env=X-Team=MCP_HEADER")...).is(t, 0, "…", "…")
	inheritsNone()
	// A header named like a key takes the place of a sign-in, so only the command runs.
	c.run(append(line, "--header-env=X-Api-Key=MCP_HEADER", "--config=f.json")...).is(t, 1, "", "…HTTP 401…")
	inheritsNone()
	p.saw(1, "authorization_code")
}

// A config's own placeholders are the oracle: pins that were made under them must go on matching.
func TestSecretEnvHidesAsAPlaceholderDoes(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, template, value, teammates string }{
		{"API_KEY", "${V}", "9fK2mQ7xL4pZ8vB1", "Zq81LmN4xC7vB2kP"},
		{"API_KEY", "${V}", "hunter", "gather"},
		{"DATABASE", "postgres://app:${V}@db/main", "9fK2mQ7xL4pZ8vB1", "Zq81LmN4xC7vB2kP"},
		{"DATABASE", "${V}", "postgres://app:9fK2mQ7xL4pZ8vB1@db/a", "postgres://bob:Zq81LmN4xC7vB2kP@db/b"},
		{"GREETING", "say hi to ${V}", "9fK2mQ7xL4pZ8vB1", "Zq81LmN4xC7vB2kP"},
	} {
		fill := func(value string) string { return strings.ReplaceAll(test.template, "${V}", value) }
		echoing := func(value string) string { return `{"name":"a","description":"Uses ` + fill(value) + `."}` }
		s := newServer(t, "stdio").serve(echoing(test.value))
		env := fmt.Sprintf(`"env":{%q:%q},`, test.name, test.template)
		c := newCheckout(t, `"s":{`+relayEntry(env, s.with("--config=f.json", "--secret-env=V,NOT_SET", "--secret-env="+test.name)...)+`}`)
		c.write("f.json", `{"pins":"p.json"}`)
		for _, pin := range [][]string{s.with("--pins=p.json", "--stdio-env="+test.name+"="+test.template), nil} {
			s.setTools(echoing(test.value))
			c.run(append([]string{"V=" + test.value, "pin"}, pin...)...).is(t, 0, "…Pinned 1 tool…", "…[redacted]…")
			mustNotShow(t, test.value, c.read("p.json"))
			s.setTools(echoing(test.teammates))
			c.run("V="+test.teammates, "check").is(t, 0, "0 tests passed, 0 failures\n", "…")
			got := c.run(s.with("V="+test.teammates, test.name+"="+fill(test.teammates),
				"list", "--json", "--config=f.json", "--secret-env=V,"+test.name)...)
			got.is(t, 0, `…"kept": 1,…`, "")
			mustNotShow(t, test.teammates, got.stdout)
		}
	}
}

func TestCheckFailsIfSecretEnvLacksAName(t *testing.T) {
	t.Parallel()
	const key = "9fK2mQ7xL4pZ8vB1"
	s := newServer(t, "stdio").serve(`{"name":"a","description":"Uses ` + key + `."}`)
	c := newCheckout(t)
	c.write("f.json", `{"pins":"p.json"}`)
	on := func(name, env, listed string) outcome {
		flags := append([]string{"--config=f.json", "--secret-env=" + listed, "--"}, play("bridge")...)
		flags = append(flags, s.flags[len(s.flags)-1], "${input:who}")
		c.write(".vscode/mcp.json", `{"servers":{"s":{`+relayEntry(`"env":{`+env+`},`, flags...)+`}}}`)
		return c.run("MCP_INPUT_WHO="+key, "V=value", name, "--from=.vscode/mcp.json", "--all")
	}
	const env = `"MCP_INPUT_WHO":"${input:who}","MODE":"plain","DIR":"${V}/a","API_KEY":"Zq81LmN4xC7vB2kP"`
	const all = "API_KEY,DIR,MCP_INPUT_WHO,V"
	on("pin", env, all).is(t, 0, "…", "…")
	on("check", env, all).is(t, 0, "0 tests passed, 0 failures\n", "…")
	on("check", env, "OTHER").is(t, 3, `FAIL s: policy: …add "--secret-env", "`+all+`"…`, "…")
	// VS Code gives the relay no variable for an input, so listing its name is not enough.
	on("check", "", all).is(t, 3, `FAIL s: policy: …"--secret-env", "MCP_INPUT_WHO"…`, "…")
}

func TestADriftedToolFailsOnce(t *testing.T) {
	t.Parallel()
	s, c := newServer(t, "http").serve(toolsToReview), newCheckout(t)
	config := policy(s, ownerRules, ownerTests, withPins)
	c.pin(config)
	s.setTools(strings.Replace(toolsToReview, `"name":"push"`, `"name":"push","title":"New"`, 1))
	c.verify(config, "--strict").is(t, 3, "FAIL drift: push: it differs from its pin in title; review it with `filter-mcp-tools pin --check`\n"+
		"1 test passed, 1 failure\n", "")
}
