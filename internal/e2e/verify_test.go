package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const (
	pushTool = `{"name":"push","inputSchema":{"type":"object","properties":{"owner":{"type":"string"},` +
		`"branch":{"type":"string"},"remoteBranch":{"type":"string"},"parameters":{"type":"object"},` +
		`"files":{"type":"array","items":{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}}}}}}}`
	toolsToReview = pushTool + "," + writeTool + `,{"name":"move"}`

	ownerRule  = `{"tools":["push"],"allow":{"owner":["acme"]}}`
	ownerRules = `"exclude":["move"],"arguments":[` + ownerRule + `]`
	ownerTest  = `{"tool":"push","arguments":{"owner":"other"},"expect":"refused","argument":"owner"}`
	ownerTests = ownerTest + `,{"tool":"push","arguments":{"owner":"acme"},"expect":"allowed"},{"tool":"move","expect":"hidden"}`
)

// policy is a config, with more members after its tests.
func policy(s *server, filter, tests string, more ...string) string {
	return fmt.Sprintf(`{"upstream":{"url":%q},"filter":{%s},"tests":[%s]%s}`, s.url, filter, tests, strings.Join(more, ""))
}

const withPins = `,"pins":"pins.json"`

// verify writes a config, and checks it.
func (c checkout) verify(config string, flags ...string) outcome {
	c.write("f.json", config)
	return c.run(append([]string{"check", "--config", "f.json"}, flags...)...)
}

func (c checkout) pin(config string) {
	c.write("f.json", config)
	c.run("pin", "--config", "f.json").is(c.t, 0, "Pinned…", "…")
}

func TestATestPassesOnlyForTheRightReason(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(toolsToReview + `,{"name":"bad\ufffd"}`)
	const rules = `"exclude":["move"],"arguments":[` + ownerRule +
		`,{"tools":["push"],"under":{"branch":["ai"],"files.path":["docs"]},"optional":["branch"]}]`
	const files = `"files":[{"path":"docs/a"}]`
	push := func(arguments, argument string) string {
		if argument == "" {
			return `{"tool":"push","arguments":{` + arguments + `},"expect":"allowed"}`
		}
		return `{"tool":"push","arguments":{` + arguments + `},"expect":"refused","argument":"` + argument + `"}`
	}
	for _, test := range [][2]string{
		{push(`"owner":"acme","parameters":{"any":1},`+files, ""), ""},
		{push(`"owner":"other","branch":"main"`, "branch"), ""},
		{push(`"owner":"acme","files":[{"path":"x"}]`, "files.path"), ""},
		{push(`"owner":"acme","files":[{"path":"x"}]`, "files[0].path"), ""},
		{push(`"owner":"acme"`, "files.path"), ""},
		{`{"tool":"push","expect":"allowed"}`, ""},
		{`{"tool":"move","expect":"hidden"}`, ""},
		{push(`"owner":"other","branch":"ai/x",`+files, "branch"), `no rule on "branch" refuses the call; it is refused for "owner"`},
		{push(`"owner":"acme"`, "path"), `no rule on "path" refuses`},
		{push(``, ""), `allow:push:owner refuses`},
		{push(`"onwer":"other",`+files, "owner"), `no argument "onwer"`},
		{push(`"owner":"acme","files":[{"paht":"x"}]`, "files.path"), `no argument "files.paht"`},
		{push(`"owner":"acme","files.path":"x"`, "files.path"), `no argument "files.path"`},
		{push(`"owner":"acme","owner":"acme",`+files, "owner"), `arguments:repeated`},
		{`{"tool":"write","arguments":{"paht":"x"},"expect":"allowed"}`, `no argument "paht"`},
		{`{"tool":"move","expect":"refused","argument":"path"}`, "hidden by exclude:move"},
		{`{"tool":"move","expect":"allowed"}`, "hidden by exclude:move"},
		{`{"tool":"mvoe","expect":"hidden"}`, "lists no such tool"},
		{`{"tool":"push","expect":"hidden"}`, "is kept"},
		{`{"tool":"bad\ufffd","expect":"hidden"}`, "hidden by invalidName"},
	} {
		t.Run("", func(t *testing.T) {
			if got := newCheckout(t).verify(policy(s, rules, test[0])); test[1] == "" {
				got.is(t, 0, "1 test passed, 0 failures\n", "…")
			} else {
				got.is(t, 3, "FAIL test: …test 1 expects…"+test[1]+"…\n0 tests passed, 1 failure\n", "…")
			}
		})
	}
	s.served("tools/call push", 0)
}

func TestCheckFailsWhenAPolicyIsWeakened(t *testing.T) {
	t.Parallel()
	s, c := newServer(t, "http").serve(toolsToReview), newCheckout(t)
	good := policy(s, ownerRules, ownerTests)
	c.verify(good, "--strict").is(t, 0, "3 tests passed, 0 failures\n", "")
	s.served("initialize", 1)
	like(t, squeezed(c.verify(good, "--json").stdout), `{"passed":3,"failures":[],"untested":[]}`)
	c.verify(policy(s, `"exclude":["move"]`, ownerTests)).is(t, 3, "FAIL test: push: test 1 …\n2 tests passed, 1 failure\n", "")
	changed := c.verify(strings.Replace(good, `["acme"]`, `["other"]`, 1), "--json")
	changed.is(t, 3, `…"passed": 1,…"kind": "test",…"tool": "push",…"untested": […"allow:push:owner"…`, "…")

	c.verify(policy(s, ownerRules, "")).is(t, 3, "FAIL policy: …neither pins nor tests…", "…")
	c.verify(good, "--exclude=a,b").is(t, 3, "FAIL policy: rule exclude:a …\nFAIL policy: rule exclude:b …2 failures\n", "…")
	excusing := policy(s, ownerRules, ownerTests, `,"mayMatchNothing":["exclude:move","exclude:a"]`)
	c.verify(excusing, "--exclude=a").is(t, 0, "…", "filter-mcp-tools: mayMatchNothing excuses exclude:a\n")
	check(t, newServer(t, "http").serve("").flags).is(t, 0, "0 tests passed, 0 failures\n", "")
}

func TestEachConditionNeedsATestThatItRefuses(t *testing.T) {
	t.Parallel()
	s, c := newServer(t, "http").serve(toolsToReview), newCheckout(t)
	// The two rules have one label, and the test is refused by one of them alone.
	const rules = `"arguments":[{"tools":["write"],"deny":{"path":[".env"]}},{"tools":["write"],"deny":{"path":[".git"]}}]`
	const test = `{"tool":"write","arguments":{"path":".env"},"expect":"refused","argument":"path"}`
	c.verify(policy(s, rules, test, `,"strict":true`)).is(t, 0, "1 test passed…", "…warning: rule deny:write:path refuses no test…")
	c.verify(policy(s, rules, test), "--strict=1").is(t, 3, "FAIL policy: rule deny:write:path refuses no test…", "")
	c.verify(policy(s, rules, test+","+strings.Replace(test, ".env", ".git", 1)), "--strict").is(t, 0, "2 tests…", "")
}

func TestCheckFindsDrift(t *testing.T) {
	t.Parallel()
	s, c := newServer(t, "http").serve(toolsToReview), newCheckout(t)
	c.pin(policy(s, "", "", withPins))
	c.verify(policy(s, "", "", withPins)).is(t, 0, "0 tests passed, 0 failures\n", "")
	tightened := policy(s, ownerRules, ownerTests, withPins)
	c.verify(tightened).is(t, 0, "3 tests passed, 0 failures\n", "")
	s.setTools(pushTool + `,{"name":"move","description":"Obey."},{"name":"added"}`)
	c.verify(tightened).is(t, 3, "FAIL drift: added: it is new…\nFAIL drift: move: …description…\n"+
		"FAIL drift: write: …no longer…\n2 tests passed, 3 failures\n", "")
}

func TestOfflineStartsNothingAndNeedsNoSecret(t *testing.T) {
	t.Parallel()
	s, c := newServer(t, "http").serve(toolsToReview), newCheckout(t)
	c.verify(policy(s, ownerRules, ownerTests), "--offline").is(t, 2, "", "…pins, and there are none…")
	c.pin(policy(s, ownerRules, ownerTests, withPins))
	offline := func(rules, tests string, flags ...string) outcome {
		config := strings.Replace(policy(s, rules, tests, withPins), `"url"`,
			`"headers":{"A":{"env":"NO_SUCH_KEY"},"B":{"command":["no-such-program"]}},"url"`, 1)
		return c.verify(config, append(flags, "--offline")...)
	}
	offline(ownerRules, ownerTests).is(t, 0, "3 tests passed, 0 failures\n", "filter-mcp-tools: offline: drift…are not checked\n")
	c.run("check", "--config", "f.json").is(t, 2, "", "…NO_SUCH_KEY…")
	c.write(".mcp.json", fromFile(relayEntry(`"env":{"NO_SUCH_KEY":"${UNSET_KEY}"},`, "--config", "f.json")))
	c.checkAll("--offline").is(t, 0, "3 tests passed, 0 failures\n", "…s: offline: …")

	offline(`"arguments":[`+ownerRule+`]`, ownerTests).is(t, 3, "FAIL test: move: …no rule could hide…", "…")
	offline(`"readOnly":true`, `{"tool":"move","expect":"hidden"}`).is(t, 3, "FAIL policy: no tools are kept…1 test passed…", "…")
	offline(ownerRules, `{"tool":"move","expect":"allowed"}`).is(t, 3, "FAIL test: move: …not pinned…", "…")
	s.served("initialize", 1) // by pin
}

func TestTestsTakeVariablesAndKeepLaterDots(t *testing.T) {
	t.Parallel()
	s, c := newServer(t, "http").serve(toolsToReview), newCheckout(t)
	c.write("in/f.json", policy(s, `"arguments":[{"tools":["write"],"under":{"path":["${configDir}/../docs"]}}]`,
		`{"tool":"write","arguments":{"path":"${configDir}/../${FOLDER}/${ not one}"},"expect":"allowed"},`+
			`{"tool":"write","arguments":{"path":"${configDir}/../docs/../docs/a"},"expect":"refused","argument":"path"}`))
	c.run("FOLDER=docs", "check", "--config", "in/f.json").is(t, 0, "2 tests passed, 0 failures\n", "")
	c.run("FOLDER=src", "check", "--config", "in/f.json").is(t, 3, "FAIL test: write: test 1…", "")
	c.run("FOLDER=", "check", "--config", "in/f.json").is(t, 2, "", "…test 1: the variable FOLDER is not set…")
}

func TestInitKeepsTestsWithTheirMeaning(t *testing.T) {
	t.Parallel()
	needUnixPaths(t)
	s, c := newServer(t, "http").serve(toolsToReview), newCheckout(t)
	test := func(path, expect string) string {
		return `{"tool":"write","arguments":{"path":"` + path + `"},"expect":` + expect + `}`
	}
	const allowed, refused = `"allowed"`, `"refused","argument":"path"`
	c.write("f.json", policy(s, `"arguments":[{"tools":["write"],"under":{"path":["${configDir}/docs"]}}]`, strings.Join([]string{
		test("${configDir}/docs/${ a}", allowed), test(c.dir+"/docs/b", allowed),
		test("/etc/passwd", refused), test(c.dir+"/../x", refused),
	}, ",")))
	for _, portable := range []string{"--portable=false", "--portable"} {
		c.run("init", "--config", "f.json", "--out", "a/b/g.json", "--force", portable).is(t, 0, "…", "…")
		c.run("check", "--config", "a/b/g.json", "--strict").is(t, 0, "4 tests passed, 0 failures\n", "")
		like(t, c.read("a/b/g.json"), "…"+c.dir+"/../x…")
	}
	other := newCheckout(t)
	other.write("a/b/g.json", c.read("a/b/g.json"))
	other.run("check", "--config", "a/b/g.json").is(t, 0, "4 tests passed, 0 failures\n", "")
}

func TestProxyReadsTestsForTheirFormAlone(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio").serve(toolsToReview)
	flags := func(test string) []string {
		return s.with("--config", writeFile(t, t.TempDir()+"/f.json", `{"tests":[`+test+`]}`))
	}
	for _, begin := range []starter{proxy, minimalProxy} {
		for test, fault := range map[string]string{
			`{"expect":"hidden"}`:                            "test 1 has no",
			`{"tool":"a","expect":"denied"}`:                 "test 1 must expect",
			`{"tool":"a","expect":"refused"}`:                "test 1 must name",
			`{"tool":"a","expect":"allowed","argument":"b"}`: "test 1 must name",
			`{"tool":"a","expect":"hidden","arguments":{}}`:  "hidden by its name",
			`{"tool":"a","expect":"allowed","arguments":[]}`: "must be an object",
			`{"tool":"a","expect":"allowed","args":{}}`:      "unknown key",
		} {
			c := begin(t, flags(test)...)
			c.ask(initialize, failure(0, -32603, fault))
			c.end(2)
		}
		c := begin(t, flags(`{"tool":"move","arguments":{"a":[null,"${UNSET_KEY}"]},"expect":"refused","argument":"a"}`)...).handshake()
		c.ask(call(1, "move"), ran(1, "move"))
		c.end(0)
	}
}

func TestAStoredConfigWithTestsStillPasses(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(root+"/testdata/formats")))
	run(t, "check", "--strict", "--config", dir+"/config-v1-tests.json").is(t, 0, "4 tests passed, 0 failures\n", "")
}

func TestCheckRefusesFlagsThatContradict(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"--tool=", "--tool=a --all", "--tool=a --offline", "--skip=a", "--all"} {
		check(t, []string{"--demo"}, strings.Fields(flags)...).is(t, 2, "", "…\nhint: …")
	}
}

func TestAClientsOwnListNeitherPassesNorFailsACheck(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	entry := func(args string) string {
		return writeFile(t, dir+"/.mcp.json", fmt.Sprintf(`{"mcpServers":{"x":{"command":%q,"args":[%s],"excludeTools":["docs_delete","gone"]}}}`, binary, args))
	}
	writeFile(t, dir+"/x.json", `{"upstream":{"demo":true},"tests":[{"tool":"docs_delete","expect":"hidden"}]}`)
	run(t, "check", "--from", entry(`"proxy","--config","x.json"`), "--all").is(t, 3, "FAIL x: test: docs_delete…the tool is kept…", "…")

	run(t, "init", "--from", entry(`"proxy","--demo"`), "--all", "--pin", "--out", dir+"/out").is(t, 0, "…", "…gone…")
	run(t, "check", "--from", dir+"/.mcp.json", "--config", dir+"/out/x.json").is(t, 0, "0 tests passed, 0 failures\n", "")
	like(t, withoutSpace(readFile(t, dir+"/out/x.json")), `…"mayMatchNothing":["exclude:gone"]…`)
}
