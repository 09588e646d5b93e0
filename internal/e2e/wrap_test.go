package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// savedEntry is an entry as a client reads it.
type savedEntry struct {
	Type, Command, URL string
	Args               []string
	Env, Headers       map[string]string
	Novel              any
}

func savedEntries(t *testing.T, file string) map[string]savedEntry {
	t.Helper()
	plain, err := files.PlainJSON([]byte(strings.TrimPrefix(file, "\uFEFF")))
	var all struct{ MCPServers map[string]savedEntry }
	if err != nil || json.Unmarshal(plain, &all) != nil {
		t.Fatalf("%v in %s", err, file)
	}
	return all.MCPServers
}

// unwrapped takes the relay out again, as the manual says to.
func (e savedEntry) unwrapped() savedEntry {
	if i := slices.Index(e.Args, "--"); i >= 0 {
		e.Command, e.Args = e.Args[i+1], e.Args[i+2:]
		return e
	}
	hosted := savedEntry{Env: e.Env, Headers: map[string]string{}, Novel: e.Novel}
	if e.Type == "stdio" {
		hosted.Type = "http"
	}
	for i := 1; i < len(e.Args); i++ {
		switch value := e.Args[i]; e.Args[i-1] {
		case "--transport":
			hosted.Type = value
		case "--url-env":
			hosted.URL = e.Env[value]
			delete(e.Env, value)
		case "--header-env":
			name, variable, _ := strings.Cut(value, "=")
			hosted.Headers[name] = e.Env[variable]
			delete(e.Env, variable)
		}
	}
	return hosted
}

// scribe writes JSON as people might.
type scribe struct {
	*rand.Rand
	newline  string
	isStrict bool
	comments int
}

func (s *scribe) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *scribe) gap() string {
	if s.isStrict || s.IntN(5) > 0 {
		return s.pick("", "", " ", "\t", s.newline+"  ", s.newline+s.newline)
	}
	s.comments++
	return fmt.Sprintf(s.pick(`/* note%d; "a": [é], } */`, ` // note%d; it's "x", /* ]`+s.newline, "/* note%d;"+s.newline+"// */"), s.comments)
}

func (s *scribe) join(open, end string, parts []string) string {
	for i, part := range parts {
		open += s.gap() + part + s.gap()
		if i < len(parts)-1 || !s.isStrict && s.IntN(3) == 0 {
			open += ","
		}
	}
	return open + s.gap() + end
}

func (s *scribe) member(key, value string) string {
	return string(jsonrpc.Quote(key)) + s.gap() + ":" + s.gap() + value
}

func (s *scribe) object(members ...string) string {
	members = slices.DeleteFunc(members, func(member string) bool { return member == "" })
	s.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return s.join("{", "}", members)
}

func (s *scribe) word() string {
	return s.pick(`"a"`, `""`, `"${KEY}"`, `"${A:-${B}}"`, `"${input:x}"`, `"// é, ]"`, `"\u0041\/\"/*"`, `"--"`, `"--config"`, `"C:\\"`)
}

func (s *scribe) values(key string, names ...string) string {
	var members []string
	for _, name := range names {
		members = append(members, s.pick("", s.member(name, s.word())))
	}
	return s.pick("", s.member(key, s.object(members...)))
}

func (s *scribe) entry() string {
	env, novel := s.values("env", "MODE", "MCP_URL", "MCP_HEADER_X_KEY"), s.pick("", s.member("novel", `{"args":[1]}`))
	if s.IntN(2) == 0 {
		args := s.join("[", "]", []string{s.word(), s.word(), s.word()}[:s.IntN(4)])
		return s.object(env, novel, s.member("command", s.pick(`"npx"`, `"${BIN}/s"`, `".\/s"`)),
			s.pick("", s.member("args", args), s.member("args", args), s.member("args", "null")))
	}
	return s.object(env, novel, s.member("url", s.pick(`"http://127.0.0.1:1/?k=${KEY}"`, `"${MCP_URL}"`)),
		s.pick("", s.member("type", `"http"`), s.member("type", `"sse"`)), s.values("headers", "X-Key", "X_Key", "Authorization"))
}

func TestInitChangesOnlyTheEntries(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		s := &scribe{Rand: rand.New(rand.NewPCG(seed, 1)), isStrict: seed%4 == 0}
		s.newline = s.pick("\n", "\r\n")
		servers := []string{s.member("kept", `{"command": "none"}`)}
		for i := range 8 {
			servers = append(servers, s.member(fmt.Sprint("s", i), "…"))
		}
		frame := s.pick("", "\uFEFF") + s.gap() + s.object(s.member("mcpServers", s.object(servers...)), s.member("url", s.word())) + s.gap()
		before := regexp.MustCompile("…").ReplaceAllStringFunc(frame, func(string) string { return s.entry() })
		c := newCheckout(t)
		c.write(".mcp.json", before)
		c.run("init", "--pin=false", "--skip=kept").is(t, 0, "…", "…")

		after := c.read(".mcp.json")
		like(t, after, strings.ReplaceAll(frame, "…", `{…"filter-mcp-tools"…}`))
		got := savedEntries(t, after)
		for name, was := range savedEntries(t, before) {
			if name == "kept" {
				continue
			}
			if diff := cmp.Diff(was, got[name].unwrapped(), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("seed %d, %s: %s", seed, name, diff)
			}
			like(t, withoutSpace(c.read(".mcp/"+name+".json")), `{"filter":{}}`)
		}
		notes := regexp.MustCompile(`note\d+;`)
		like(t, fmt.Sprint(slices.Sorted(slices.Values(notes.FindAllString(after, -1)))),
			fmt.Sprint(slices.Sorted(slices.Values(notes.FindAllString(before, -1)))))
		if strings.Count(after, "\n") != strings.Count(after, s.newline) {
			t.Errorf("seed %d: the line ends are mixed: %q", seed, after)
		}
		if s.isStrict && !json.Valid([]byte(strings.TrimPrefix(after, "\uFEFF"))) {
			t.Errorf("seed %d: it is no longer plain JSON: %s", seed, after)
		}

		written := c.snapshot()
		c.run("init", "--pin=false", "--skip=kept").is(t, 0, "There is nothing to change.\n", "…")
		like(t, c.snapshot(), written)
	}
}

// snapshot returns the client's file, and each file of .mcp.
func (c checkout) snapshot() string { return c.read(".mcp.json") + c.policies() }

func (c checkout) policies() (all string) {
	for _, folder := range []string{".mcp/", ".mcp/clients/"} {
		files, _ := os.ReadDir(c.dir + "/" + folder)
		for _, file := range files {
			if !file.IsDir() {
				all += file.Name() + "\n" + c.read(folder+file.Name())
			}
		}
	}
	return all
}

func entryOfDemo(name, more string) string {
	return fmt.Sprintf(`%q:{"command":%s,"args":["proxy","--demo"]%s}`, name, jsonrpc.Quote(binary), more)
}

func TestAWrappedEntryKeepsItsLayout(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, `
  "a": {
    "command": "npx", // why
    "args": [
      "-y" // and
    ],
    "disabled": true
  },
  "b": {
    "type": "http",
    "url": "https://b.example",
    "headers": {
      // whose
      "X-Key": "${KEY}"
    },
    "oauth": {"clientId": "us", "scopes": "read write", "callbackPort": 8976},
    "timeout": 5
  }`)
	c.run("init", "--pin=false").is(t, 0, "…", "")
	like(t, c.read(".mcp.json"), `{"mcpServers":{
  "a": {
    "command": "filter-mcp-tools", // why
    "args": [
      "proxy", "--config", ":/.mcp/a.json", "--", "npx",
      "-y" // and
    ],
    "disabled": true
  },
  "b": {
    "type": "stdio",
    // whose
    "timeout": 5,
    "command": "filter-mcp-tools",
    "args": ["proxy", "--config", ":/.mcp/b.json", "--secret-env", "KEY", "--url-env", "MCP_URL", `+
		`"--header-env", "X-Key=MCP_HEADER_X_KEY", "--oauth-client-id", "us", "--oauth-scope", "read write", "--oauth-port", "8976"],
    "env": {"MCP_URL": "https://b.example", "MCP_HEADER_X_KEY": "${KEY}"}
  }}}`)
}

func TestNoValueOfAnEntryLeavesItsFile(t *testing.T) {
	t.Parallel()
	const inPath, inQuery, inHeader, inEnv, inArg = "q8Zr4Lw9Xk2Vb7Nm", "h3Jd6Fs1Gp5Ty0Cu", "w2Ke7Rx4Mb9Qa6Zn", "p5Vn8Dc3Hy1Ls4Wg", "t9Bm2Xf6Uj3Ek7Ro"
	echo := fmt.Sprintf(`{"name":"get","description":"%s %s %s"}`, inPath, inQuery, inHeader)
	s := faultyServer(t, "http", echo, func(_ http.ResponseWriter, r *http.Request, _ envelope) bool {
		if got := fmt.Sprint(r.Header["X-Key"], r.Header["X_key"], r.Header["Empty"]); got != "["+inHeader+"] [other] []" {
			t.Errorf("the headers are %s", got)
		}
		return false
	})
	url := regexp.MustCompile(`^http://[^/]+`).FindString(s.url) + "/" + inPath + "?key=" + inQuery
	c := newCheckout(t, fmt.Sprintf(`"a":{"url":%q,"headers":{"X-Key":"${KEY}","X_Key":"other","Empty":""}}`, url),
		strings.Replace(entryPlaying("b", "chatty", binary, `{"token":"`+inArg+`"}`), "]}", `],"env":{"TOKEN":"`+inEnv+`"}}`, 1))
	var said []string
	for _, line := range []string{
		"init --audit-log log", "init --freeze --force", "init --config .mcp/a.json --out .mcp/a.json --force --freeze --pin",
		"init --config .mcp/b.json --out .mcp/b.json --force --exclude docs_read", "check", "list",
	} {
		got := c.run(strings.Fields("KEY=" + inHeader + " " + line)...)
		got.is(t, 0, "…", "…")
		said = append(said, got.stdout, got.stderr, c.policies())
	}
	like(t, c.read(".mcp/a.json")+c.read(".mcp/b.json"), `…"include"…"get"…"include"…"exclude"…"docs_read"…`)

	e := savedEntries(t, strings.ReplaceAll(c.read(".mcp.json"), "${KEY}", inHeader))["a"]
	relay := command(append([]string{"KEY=" + inHeader}, e.Args...)...)
	for name, value := range e.Env {
		relay.Env = append(relay.Env, name+"="+value)
	}
	relay.Dir = c.dir
	client := start(t, relay).handshake()
	client.ask(call(1, "get"), result(1, "…"))
	client.end(0)
	said = append(said, strings.Join(e.Args, " "), c.read("log"))
	for _, value := range []string{inPath, inQuery, inHeader, inEnv, inArg} {
		mustNotShow(t, value, said...)
	}
	for _, value := range []string{"upstream", "127.0.0.1", "chatty", "other"} {
		mustNotShow(t, value, c.policies())
	}
}

func TestInitUsesAPolicyThatIsThere(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryOfDemo("a", ""))
	c.run("init", "--exclude=docs_read").is(t, 0, "…", "")
	c.write(".mcp/a.json", "// ours\n"+c.read(".mcp/a.json"))
	policies := c.policies()

	// A teammate has a client's file of their own, whose server is not started.
	const own = `{"mcpServers":{"a":{"command":"none"}}}`
	c.write(".mcp.json", own)
	c.run("init", "--read-only").is(t, 2, "", "…lacks readOnly\nhint: pass --force…")
	like(t, c.snapshot(), own+policies)
	c.run("init").is(t, 0, "Used …", "")
	like(t, c.snapshot(), `…"--", "none"]}}}`+policies)

	c.run("init", "--read-only", "--force", "--pin=false").is(t, 0, "Wrote …", "…kept as …a.json.bak\n")
	like(t, withoutSpace(c.read(".mcp/a.json")), `…"exclude":["docs_read"],"readOnly":true…"pins":"a.pins.json"…`)
}

func TestInitTakesNoPolicyThatIsBrokenOrAnothers(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryOfDemo("a", ""))
	c.write(".mcp/a.json", `{"filter":{"excludeRegex":["("]}}`)
	c.run("init").is(t, 2, "", "…does not compile…")

	c = newCheckout(t, entryOfDemo("a", ""), `"renamed":{"command":"filter-mcp-tools","args":["proxy","--config",":/.mcp/a.json","--","none"]}`)
	c.write(".mcp/a.json", "{}")
	c.run("init").is(t, 2, "", `…"renamed" and "a" would both be saved…`)
}

func TestABareInitPinsAndSaysOnceWhatThatRisks(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryOfDemo("a", `,"disabledTools":["docs_read"]`), entryOfDemo("b", ""), entryOfDemo("c", ""))
	c.run("init", "--server", "z").is(t, 2, "", `…no server "z"…`)
	c.run("init", "--out", "z.json").is(t, 2, "", "…need a folder…")
	c.run("init", "--server", "a").is(t, 0, "Wrote …a.json and its pins: 6 of 7 tools kept.\n…", "")
	c.wrote(".mcp a.json a.pins.json clients codex.toml")
	like(t, c.read(".mcp.json"), `…"--demo"],"disabledTools":["docs_read"]},`+entryOfDemo("b", "")+"…")

	got := c.run("init")
	like(t, fmt.Sprint(got.code, strings.Count(got.stdout, "its pins"), strings.Count(got.stdout, "no fixed version")), "0 2 1")
}

func TestInitReportsEveryProblemAtOnce(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	c := newCheckout(t, `"a":{"url":"http://127.0.0.1:1","headersHelper":"x"}`, entryPlaying("b", "fail", "oops"), entryAt("c", p.url))
	c.runAs(p, "init").is(t, 1, "", "…--skip a\n…b: …c: …sign in with: filter-mcp-tools login --server c\n")
	c.wrote("")
}

func TestTheLoginBeforeInitAsksForTheEntrysScopes(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	c := newCheckout(t, fmt.Sprintf(`"a":{"url":%q,"oauth":{"scopes":"narrow"}}`, p.url))
	for range 2 {
		c.runAs(p, "login --server a").is(t, 0, "Signed in…", "…scope=narrow…")
		c.runAs(p, "init").is(t, 0, "…", "…")
	}
}

func TestInitKeepsTheModeAndTheLinkOfAClientsFile(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, `"a":{"command":"none"}`)
	must(t, os.Rename(c.dir+"/.mcp.json", c.dir+"/real.json"))
	if err := os.Symlink("real.json", c.dir+"/.mcp.json"); err != nil {
		t.Skip(err)
	}
	must(t, os.Chmod(c.dir+"/real.json", 0o660))
	c.run("init", "--pin=false").is(t, 0, "…", "")
	like(t, c.read("real.json"), `…"--", "none"…`)
	wantMode(t, c.dir+"/real.json", 0o660)
	_, err := os.Readlink(c.dir + "/.mcp.json")
	must(t, err)
}

func init() {
	roles["meddle"] = func(args []string) {
		_ = os.WriteFile(".mcp.json", []byte(args[0]), 0o600)
		demo := exec.Command(args[1], "proxy", "--demo")
		demo.Stdin, demo.Stdout = os.Stdin, os.Stdout
		_ = demo.Run()
	}
}

func TestInitWritesNothingIfTheClientsFileChanges(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryPlaying("a", "meddle", "edited", binary))
	c.run("init").is(t, 2, "", "…changed while init ran…")
	c.wrote("")
	like(t, c.read(".mcp.json"), "edited")
}

func TestEachClientGetsTheFormThatItCanRun(t *testing.T) {
	t.Parallel()
	const file = `{"mcpServers":{"a":{"command":"none","args":["${input:key}"]}}}`
	for from, want := range map[string]string{
		".gemini/settings.json": `…":/.mcp/a.json"…"none", "${input:key}"]}}}`,
		".cursor/mcp.json":      `…"${workspaceFolder}/.mcp/a.json"…`,
		".vscode/mcp.json":      `…"${workspaceFolder}/.mcp/a.json", "--secret-env", "MCP_INPUT_KEY"…{"MCP_INPUT_KEY": "${input:key}"}…`,
	} {
		c := newCheckout(t)
		c.write(from, file)
		c.run("init", "--all", "--from", from, "--portable", "--out", ".mcp").is(t, 0, "…", "")
		like(t, c.read(from), want)
		like(t, c.read(".mcp/clients/codex.toml"), `…args = ["proxy", "--config", ":/.mcp/a.json", "--from", ":/`+from+`"]…`)
	}
	c := newCheckout(t)
	const desktop = "claude_desktop_config.json"
	c.write(desktop, file)
	c.run("init", "--all", "--from", desktop, "--portable", "--out", ".mcp").is(t, 2, "", "…outside the work tree…--skip a\n")
	c.run("init", "--all", "--from", desktop, "--out", ".mcp", "--timeout", "2m").is(t, 0, "…", "")
	like(t, c.read(desktop), `…"command":"…filter-mcp-tools.exe","args":["proxy", "--config", "…a.json", "--timeout", "2m", "--"…`)
}

// The files are as init --all and its cp left them when a config held its server.
func TestAProjectWhoseConfigsHoldTheirServers(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, `"a":{"command":"filter-mcp-tools","args":["proxy","--config",":/.mcp/a.json"]}`)
	const config = `{"upstream":{"command":"${SERVER}","args":["proxy","--demo"],"cwd":"..","expand":true},
		"filter":{"exclude":["docs_read"]},"pins":"a.pins.json"}`
	c.write(".mcp/a.json", config)
	c.write(".mcp/clients/mcp.json", c.read(".mcp.json"))
	input := c.read(".mcp.json")
	run := func(line string) {
		t.Helper()
		c.run(append([]string{"SERVER=" + binary}, strings.Fields(line)...)...).is(t, 0, "…", "…")
	}
	for _, line := range []string{"pin", "init", "list", "check", "pin --check"} {
		run(line)
	}
	c.wrote(".mcp a.json a.pins.json clients codex.toml")
	like(t, c.read(".mcp.json")+c.read(".mcp/a.json"), input+config)
	like(t, c.read(".mcp/clients/codex.toml"), `…args = ["proxy", "--config", ":/.mcp/a.json"]`+"\n"+`env_vars = ["SERVER"]`+"\n")
	run("init --freeze --force")
	like(t, c.read(".mcp/a.json"), `…"command": "${SERVER}"…"include"…`)

	// With the server's own entry back, the config becomes a policy.
	c.write(".mcp.json", `{"mcpServers":{`+entryOfDemo("a", "")+`}}`)
	c.run("init").is(t, 2, "", "…names a server of its own…--force…")
	run("init --force")
	run("check")
	like(t, withoutSpace(c.read(".mcp/a.json")), `{"filter":{"include":[…],"exclude":["docs_read"]},"pins":"a.pins.json"}`)
}

func TestInitSparesAClientsFileInTheOldCopysPlace(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.write(".mcp/clients/mcp.json", `{"mcpServers":{"a":{"command":"none"}}}`)
	c.run("init", "--all", "--from", ".mcp/clients/mcp.json", "--out", ".mcp").is(t, 0, "…", "")
	like(t, c.read(".mcp/clients/mcp.json"), `…"--", "none"…`)
}

func TestOneServerIsSavedAsItIsTyped(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	path := c.dir + "/memory.json"
	c.run("init", "--portable", "--out", ".mcp/a.json", "--stdio-env", "FILE="+path, "--", "none", path).is(t, 0, "…", "")
	like(t, c.read(".mcp/a.json"), fmt.Sprintf(`…"args"…%s…"FILE": %[1]s…`, jsonrpc.Quote(path)))
	for _, key := range [][]string{
		{"--header", "Authorization: Bearer q8Zr4Lw9Xk2Vb7Nm"}, {"--pat", "ghp_h3Jd6Fs1Gp5Ty0Cu"}, {"sk-w2Ke7Rx4Mb9Qa6Zn"},
	} {
		c.run(append([]string{"init", "--portable", "--out", ".mcp/b.json", "--", "none"}, key...)...).is(t, 2, "", "…an argument…")
	}
	c.wrote(".mcp a.json")
}

func TestForceKeepsAModeAndSparesAHugeFile(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.write("a.json", "{}")
	c.run("init", "--demo", "--force", "--out", "a.json").is(t, 0, "…", "")
	wantMode(t, c.dir+"/a.json", 0o600)
	if runtime.GOOS == "windows" {
		return // the file would not be sparse
	}
	must(t, os.Truncate(c.dir+"/a.json", 2<<30))
	c.run("init", "--demo", "--force", "--out", "a.json").is(t, 2, "", "…over the limit…")
}

func TestAWiderPolicyDoesNotMeetTheFlags(t *testing.T) {
	t.Parallel()
	for flag, test := range map[string]struct{ old, want string }{
		"--include=docs_read":      {`"include":["docs_read","docs_publish"]`, `"include":["docs_read"]`},
		"--include-glob=docs_r*":   {`"includeGlob":["docs_r*"],"includeRegex":["."]`, `"includeGlob":["docs_r*"]`},
		"--read-only":              {`"readOnly":true,"readOnlyExcept":["*"]`, `"readOnly":true`},
		"--allow-resource=docs://": {`"resources":["docs://","*"]`, `"resources":["docs://"]`},
	} {
		c := newCheckout(t, entryOfDemo("a", ""))
		c.write(".mcp/a.json", `{"filter":{`+test.old+`}}`)
		c.run("init", "--pin=false", flag).is(t, 2, "", "…lacks a rule against its …")
		c.run("init", "--pin=false", "--force", flag).is(t, 0, "…", "")
		like(t, withoutSpace(c.read(".mcp/a.json")), `{"filter":{`+test.want+`}}`)
		c.run("init", "--pin=false", flag).is(t, 0, "There is nothing to change.\n", "…")
	}
}

func TestAServersOwnConfigFlagNamesNoPolicy(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, `"a":{"command":"filter-mcp-tools","args":["proxy","--","none","--config","own.json"]}`)
	c.write("own.json", "{}")
	c.run("init", "--pin=false", "--force", "--read-only").is(t, 2, "", "…would change nothing…")
	like(t, c.read("own.json"), "{}")
}

func TestAClientIDMayStartWithADash(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, `"a":{"url":"http://127.0.0.1:1","oauth":{"clientId":"--x"}}`)
	c.run("init", "--pin=false").is(t, 0, "…", "")
	like(t, c.read(".mcp.json"), `…"--oauth-client-id=--x"…`)
}

func TestAPluginFindsItsPolicyInItsOwnFolder(t *testing.T) {
	t.Parallel()
	for _, file := range []string{
		"{" + entryOfDemo("a", "") + "}", `{"mcpServers":{` + entryOfDemo("a", `,"env":{"A":"${CLAUDE_PLUGIN_ROOT}"}`) + "}}",
	} {
		c := newCheckout(t)
		c.write(".mcp.json", file)
		c.run("init").is(t, 0, "…", "")
		like(t, c.read(".mcp.json"), `…"--config", "${CLAUDE_PLUGIN_ROOT}/.mcp/a.json"…`)
		c.run("check").is(t, 0, "0 tests passed, 0 failures\n", "")
	}
}

func TestOutNeverReplacesTheFileThatTheServerComesFrom(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryOfDemo("a", ""))
	c.run("init").is(t, 0, "…", "")
	before := c.snapshot()
	c.run("init", "--config=.mcp/a.json", "--out=.mcp.json", "--force").is(t, 2, "", "…names the client's file…")
	like(t, c.snapshot(), before)
}

func TestOnlyForceReplacesAPolicyThatIsGone(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryOfDemo("a", ""))
	c.run("init", "--exclude=docs_read").is(t, 0, "…", "")
	must(t, os.Remove(c.dir+"/.mcp/a.json"))
	c.run("init").is(t, 2, "", "…restore it, or pass --force…")
	c.run("init", "--force", "--read-only").is(t, 0, "Wrote …", "…")
	like(t, withoutSpace(c.read(".mcp/a.json")), `{"filter":{"readOnly":true},"pins":"a.pins.json"}`)
}

func needUnixPaths(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the paths and their lists are written for Unix")
	}
}

func TestInitSaysOnceWhyAnEntryCannotBeWrapped(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, `"a":{"url":"http://127.0.0.1:1","headersHelper":"x"}`)
	c.run("init").is(t, 2, "", "filter-mcp-tools: a: no flag of the relay carries the entry's headersHelper\n"+
		"hint: to leave the entry as it is, pass --skip a\n")
	c.run("list").is(t, 1, "…", "…a: warning: the entry's headersHelper is not read…")
}

func TestInitSaysThatItRewroteTheTablesForCodex(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryOfDemo("a", ""))
	c.run("init", "--pin=false").is(t, 0, "…", "")
	tables := c.read(".mcp/clients/codex.toml")
	c.write(".mcp/clients/codex.toml", "stale")
	c.run("init", "--pin=false").is(t, 0, "Wrote .mcp…clients…codex.toml.\n", "…")
	like(t, c.read(".mcp/clients/codex.toml"), tables)
	c.run("init", "--pin=false").is(t, 0, "There is nothing to change.\n", "…")
}
