package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func init() {
	// It notes where it was started, and with what, and serves nothing.
	roles["fromReport"] = func([]string) {
		dir, _ := os.Getwd()
		_ = os.WriteFile(os.Getenv("REPORT"), []byte(filepath.ToSlash(dir)+" "+os.Getenv("GREETING")), 0o600)
	}
}

// fromUser has a home folder, and a repository with a subfolder.
type fromUser struct {
	t               *testing.T
	home, repo, sub string
	stdin           string
}

func fromNewUser(t *testing.T) fromUser {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	dir = filepath.ToSlash(dir)
	u := fromUser{t: t, home: dir + "/home", repo: dir + "/repo", sub: dir + "/repo/sub"}
	for _, folder := range []string{u.home, u.repo + "/.git", u.sub} {
		must(t, os.MkdirAll(folder, 0o700))
	}
	return u
}

// run runs the binary in dir, on a line whose words have no spaces.
func (u fromUser) run(dir, line string, more ...string) outcome {
	u.t.Helper()
	cmd := command(append(strings.Fields(line), more...)...)
	cmd.Env = append(cmd.Env, "HOME="+u.home, "USERPROFILE="+u.home, "CLAUDE_CONFIG_DIR=", "REPORT="+u.home+"/report")
	cmd.Dir = dir
	cmd.Stdin = strings.NewReader(u.stdin)
	return finish(u.t, cmd)
}

// report returns what a fromReporter noted when the line started it.
func (u fromUser) report(dir, line string, more ...string) string {
	u.t.Helper()
	must(u.t, os.RemoveAll(u.home+"/report"))
	u.run(dir, line, more...).is(u.t, 1, "", "…")
	return strings.TrimSpace(readFile(u.t, u.home+"/report"))
}

// fromReporter and fromDemo are the members of an entry that name a server.
func fromReporter() string {
	return fmt.Sprintf(`"command":%s,"args":["play","fromReport","."]`, jsonrpc.Quote(self))
}

func fromDemo() string {
	return fmt.Sprintf(`"command":%s,"args":["proxy","--demo"]`, jsonrpc.Quote(binary))
}

func fromFile(members string) string { return `{"mcpServers":{"s":{` + members + `}}}` }

func TestFromKeepsHiddenToolsHidden(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(named("a", "b", "c"))
	for members, want := range map[string]string{
		`"excludeTools":["b"]`:                          "a\nc\n",
		`"includeTools":["b"]`:                          "b\n",
		`"includeTools":["a","b"],"excludeTools":["b"]`: "a\n",
		`"disabledTools":["a","c"]`:                     "b\n",
		`"tools":["c"]`:                                 "c\n",
		`"tools":[]`:                                    "",
		`"tools":["*"]`:                                 "a\nb\nc\n",
		`"tools":{"a":false}`:                           "a\nb\nc\n",
	} {
		t.Run(members, func(t *testing.T) {
			u := fromNewUser(t)
			writeFile(t, u.repo+"/c.json", fromFile(`"url":"`+s.url+`",`+members))
			u.run(u.repo, "list --names-only --from c.json --server s").is(t, 0, want, "…")
			u.run(u.repo, "init --from c.json --server s --out f.json").is(t, 0, "…", "")
			u.run(u.repo, "list --names-only --config f.json").is(t, 0, want, "…")
		})
	}
}

func TestFromRefusesToWidenAnIncludeList(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	const line = "list --names-only --from c.json --server s"
	for _, key := range []string{"includeTools", "tools"} {
		writeFile(t, u.repo+"/c.json", fromFile(fromDemo()+`,"`+key+`":["docs_read","issue_list"]`))
		for _, flag := range []string{"--include", "--include-glob", "--include-regex", "--tools"} {
			u.run(u.repo, line, flag, "docs_delete").is(t, 2, "", "…would add to them…")
		}
		u.run(u.repo, line, "--exclude", "docs_read").is(t, 0, "issue_list\n", "")
	}
}

func TestFromKeepsOtherKeysInTheNewEntry(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	writeFile(t, u.repo+"/c.json", fromFile(`"type":"http","url":"https://h.example","disabledTools":["a"],`+
		`"alwaysLoad":true,"timeout":30,"disabled":true,"sandboxEnabled":false,"novel":{"a":[1]}`))
	u.run(u.repo, "init --from c.json --server s --out f.json").is(t, 0, `…"s": {
      "type": "stdio",
      "command": …f.json"
      ],
      "alwaysLoad": true,
      "timeout": 30,
      "disabled": true,
      "sandboxEnabled": false,
      "novel": {
        "a": [
          1
        ]
      }
    }…`, "…the entry is disabled…")
}

func TestFromGeminiPassesAndFillsVariables(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	writeFile(t, u.repo+"/.gemini/settings.json", fromFile(fromReporter()+`,"env":{"GREETING":"$MY_TOKEN","B":"${LEVEL:-info}"}`))
	u.run(u.repo, "init --from .gemini/settings.json --server s --out f.json").is(t, 0, `…"env": {…"LEVEL": "${LEVEL:-}",…"MY_TOKEN": "${MY_TOKEN}"…`, "")
	like(t, u.report(u.repo, "MY_TOKEN=hello list --config f.json"), "… hello")

	// The new entry hands the relay an empty variable, for which the default still counts.
	writeFile(t, u.repo+"/.gemini/settings.json", fromFile(fromReporter()+`,"env":{"GREETING":"${LEVEL:-info}"}`))
	u.run(u.repo, "init --from .gemini/settings.json --server s --out g.json").is(t, 0, "…", "")
	like(t, u.report(u.repo, "LEVEL= list --config g.json"), "… info")
}

func TestFromUserScopeStartsWhereTheClientDoes(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	path := writeFile(t, u.home+"/.claude.json", fromFile(fromReporter()))
	like(t, u.report(u.sub, "list --server s --from", path), u.sub)
	u.run(u.home, "init --from .claude.json --server s --out f.json").
		is(t, 0, "…claude mcp remove --scope user s\nclaude mcp add --scope user s -- …", "")
	like(t, u.report(u.repo, "list --config", u.home+"/f.json"), u.repo)
}

func TestFromLocalScopeWinsInASubfolder(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	path := writeFile(t, u.home+"/.claude.json", fmt.Sprintf(`{"mcpServers":{"s":{%s}},"projects":{%q:%s}}`,
		fromDemo(), u.repo, fromFile(fromDemo()+`,"tools":["docs_read"]`)))
	u.run(u.sub, "list --names-only --server s --from", path).is(t, 0, "docs_read\n", "")
	u.run(u.sub, "init --out f.json --server s --from", path).is(t, 0, "…claude mcp add --scope local s -- …", "")
	u.run(u.home, "list --names-only --server s --from", path).is(t, 0, "…docs_delete…", "")
}

func TestFromAProjectsFileStartsInTheProject(t *testing.T) {
	t.Parallel()
	for _, name := range []string{".gemini/settings.json", ".roo/mcp.json", ".mcp.json"} {
		for _, cwd := range []string{"", `,"cwd":"."`} {
			u := fromNewUser(t)
			path := writeFile(t, u.repo+"/"+name, fromFile(fromReporter()+cwd))
			like(t, u.report(u.sub, "list --server s --from", path), u.repo)
			u.run(u.sub, "init --out ../.mcp/f.json --server s --from", path).is(t, 0, "…", "")
			like(t, u.report(u.sub, "list --config :/.mcp/f.json"), u.repo)
		}
	}
}

func TestFromWarnsOfANullVariable(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	writeFile(t, u.repo+"/.vscode/mcp.json", `{"servers":{"s":{`+fromDemo()+`,"env":{"GONE":null}}}}`)
	for _, line := range []string{"list", "init --out f.json"} {
		u.run(u.repo, line+" --from .vscode/mcp.json --server s").is(t, 0, "…", "…warning: …GONE…inherits it\n")
	}
}

func TestFromCodexsCommand(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	u.stdin = `{"name":"docs","enabled":false,"enabled_tools":["docs_read"],"disabled_tools":null,"startup_timeout_sec":25.0,` +
		`"tool_timeout_sec":90.5,"transport":{"type":"stdio",` + fromDemo() + `,"env":null,"env_vars":["TOKEN"],"cwd":null}}`
	u.run(u.repo, "init --from - --out f.json").is(t, 0, `…[mcp_servers.docs]…
env_vars = ["TOKEN"]
enabled = false
startup_timeout_sec = 25.0
tool_timeout_sec = 90.5
…keep the lines for required and the approval modes…`, "…the entry is disabled…")
	u.run(u.repo, "list --names-only --config f.json").is(t, 0, "docs_read\n", "")
	u.run(u.repo, "proxy --from -").is(t, 2, "…", "…proxy cannot take --from -…")

	u.stdin = `{"name":"where","enabled":true,"transport":{"type":"stdio",` + fromReporter() + `,"env":{"GREETING":"on"},"cwd":null}}`
	u.run(u.repo, "init --from - --out g.json").is(t, 0, "…", "")
	like(t, u.report(u.sub, "list --config ../g.json"), u.sub+" on")
}

func TestFromCodexsURL(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	s := newServer(t, "http").serve(named("read", "wipe"))
	u.stdin = `{"name":"web","enabled":true,"enabled_tools":null,"disabled_tools":["wipe"],"tool_timeout_sec":null,` +
		`"transport":{"type":"streamable_http","url":"` + s.url + `","bearer_token_env_var":"TOKEN",` +
		`"http_headers":null,"env_http_headers":{"X-Key":"KEY"},"http_headers_helper":null}}`
	u.run(u.repo, "init --from - --out f.json").is(t, 0, "…env_vars = [\"KEY\", \"TOKEN\"]\nenabled = true\n\n…", "")
	u.run(u.repo, "TOKEN=first-value KEY=second-value list --names-only --config f.json").is(t, 0, "read\n", "")
}

func TestFromNamesTheCommandForCodexsOtherForms(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	const advice = "…codex mcp get NAME --json | filter-mcp-tools init --from - …"
	for name, content := range map[string]string{
		"config.toml": "model = \"m\"\n[mcp_servers.s]\ncommand = \"x\"\n",
		"list.json":   `[{"name":"s","transport":{"type":"stdio","command":"x"}}]`,
	} {
		u.stdin = content
		u.run(u.repo, "list --server s --from", writeFile(t, u.home+"/"+name, content)).is(t, 2, "", advice)
		u.run(u.repo, "init --out f.json --from -").is(t, 2, "", advice)
	}
}

func TestFromTheRelaysOwnEntryWritesNothing(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	const config = `{"upstream":{"demo":true}}`
	writeFile(t, u.repo+"/f.json", config)
	for _, program := range []string{"filter-mcp-tools", binary} {
		writeFile(t, u.repo+"/.mcp.json", fromFile(fmt.Sprintf(`"command":%s,"args":["proxy","--config",":/f.json"]`, jsonrpc.Quote(program))))
		u.run(u.repo, "init --force --from .mcp.json --server s --out f.json").is(t, 2, "", "…already runs the relay…")
		like(t, readFile(t, u.repo+"/f.json"), config)
		u.run(u.repo, "init --force --from .mcp.json --server s --out g.json").is(t, 2, "", "…already runs the relay…")
	}
}

func TestFromTheRelaysOwnEntryMayBeWrappedInANewFile(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	writeFile(t, u.repo+"/f.json", `{"upstream":{"demo":true},"filter":{"includeGlob":["issue_*"]}}`)
	writeFile(t, u.repo+"/.mcp.json", fromFile(fmt.Sprintf(`"command":%s,"args":["proxy","--config",":/f.json"]`, jsonrpc.Quote(binary))))
	u.run(u.repo, "init --from .mcp.json --server s --exclude issue_create --out g.json").is(t, 0, "…", "…a second one in front…")
	sameTools(t, u.repo+"/g.json", nil, "issue_list")
}

func TestFromGeminiLeavesAShellsOwnVariable(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	writeFile(t, u.repo+"/.gemini/settings.json", fromFile(fromReporter()+`,"env":{"GREETING":"$my_word"}`))
	like(t, u.report(u.repo, "list --from .gemini/settings.json --server s"), "… $my_word")
	like(t, u.report(u.repo, "my_word=hello list --from .gemini/settings.json --server s"), "… hello")
}

func TestACloneServesItself(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	u.run(u.repo, "init --out .mcp/f.json --", play("fromReport", ".")...).is(t, 0, "…", "")
	clone := fromNewUser(t)
	writeFile(t, clone.repo+"/.mcp/f.json", readFile(t, u.repo+"/.mcp/f.json"))
	like(t, clone.report(clone.sub, "list --config :/.mcp/f.json"), clone.repo)
	clone.run(clone.home, "list --config :/.mcp/f.json").is(t, 2, "", "…is in none\nhint: …")
}

func TestFromJudgesASecretByItsValue(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	for env, warning := range map[string]string{
		`"LOG_LEVEL":"error","API_TOKEN":"true","PORT":8080`: "",
		`"TEAM":"the-core-team","MAX_TOKENS":"12345678"`:     "",
		`"DB_PASS":"hunter2"`:                                "…warning: …env DB_PASS…",
		`"LOG_LEVEL":"9fK2mQ7xL4pZ8vB1"`:                     "…warning: …env LOG_LEVEL…",
	} {
		writeFile(t, u.repo+"/.mcp.json", fromFile(`"command":"x","env":{`+env+`}`))
		u.run(u.repo, "init --force --from .mcp.json --server s --out f.json").is(t, 0, "…claude mcp add --scope project s -- …", warning)
	}
}

func TestFromAFileAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	clean := `{
	"note": "a // b, ] /* c */",
	"mcpServers": {
		"s": {` + fromDemo() + `, "disabledTools": ["docs_delete"], "novel": [1, 2]}
	}
}
`
	results := func(content string) string {
		writeFile(t, u.repo+"/.mcp.json", content)
		must(t, os.RemoveAll(u.repo+"/out"))
		listed := u.run(u.repo, "list --json --from .mcp.json --server s")
		listed.is(t, 0, "…", "")
		u.run(u.repo, "init --all --from .mcp.json --out out").is(t, 0, "…", "…")
		all := listed.stdout
		for _, name := range []string{"s.json", "clients/codex.toml"} {
			all += readFile(t, u.repo+"/out/"+name)
		}
		return all
	}
	want := results(clean)
	comments := strings.NewReplacer("{\n", "{ // it's \"ours\"\n", "[1,", "[1, /* and\n */").Replace
	commas := strings.NewReplacer("2]}", "2,],},", "\t}\n", "\t},\n").Replace
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for _, content := range []string{"\uFEFF" + clean, crlf(clean), comments(clean), commas(clean), "\uFEFF" + crlf(comments(commas(clean)))} {
		if got := results(content); got != want {
			t.Errorf("%q gives\n%s\nwant\n%s", content, got, want)
		}
	}
}
