package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	sendTool = `{"name":"send","inputSchema":{"properties":{"to":{"type":"string"},"cc":{"type":"array"},"copies":{"type":"integer"},` +
		`"files":{"type":"array","items":{"properties":{"path":{"type":"string"}}}},"headers":{"type":"object"}}}}`
	toolsForPatterns = sendTool + "," + writeTool
)

func callWith(id int, tool, arguments string) string {
	return strings.Replace(callLabel(id, arguments), "label", tool, 1)
}

func TestMistakesInPatternsAndNamesExit(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(toolsForPatterns)
	for _, test := range []struct {
		flag   string
		code   int
		stderr string
	}{
		{"--arg-like=to=a**", 2, "…like:*:to…a**…whole segment…"},
		{"--deny-arg=to=@", 2, "…deny:*:to…no word…"},
		{"--arg-range=copies=5..1", 2, "…range:*:copies…the smaller first…"},
		{"--deny-arg=*pth*=.env", 3, `…*pth*…"path"…`},
		{"--arg-like=files.pth?=docs/**", 3, `…files.pth…"files.path"…`},
		{"--arg-like=to,bc?=*@acme.example", 3, `…like:*:bc…`},
		{"--deny-arg=copies=7", 3, "…only numbers or booleans…"},
		{"--arg-like=headers.from?=*@acme.example", 0, ""},
	} {
		flags := s.with(test.flag)
		list(t, flags...).is(t, test.code, "…", test.stderr)
		if test.code != 0 {
			c := proxy(t, flags...)
			c.ask(callWith(1, "send", `{"to":"a@acme.example"}`), `{"jsonrpc":"2.0","id":1,"error":…`)
			c.end(map[int]int{2: 2, 3: 0}[test.code])
		}
	}
	s.served("tools/call send", 0)
}

func TestALiteralThatLooksLikeAPatternOnlyWarns(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(writeTool)
	for flag, advice := range map[string]string{
		"--allow-arg=path=*.md":     "--arg-like",
		"--arg-under=path=docs/*":   "--arg-like",
		"--arg-under=path=~/docs":   "${HOME}",
		"--arg-under=path=docs,src": "repeat the flag",
		"--arg-under=path=PROJ-":    "PROJ-*",
	} {
		warning, literal := "…warning…literally…"+advice+"…", flag[strings.LastIndexByte(flag, '=')+1:]
		list(t, s.with(flag)...).is(t, 0, "…", warning)
		list(t, s.with(flag, "--strict")...).is(t, 0, "…", warning)
		c := proxy(t, s.with(flag, "--strict")...).handshake()
		c.ask(callWith(1, "write", pathArgument("docs/a.md")), refusal(1, "path"))
		c.ask(callWith(2, "write", pathArgument(literal)), ran(2, "write"))
		c.end(0)
		like(t, c.stderr.String(), warning)
	}
}

func TestCheckAndTheAuditLogNameThePlace(t *testing.T) {
	t.Parallel()
	log := t.TempDir() + "/audit.jsonl"
	flags := newServer(t, "http").serve(toolsForPatterns).with("--audit-log", log,
		"--arg-like", "send:to,cc?=*@acme.example", "--deny-arg", "*path=.env*", "--arg-range", "copies?=1..3")
	check(t, flags, "--tool", "send").is(t, 0, "allowed…like:send:to\n…like:send:cc\n…range:*:copies\n…deny:*:*path\n", "")
	c, logged := proxy(t, flags...).handshake(), ""
	for _, test := range []struct{ member, rule, argument, problem string }{
		{`"cc":["private@other.example"]`, "like:send:cc", "cc", "outside"},
		{`"files":[{},{"path":"private/.env"}]`, "deny:*:*path", "files[1].path", "denied"},
		{`"copies":4`, "range:*:copies", "copies", "outside"},
	} {
		arguments := `{"to":"a@acme.example",` + test.member + `}`
		ruling := fmt.Sprintf(`"tool":"send","allowed":false,"rule":%q,"argument":%q`, test.rule, test.argument)
		got := check(t, flags, "--json", "--tool", "send", "--args", arguments)
		got.is(t, 3, "…", "")
		like(t, withoutSpace(got.stdout), "{"+ruling+",…")
		c.ask(callWith(1, "send", arguments), refusal(1, test.argument))
		logged += `{"event":"call",` + ruling + `,"problem":"` + test.problem + "\"}\n"
	}
	c.end(0)
	like(t, decisions(t, log), logged)
	mustNotShow(t, "private", c.stderr.String())
}

func TestExtraArgumentsAreNotRefusedAsUndeclared(t *testing.T) {
	t.Parallel()
	flags := newServer(t, "http").serve(writeTool).with("--arg-under", "*path=docs")
	c := proxy(t, flags...).handshake()
	c.ask(callWith(1, "write", `{"path":"docs","wait_for_previous":true,"_ui_submitted":true}`), ran(1, "write"))
	c.ask(callWith(2, "write", `{"path":"docs","trace":"a"}`), refusal(2, "trace"))
	c.end(0)
	like(t, c.stderr.String(), `…"trace"…filter.extraArguments`+"\n")

	config := writeFile(t, t.TempDir()+"/filter.json", `{"filter":{"extraArguments":["trace","log_path"]}}`)
	c = proxy(t, append([]string{"--config", config}, flags...)...).handshake()
	c.ask(callWith(1, "write", `{"path":"docs","trace":"a","wait_for_previous":true}`), ran(1, "write"))
	c.ask(callWith(2, "write", `{"path":"docs","log_path":"src"}`), refusal(2, "log_path…docs"))
	c.end(0)
	mustNotShow(t, "extraArguments", c.stderr.String())
}

func TestListPointsOutWhatAnyKindOfRuleMisses(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(toolsWithArguments)
	for _, flag := range []string{
		"--arg-like=write:path=docs/**", "--deny-arg=write:path=.env", "--arg-under=write:*path*=docs",
		"--arg-under=write,label:path?,owner?=docs",
	} {
		list(t, s.with(flag)...).is(t, 0, "…near a limited one:\n…  path: read\n…", "")
	}
}

func TestBothBuildsFollowLinksInALinkedProject(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("a symlink needs a privilege there")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	writeFile(t, dir+"/real/docs/a.md", "")
	writeFile(t, dir+"/real/.mcp/filter.json", `{"filter":{"arguments":[{"tools":["*"],"onDisk":true,`+
		`"under":{"path":["${configDir}/../docs"]},"deny":{"path":[".env"]}}]}}`)
	for link, target := range map[string]string{"link": "real", "real/docs/out": "../src", "real/docs/b.md": ".env"} {
		must(t, os.Symlink(target, dir+"/"+link))
	}
	flags := newServer(t, "stdio").serve(writeTool).with("--config", dir+"/link/.mcp/filter.json")
	for _, proxy := range []func(*testing.T, ...string) *client{proxy, minimalProxy} {
		c := proxy(t, flags...).handshake()
		c.ask(request(1, "tools/list"), result(1, "…"+dir+"/real/docs…"+dir+"/link/docs…"))
		for _, docs := range []string{dir + "/real/docs/", dir + "/link/docs/"} {
			c.ask(callWith(2, "write", pathArgument(docs+"new/a.md")), ran(2, "write"))
			for _, path := range []string{docs + "out/a.md", docs + "b.md", dir + "/link/docs/a.md/x", "docs/a.md"} {
				c.ask(callWith(3, "write", pathArgument(path)), refusal(3, "path…symlinks"))
			}
		}
		c.end(0)
	}
}

func TestInitSavesPatternsAndRangesWithTheirMeaning(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	out := dir + "/filter.json"
	config := writeFile(t, dir+"/.mcp/files.json", `{"filter":{"extraArguments":["trace"],`+
		`"arguments":[{"tools":["write"],"like":{"path":["${configDir}/../docs/**"]},"onDisk":true}]}}`)
	flags := newServer(t, "http").serve(toolsForPatterns).with("--config", config,
		"--arg-like", "send:to,cc?=*@${DOMAIN}", "--deny-arg", "*path=.env*", "--arg-range", "copies?=1..${MOST}")
	run(t, append([]string{"init", "--out", out}, flags...)...).is(t, 0, `…env_vars = ["DOMAIN", "MOST"]…`, "")

	withValues := func(args ...string) outcome {
		return run(t, append([]string{"DOMAIN=acme.example", "MOST=3"}, args...)...)
	}
	before := withValues(append([]string{"list", "--json"}, flags...)...)
	before.is(t, 0, "…*@acme.example…1 to 3…symlinks…", "")
	withValues("list", "--json", "--config", out).is(t, 0, before.stdout, "")
	for arguments, code := range map[string]int{
		`{"to":"a@acme.example","copies":3,"trace":1}`: 0, `{"to":"a@acme.example","copies":4}`: 3, `{"cc":["a@acme.example"]}`: 3,
	} {
		withValues("check", "--config", out, "--tool", "send", "--args", arguments).is(t, code, "…", "")
	}
}

func TestPortableRulesMoveWithTheCheckout(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, fmt.Sprintf(`"a":{"type":"http","url":%q}`, newServer(t, "http").serve(writeTool).url))
	c.dir, _ = filepath.EvalSymlinks(c.dir)
	docs := filepath.Join(c.dir, "docs")

	flags := []string{"--portable", "--arg-under=path=" + c.dir, "--arg-like=path=" + docs + "/**", "--deny-arg=path=" + docs + "/private"}
	c.initAll(flags...).is(t, 0, "…", "")
	like(t, withoutSpace(c.read(".mcp/a.json")), `…["${configDir}/.."]…["${configDir}/..…docs/**"]…["${configDir}/..…docs/private"]…`)

	// The same command finds nothing to add.
	c.initAll(flags...).is(t, 0, "…", "…left as it is\n")

	moved := filepath.Dir(writeFile(t, t.TempDir()+"/.git", ""))
	writeFile(t, moved+"/.mcp.json", c.read(".mcp.json"))
	config := writeFile(t, moved+"/.mcp/a.json", c.read(".mcp/a.json"))
	for path, code := range map[string]int{moved + "/docs/a": 0, moved + "/docs/private/a": 3, moved + "/a": 3, docs + "/a": 3} {
		run(t, "check", "--config", config, "--tool", "write", "--args", pathArgument(filepath.Clean(path))).is(t, code, "…", "")
	}
}
