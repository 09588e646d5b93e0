package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
)

func (c checkout) git(args ...string) {
	c.t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		c.t.Skip("git is not installed")
	}
	cmd := exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@a.example"}, args...)...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("git %s: %v: %s", args, err, out)
	}
}

func (c checkout) commit() {
	c.git("add", "-A")
	c.git("commit", "--allow-empty", "-m", "Change the policy")
}

// state is a project's files, by path. The path "entry" stands for the members of the one entry, s.
type state map[string]string

const twoPins = `{"version":1,"protocolVersion":"2025-11-25","tools":[
	{"name":"get","inputSchema":{"type":"object","properties":{"owner":{"type":"string"}}}},
	{"name":"put","inputSchema":{"type":"object","properties":{"owner":{"type":"string"}}}}]}`

// relayed is an entry with these words after its config. No program of its server's name exists.
func relayed(words string) string {
	args, _ := json.Marshal(strings.Fields("proxy --config :/.mcp/s.json " + words))
	return `"command":"filter-mcp-tools","args":` + string(args)
}

func pinnedWith(members string) string { return `{"pins":"s.pins.json",` + members + "}" }

// put writes the files, and deletes those with no text.
func (c checkout) put(files state) {
	for path, content := range files {
		if path == "entry" {
			path, content = ".mcp.json", `{"mcpServers":{"s":{`+content+"}}}"
		}
		must(c.t, os.MkdirAll(filepath.Dir(c.dir+"/"+path), 0o700))
		if c.write(path, content); content == "" {
			must(c.t, os.Remove(c.dir+"/"+path))
		}
	}
}

// changed commits a pinned server with old laid over it, and then lays now over that.
func changed(t *testing.T, old, now state) checkout {
	c := checkout{t, t.TempDir()}
	c.git("init", "-b", "main")
	c.put(state{"entry": relayed("-- srv@2"), ".mcp/s.json": pinnedWith(`"filter":{}`), ".mcp/s.pins.json": twoPins})
	c.put(old)
	c.commit()
	c.put(now)
	return c
}

// says fails unless the output has these words, and the exit code that goes with them.
func (o outcome) says(t *testing.T, code int, words string) {
	t.Helper()
	isCalm := strings.Contains(o.stdout, "Nothing new")
	if o.code != code || isCalm != (code == 0) || !strings.Contains(o.stdout+o.stderr, words) {
		t.Errorf("exit code %d, want %d and %q\nstdout: %s\nstderr: %s", o.code, code, words, o.stdout, o.stderr)
	}
}

func TestDiffRows(t *testing.T) {
	t.Parallel()
	entry := func(members string) state { return state{"entry": members} }
	flags := func(words string) state { return entry(relayed(words + " -- srv@2")) }
	policy := func(members string) state { return state{".mcp/s.json": pinnedWith(members)} }
	servers := func(members string) state { return state{".mcp.json": `{"mcpServers":{` + members + "}}"} }
	holding := func(upstream, more string) state {
		return state{"entry": relayed("") + more, ".mcp/s.json": pinnedWith(`"upstream":{` + upstream + "}")}
	}
	moved := func(members string) state {
		return state{"entry": strings.Replace(relayed("-- srv@2"), "s.json", "a/s.json", 1), ".mcp/a/s.json": pinnedWith(members), ".mcp/a/s.pins.json": twoPins}
	}
	const (
		plain     = `"command":"srv@2"`
		hosted    = `"type":"http","url":"https://a.example/mcp","headers":{"X-Team":"${TEAM}"}`
		carried   = `,"env":{"MCP_URL":"https://a.example/mcp","MCP_HEADER_X_TEAM":"${TEAM}"}`
		carriers  = "--secret-env TEAM --url-env MCP_URL --header-env X-Team=MCP_HEADER_X_TEAM"
		owner     = `"filter":{"arguments":[{"tools":["*"],"allow":{"owner":["${ORG}"]}}]}`
		ownFolder = `"filter":{"arguments":[{"tools":["*"],"under":{"owner":["${configDir}"]}}]}`
		settings  = ".claude/settings.json"
	)
	inTree := strings.Replace(relayed("-- srv@2"), "filter-", "./bin/filter-", 1)
	asking := func(inputs string) state {
		return state{".mcp.json": `{"servers":{"s":{"command":"a","env":{"A":"\u0024{input:a}"}}},` + inputs + "}"}
	}
	const input = `"inputs":[{"id":"a","default":"x"}]`
	inShell := entry(`"command":"sh","args":["-c","filter-mcp-tools proxy --config .mcp/s.json -- a"]`)
	for name, row := range map[string]struct {
		old, now state
		code     int
		words    string
	}{
		"nothing":            {policy(owner), nil, 0, "since HEAD, on 1 server."},
		"comments and tests": {policy(owner), policy("// why\n" + `"tests":[{"tool":"get","expect":"allowed"}],` + owner), 0, ""},
		"a BOM":              {state{".mcp/s.json": "\uFEFF" + pinnedWith(owner)}, policy(owner), 0, ""},
		"a flag for a rule":  {policy(owner), state{"entry": relayed("--allow-arg owner=${ORG} -- srv@2"), ".mcp/s.json": pinnedWith(`"filter":{}`)}, 0, ""},
		"a value in a flag":  {flags("--allow-arg owner=a"), flags("--allow-arg owner=a,b"), 3, `owner: now also allows "b"`},

		"a new server":        {servers(""), flags(""), 3, "s\n  a new server\n\n1 of 1 server may allow more than at HEAD.\n"},
		"no client's file":    {state{".mcp.json": ""}, entry(plain), 3, "a new server, which does not run the relay"},
		"a server that's off": {state{settings: `{"disabledMcpjsonServers":["s"]}`}, state{settings: "{}"}, 3, "turned on"},
		"turning it off":      {nil, state{settings: `{"disabledMcpjsonServers":["s"]}`}, 0, ""},
		"a server is gone":    {nil, state{".mcp.json": `{"mcpServers":{}}`, ".mcp/s.json": ""}, 0, ""},
		"no relay":            {nil, entry(plain), 3, "no longer runs the relay"},
		"a version":           {nil, entry(relayed("-- npx srv@3")), 3, `the server changed: args none -> ["srv@3"]`},
		"unfiltered":          {entry(plain), entry(`"command":"srv@3"`), 3, `command "srv@2" -> "srv@3"`},
		"the relay's command": {nil, entry(inTree), 3, "./bin/filter"},
		"behind such a relay": {state{"entry": inTree, ".mcp/s.json": pinnedWith(owner)}, policy(`"filter":{}`), 3, "no longer limited"},
		"env":                 {nil, entry(relayed("-- srv@2") + `,"env":{"ORG":"other"}`), 3, `env.ORG none -> "other"`},
		"an unknown key":      {nil, entry(relayed("-- srv@2") + `,"envFile":"x"`), 3, "envFile"},
		"a key like a path":   {entry(plain + `,"env":{"A":"1"},"env.A":"1"`), entry(plain + `,"env":{"A":"2"},"env.A":"1"`), 3, "env.A"},

		"wrapped":                 {entry(`"command":"./srv","cwd":"a","args":["${X}"]`), entry(relayed("-- ./srv ${X}") + `,"cwd":"a"`), 0, ""},
		"wrapped, and another":    {entry(plain), entry(relayed("-- srv@3")), 3, "srv@3"},
		"wrapped by a script":     {entry(plain), entry(inTree), 3, "./bin/filter"},
		"wrapped, with env":       {entry(plain), flags("--stdio-env A=1"), 3, "env.A"},
		"wrapped, hosted":         {entry(hosted), entry(relayed(carriers) + carried), 0, ""},
		"wrapped, with scopes":    {entry(hosted + `,"oauth":{"scopes":["a"]}`), entry(relayed(carriers+" --oauth-scope a") + carried), 0, ""},
		"wrapped, without scopes": {entry(hosted + `,"oauth":{"scopes":["a"]}`), entry(relayed(carriers) + carried), 3, "oauth.scope"},
		"wrapped, another host":   {entry(hosted), entry(relayed(carriers) + strings.Replace(carried, "a.example", "b.example", 1)), 3, "b.example"},
		"moved to a config":       {entry(plain + `,"env":{"A":"${A}"}`), holding(plain+`,"cwd":"..","env":{"A":"${A}"}`, ""), 0, ""},
		"moved, to a new folder":  {entry(plain), holding(plain, ""), 3, "cwd"},
		"moved, under other env":  {entry(plain + `,"env":{"A":"${A}"}`), holding(plain+`,"cwd":"..","env":{"A":"${A}"}`, `,"env":{"A":"x"}`), 3, "env.A"},
		"moved, hosted":           {entry(hosted), holding(hosted[len(`"type":"http",`):]+`,"oauth":{"optional":true}`, ""), 0, ""},

		"a list is longer":  {entry(relayed("-- a") + `,"includeTools":["get"]`), entry(relayed("-- a") + `,"includeTools":["get","put"]`), 3, "new tool: put"},
		"a list hides more": {nil, entry(relayed("-- srv@2") + `,"excludeTools":["get"]`), 0, ""},
		"a list, no pins":   {entry(plain + `,"disabledTools":["get"]`), entry(plain), 3, "no pins"},

		"a log is added":     {nil, policy(`"auditLog":"a"`), 0, ""},
		"a log is moved":     {policy(`"auditLog":"a"`), policy(`"auditLog":"b"`), 3, "audit log"},
		"a config is moved":  {policy(owner), moved(owner), 0, ""},
		"with ${configDir}":  {policy(ownFolder), moved(ownFolder), 3, "${configDir}"},
		"an entry's new one": {policy(owner), moved(`"filter":{}`), 3, "no longer limited"},

		"an input":           {asking(input), asking(`"inputs":[{"id":"a","default":"y"}]`), 3, "inputs"},
		"an input, twice":    {asking(input), asking(input + `,"inputs":[{"id":"a","type":"command"}]`), 3, "inputs"},
		"a settings' input":  {asking(`"mcp":{` + input + "}"), asking(`"mcp":{}`), 3, "inputs"},
		"an unused input":    {asking(input), asking(`"inputs":[{"id":"b"}, {"default":"x", "id":"a"}]`), 0, ""},
		"a sandbox":          {asking(`"sandbox":{"network":{}}`), asking(`"sandbox":{}`), 3, "sandbox"},
		"a variable's time":  {flags("--timeout ${T} --max-message-bytes=${M}"), nil, 0, ""},
		"another variable's": {flags("--timeout ${T}"), flags("--timeout ${U}"), 3, "${U}"},
		"a default's commas": {policy(strings.Replace(owner, "ORG", "ORG:-a,b", 1)), state{"entry": relayed("--allow-arg owner=${ORG:-a,b} -- srv@2"), ".mcp/s.json": pinnedWith(`"filter":{}`)}, 3, "allow-arg"},
		"a relay in a shell": {inShell, policy(`"filter":{}`), 2, "cannot be followed"},
		"a relay's relay":    {entry(relayed("-- filter-mcp-tools proxy --pins p.json -- a")), nil, 2, "cannot be followed"},
		"out of the shell":   {inShell, flags(""), 3, "the server changed"},
		"each one's error":   {servers(`"s":{` + plain + `},"t":{` + plain + "}"), servers(`"s":{` + relayed("--a") + `},"t":{` + relayed("--novel") + "}"), 2, "--novel"},

		"a damaged config":     {nil, policy(`"filtre":{}`), 2, "filtre"},
		"a damaged old config": {policy(`,`), policy(owner), 2, "at HEAD"},
		"damaged pins":         {nil, state{".mcp/s.pins.json": "{}"}, 2, "unreadable"},
		"a damaged client":     {state{".mcp.json": "{"}, flags(""), 2, "at HEAD"},
		"a damaged rule":       {nil, policy(`"filter":{"excludeRegex":["("]}`), 2, ""},
		"a name twice":         {nil, servers(`"s":{` + plain + `},"s":{` + plain + "}"), 2, "twice"},
		"a name was twice":     {servers(`"s":{` + plain + `},"s":{` + plain + "}"), entry(plain), 2, "twice"},
		"a variable picks":     {flags("--exclude ${X}"), nil, 2, "--exclude has a variable"},
		"a variable's glob":    {flags("--allow-arg ${X}:owner=a"), nil, 2, "--allow-arg has a variable"},
		"an unknown flag":      {nil, flags("--novel"), 2, "--novel"},
		"the relay's help":     {nil, flags("--help"), 2, "help"},
		"git lacks a config":   {state{".mcp/s.json": ""}, policy(owner), 2, "git lacks"},
		"git lacks pins":       {state{".mcp/s.pins.json": ""}, state{".mcp/s.pins.json": twoPins}, 2, "git lacks"},
		"pins are outside":     {state{".mcp/s.json": `{"pins":"../../p.json"}`}, policy(owner), 2, "outside the work tree"},
		"two requests":         {state{".mcp/s.json": `{"pins":"s.pins.json\nHEAD"}`}, policy(owner), 2, "control character"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			changed(t, row.old, row.now).run("diff").says(t, row.code, row.words)
		})
	}
}

// A case is the flags before and after, split at a bar. Nothing may be loosened by one that has none.
func TestDiffKnowsEveryFlagOfProxy(t *testing.T) {
	t.Parallel()
	const local, hosted = " -- srv", " --url https://a.example"
	cases := map[string]string{
		"config": "", "from": "", "server": "", // the rows follow the first, and the others cannot be compared
		"url": hosted + "|--url https://b.example", "url-env": "--url-env A|--url-env B", "demo": local + "|--demo",
		"stdio-command": "--stdio-command a|--stdio-command b", "stdio-arg": "--stdio-command a|--stdio-command a --stdio-arg b",
		"pins":                    "--pins :/one.json" + local + "|" + local,
		"ignore-case":             "--ignore-case --exclude GET" + local + "|--exclude GET" + local,
		"allow-resource":          "--allow-resource a:" + local + "|--allow-resource b:" + local,
		"read-only-except":        "--read-only" + local + "|--read-only-except get" + local,
		"oauth-grant":             hosted + "|--oauth-grant authorization-code" + hosted,
		"oauth-client-secret-env": "--oauth-client-id a" + hosted + "|--oauth-client-id a --oauth-client-secret-env A" + hosted,
	}
	for server, dropped := range map[string]string{
		local: `audit-log=a secret-env=A timeout=1s max-message-bytes=9999 stdio-cwd=a stdio-env=A=1 include=get include-glob=g*
			include-regex=g tools=g* exclude=get exclude-glob=g* exclude-regex=g allow-arg=owner=a arg-under=owner=a arg-like=owner=a*
			deny-arg=owner=a arg-range=owner=1..2 forbid-arg=owner verbose read-only allow-empty strict mcp-apps audit-values`,
		hosted: `transport=sse header=A:b header-env=A=B ca-file=a oauth oauth-client-id=a oauth-scope=a oauth-port=8976
			oauth-redirect-uri=http://127.0.0.1:8976/a oauth-param=a=b`,
	} {
		for _, word := range strings.Fields(dropped) {
			name, _, _ := strings.Cut(word, "=")
			cases[name] = "--" + word + server + "|" + server
		}
	}
	set := flag.NewFlagSet("proxy", flag.ContinueOnError)
	_, _ = config.Parse(set, []string{"--demo"})
	c := changed(t, state{"one.json": strings.Replace(twoPins, `"put"`, `"other"`, 1)}, nil)
	set.VisitAll(func(f *flag.Flag) {
		pair, isKnown := cases[f.Name]
		if !isKnown {
			t.Errorf("diff has not been told about --%s", f.Name)
		}
		if old, now, hasCase := strings.Cut(pair, "|"); hasCase {
			c.put(state{"entry": relayed(old)})
			c.commit()
			c.put(state{"entry": relayed(now)})
			t.Run(f.Name, func(t *testing.T) { c.run("diff").says(t, 3, "") })
		}
	})
	c.put(state{"entry": relayed("--from a.json --server a")})
	c.run("diff").says(t, 2, "another file")
}

// keysIn returns the name of each property that a schema declares, at any depth.
func keysIn(schema any) (keys []string) {
	switch schema := schema.(type) {
	case []any:
		for _, each := range schema {
			keys = append(keys, keysIn(each)...)
		}
	case map[string]any:
		properties, _ := schema["properties"].(map[string]any)
		keys = append(slices.Collect(maps.Keys(properties)), keysIn(slices.Collect(maps.Values(schema)))...)
	}
	return keys
}

// Each case is a config that diff must tell from the same one with ‹…› left out.
func TestDiffKnowsEveryKeyOfTheSchema(t *testing.T) {
	t.Parallel()
	local := func(members string) string { return pinnedWith(`"upstream":{"command":"a"}` + members) }
	child := func(members string) string { return pinnedWith(`"upstream":{"command":"a"` + members + "}") }
	hosted := func(members string) string {
		return pinnedWith(`"upstream":{"url":"https://a.example"` + members + "}")
	}
	signIn := func(members string) string { return hosted(`,"oauth":{"clientId":"a"` + members + "}") }
	filter := func(members string) string { return local(`,"filter":{` + members + "}") }
	rule := func(members string) string { return filter(`"arguments":[{` + members + "}]") }
	cases := []string{
		`{"upstream":{"demo":true}‹,"pins":"s.pins.json"›}`, local(`‹,"auditLog":"a"›`), local(`‹,"auditValues":true›`),
		local(`‹,"allowEmpty":true›`), local(`‹,"strict":true›`), local(`‹,"mcpApps":true›`), local(`‹,"mayMatchNothing":["exclude:a"]›`),
		child(`‹,"args":["a"]›`), child(`‹,"cwd":"a"›`), child(`‹,"env":{"A":"a"}›`), child(`‹,"expand":true›`), child(`‹,"inheritCwd":true›`),
		hosted(`‹,"transport":"sse"›`), hosted(`‹,"caFile":"a"›`), hosted(`‹,"oauth":{}›`), hosted(`,"headers":{"A":{"file":"a"‹,"prefix":"a"›}}`),
		signIn(`‹,"clientSecretEnv":"A"›`), signIn(`‹,"scope":"a"›`), signIn(`‹,"port":8976›`), signIn(`‹,"grant":"authorization-code"›`),
		signIn(`‹,"redirectUri":"http://127.0.0.1:8976/a"›`), signIn(`‹,"optional":true›`), signIn(`‹,"params":{"a":"b"}›`),
		filter(`‹"include":["get"]›`), filter(`‹"includeGlob":["g*"]›`), filter(`‹"includeRegex":["g"]›`), filter(`‹"readOnly":true›`),
		filter(`‹"exclude":["get"]›`), filter(`‹"excludeGlob":["g*"]›`), filter(`‹"excludeRegex":["g"]›`), filter(`‹"readOnlyExcept":["get"]›`),
		filter(`"exclude":["GET"]‹,"ignoreCase":true›`), filter(`‹"descriptions":{"get":"a"}›`), filter(`‹"resources":[]›`), filter(`‹"extraArguments":["a"]›`),
		rule(`"tools":["*"],"forbid":["owner"]‹,"except":["get"]›`), rule(`"tools":["*"],"like":{"owner":["a"]}‹,"optional":["owner"]›`),
		rule(`"tools":["*"],"under":{"owner":["/a"]}‹,"onDisk":true›`), rule(`"tools":["*"],"allow":{"owner":["a"‹,"b"›]}`),
		rule(`"tools":["*"],"deny":{"owner":["a"‹,"b"›]}`), rule(`"tools":["*"],"range":{"owner":[1,2‹0›]}`),
	}
	var schema any
	must(t, json.Unmarshal([]byte(readFile(t, root+"/config/schema.json")), &schema))
	changesNothing := []string{"$schema", "tests", "tool", "expect", "argument"}
	for _, key := range keysIn(schema) {
		if !strings.Contains(strings.Join(cases, ""), `"`+key+`"`) && !slices.Contains(changesNothing, key) {
			t.Errorf("diff has not been told about %q", key)
		}
	}
	c := changed(t, state{"entry": relayed("")}, nil)
	for _, text := range cases {
		before, rest, _ := strings.Cut(text, "‹")
		part, after, _ := strings.Cut(rest, "›")
		code := 0
		for _, pair := range [][2]string{{part, ""}, {"", part}} {
			c.write(".mcp/s.json", before+pair[0]+after)
			c.commit()
			c.write(".mcp/s.json", before+pair[1]+after)
			code = cmp.Or(code, c.run("diff").code)
		}
		if code != 3 {
			t.Errorf("exit code %d for %s", code, text)
		}
	}
}

func TestDiffInEveryKindOfCheckout(t *testing.T) {
	t.Parallel()
	c := changed(t, state{"entry": relayed("--exclude put -- a"), "sub/file": "a"}, state{"entry": relayed("-- a")})
	c.git("branch", "base")
	checkout{t, c.dir + "/sub"}.run("diff").says(t, 3, "new tool: put")
	c.commit()
	c.run("diff").says(t, 0, "")
	c.run("diff", "base", "--server", "s", "--json").says(t, 3, `"kind": "tool"`)

	linked, shallow := checkout{t, t.TempDir()}, checkout{t, t.TempDir()}
	c.git("worktree", "add", linked.dir)
	linked.run("diff", "HEAD~1").says(t, 3, "new tool: put")
	shallow.git("clone", "--depth=1", "--no-local", c.dir, ".")
	shallow.run("diff", "origin/base").says(t, 2, "fetch it first")
	shallow.git("fetch", "--depth=1", "origin", "base")
	shallow.run("diff", "FETCH_HEAD").says(t, 3, "new tool: put")

	checkout{t, t.TempDir()}.run("diff").says(t, 2, "no git work tree")
	noGit := command("PATH=", "diff")
	noGit.Dir = c.dir
	finish(t, noGit).says(t, 2, "install git")
	for _, args := range [][]string{
		{""}, {"HEAD\nbase"}, {"HEAD:sub"}, {"--", "--help"}, {"a commit 1"}, {"HEAD", "base"}, {"--server", "other"}, {"--server="},
		{"--server=s", "--server=t"}, {"--from", "none.json"}, {"--config", "none.json"}, {"--exclude", "a"},
	} {
		c.run(append([]string{"diff"}, args...)...).says(t, 2, "hint:")
	}
}

func TestDiffOfAPolicyAlone(t *testing.T) {
	t.Parallel()
	c := changed(t, state{".gitignore": ".mcp.json", ".mcp/s.json": pinnedWith(`"filter":{"exclude":["put"]}`)}, nil)
	c.run("diff", "--config", ".mcp/s.json").says(t, 0, "")
	c.put(state{".mcp.json": "", ".mcp/s.json": pinnedWith(`"filter":{}`)})
	c.run("diff", "--config", ":/.mcp/s.json").says(t, 3, "new tool: put")
	// An entry that runs it is compared too.
	changed(t, nil, state{"entry": relayed("-- srv@3")}).run("diff", "--config", ".mcp/s.json").says(t, 3, "srv@3")
	// So is one that ran it, or that is the first of its file.
	changed(t, nil, state{"entry": `"command":"srv@2"`}).run("diff", "--config", ".mcp/s.json").says(t, 3, "no longer runs the relay")
	c = changed(t, nil, state{".mcp.json": `{"mcpServers":{}}`})
	c.commit()
	c.put(state{"entry": relayed("-- a")})
	c.run("diff", "--config", ".mcp/s.json").says(t, 3, "a new server")
}

func TestDiffFollowsLinksOnlyInTheWorkTree(t *testing.T) {
	t.Parallel()
	needUnixPaths(t)
	c := changed(t, state{".mcp/s.json": "", "real.json": pinnedWith(`"filter":{"exclude":["put"]}`)}, nil)
	must(t, os.Symlink("../real.json", c.dir+"/.mcp/s.json"))
	must(t, os.Symlink(t.TempDir(), c.dir+"/.claude"))
	c.commit()
	c.write("real.json", pinnedWith(`"filter":{}`))
	c.run("diff").says(t, 3, "new tool: put")
	c.put(state{".claude/pins.json": twoPins, "real.json": `{"pins":"../.claude/pins.json"}`})
	c.run("diff").says(t, 2, "outside the work tree")
	c.commit()
	c.write("real.json", pinnedWith(`"filter":{}`))
	c.run("diff").says(t, 2, "at HEAD")
}

func TestDiffShowsNoSecretAndNoCommand(t *testing.T) {
	t.Parallel()
	const entries = `"::error::a\u001b":{"command":"a"},
		"s":{"command":"a","args":["--token","hunter2-a","https://a.example/?k=hunter2-b","\n##[error]"],
			"env":{"DB_PASSWORD":"hunter2-c","API_KEY":"${K:-hunter2-d}"},"url":"https://u:hunter2-e@a.example/s/hunter2-f/mcp",
			"headers":{"X-Team":"hunter2-g"},"oauth":{"clientSecret":"hunter2-h"}}`
	c := changed(t, state{"entry": `"command":"a"`}, state{".mcp.json": `{"mcpServers":{` + entries + "}}"})
	plain, asJSON := c.run("diff"), c.run("diff", "--json")
	plain.says(t, 3, "a.example")
	for _, unsafe := range []string{"hunter2", "\x1b", "\n::", "##["} {
		if strings.Contains("\n"+plain.stdout, unsafe) {
			t.Errorf("%q is in %s", unsafe, plain.stdout)
		}
	}
	if !json.Valid([]byte(asJSON.stdout)) || strings.Contains(asJSON.stdout, "hunter2") {
		t.Error(asJSON.stdout)
	}
}

func TestTighteningKeepsThePolicysTestsPassing(t *testing.T) {
	t.Parallel()
	c := changed(t, state{"entry": `"command":"filter-mcp-tools","args":["proxy","--config",":/.mcp/s.json"]`, ".mcp/s.pins.json": ""}, nil)
	const old = `{"upstream":{"demo":true},"pins":"s.pins.json",
		"filter":{"arguments":[{"tools":["docs_publish"],"under":{"page":["drafts"]}}]},
		"tests":[{"tool":"docs_publish","arguments":{"page":"a"},"expect":"refused","argument":"page"},
			{"tool":"docs_publish","expect":"allowed"},{"tool":"docs_search","expect":"allowed"}]}`
	c.put(state{".mcp/s.json": old, "log": callLine("s", "docs_search", true)})
	c.run("pin")
	c.commit()
	o := c.run("init", "--config", ".mcp/s.json", "--freeze", "--used", "log", "--out", ".mcp/s.json", "--force")
	if !strings.Contains(o.stderr, "their tests expect that: docs_publish") || c.read(".mcp/s.json.bak") != old {
		t.Errorf("the old tests are lost in silence: %s", o.stderr)
	}
	c.run("pin")
	for _, mode := range []string{"--strict", "--offline"} {
		if o := c.run("check", mode); o.stdout != "2 tests passed, 0 failures\n" {
			t.Errorf("check %s: %s%s", mode, o.stdout, o.stderr)
		}
	}
	c.run("diff").says(t, 0, "")
}

func TestReadmeShowsARealDiff(t *testing.T) {
	t.Parallel()
	const ofOwner = `"inputSchema":{"properties":{"owner":{"type":"string"}}}`
	const pins = `{"version":1,"protocolVersion":"2025-11-25","tools":[{"name":"get_repo",` + ofOwner + `},{"name":"list_issues",` + ofOwner + `},
		{"name":"delete_repo","annotations":{"destructiveHint":true},"inputSchema":{"properties":{"owner":{},"repo":{}}}}]}`
	github := func(flags string) string { return `{"mcpServers":{"github":{` + relayed(flags+" -- a") + "}}}" }
	c := changed(t, nil, state{".mcp/s.pins.json": pins, ".mcp.json": github("--exclude delete_repo --allow-arg owner=acme")})
	c.commit()
	c.git("update-ref", "refs/remotes/origin/main", "HEAD")
	c.write(".mcp.json", github("--allow-arg owner=acme,partner"))
	_, shown, _ := strings.Cut(readFile(t, root+"/README.md"), "$ filter-mcp-tools diff origin/main\n")
	shown, _, _ = strings.Cut(shown, "```")
	c.run("diff", "origin/main").is(t, 3, shown, "")
}
