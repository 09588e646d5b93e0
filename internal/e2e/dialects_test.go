package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func init() {
	// It notes its arguments, folder and PATH, and serves nothing.
	roles["launchReport"] = func(args []string) {
		dir, _ := os.Getwd()
		said := strings.Join(append(args, dir, os.Getenv("PATH")), " ")
		_ = os.WriteFile(os.Getenv("REPORT"), []byte(filepath.ToSlash(said)), 0o600)
	}
}

func TestAServerThatClaudeCodeTurnsOffIsLeftOut(t *testing.T) {
	t.Parallel()
	const list = `{"disabledMcpjsonServers":["s"]}`
	for _, test := range []struct{ file, content string }{
		{"repo/.claude/settings.json", list},
		{"repo/.claude/settings.local.json", list},
		{"home/.claude/settings.json", list},
		{"home/.claude.json", `{"projects":{"REPO":` + list + `}}`},
		{"home/.claude.json", `{"projects":{"REPO":{"disabledMcpServers":["s"]}}}`},
	} {
		t.Run(test.file, func(t *testing.T) {
			u := fromNewUser(t)
			writeFile(t, u.repo+"/.mcp.json", `{"mcpServers":{"s":{`+fromReporter()+`},"on":{`+fromDemo()+`}}}`)
			writeFile(t, filepath.Dir(u.repo)+"/"+test.file, strings.ReplaceAll(test.content, "REPO", u.repo))
			said := "…s: it is disabled by disabledMcp… in …" + filepath.Base(test.file) + ", and is …"
			u.run(u.repo, "list --from .mcp.json --all").is(t, 0, "…\non …", said)
			u.run(u.repo, "check --from .mcp.json --all --skip on").is(t, 0, "…0 failures\n", said)
			u.run(u.repo, "init --from .mcp.json --all --pin --out .mcp").is(t, 0, "…", "…s: it is disabled…")
			for _, path := range []string{u.home + "/report", u.repo + "/.mcp/s.json"} {
				if _, err := os.Stat(path); err == nil {
					t.Errorf("%s was written for a server that is off", path)
				}
			}
		})
	}
}

func TestOnlyThisProjectsSoundSettingsTurnAServerOff(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	writeFile(t, u.repo+"/.mcp.json", `{"mcp":{"excluded":["s"]},"mcpServers":{"s":{`+fromDemo()+`}}}`)
	writeFile(t, u.repo+"/.claude/settings.json", `{"disabledMcpjsonServers":["s"]`)
	writeFile(t, u.home+"/.claude.json", `{"projects":{"/other":{"disabledMcpServers":["s"]}}}`)
	u.run(u.repo, "check --from .mcp.json --all").is(t, 3, "FAIL s: …nothing filters…", "")

	writeFile(t, u.home+"/.claude/settings.json", `{"disabledMcpjsonServers":["s"]}`)
	u.run(u.repo, "check --from .mcp.json --all").is(t, 0, "…", "…is left out\n")
	cmd := command("HOME="+u.home, "CLAUDE_CONFIG_DIR="+u.sub, "check", "--from", u.repo+"/.mcp.json", "--all")
	finish(t, cmd).is(t, 3, "FAIL s: …", "")
}

func TestAKeyThatClaudeCodeIgnoresLeavesNoServerUnchecked(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	writeFile(t, u.repo+"/.mcp.json", fromFile(fromDemo()+`,"disabled":true`))
	u.run(u.repo, "list --from .mcp.json --all").is(t, 0, "SERVER…\ns …", "")
	u.run(u.repo, "check --from .mcp.json --all").is(t, 3, "FAIL s: …nothing filters…", "")
}

func TestGeminisDefaultsArePassedOn(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	writeFile(t, u.repo+"/.gemini/settings.json",
		fromFile(`"command":"x","args":["${TWO:-a}","${TWO:-b}"],"env":{"DB":"${DATABASE_URL:-local}"}`))
	u.run(u.repo, "init --from .gemini/settings.json --server s --out f.json").
		is(t, 0, `…"env": {…"DATABASE_URL": "${DATABASE_URL:-}",…"TWO": "${TWO:-}"…`, "…")

	writeFile(t, u.repo+"/.gemini/settings.json", fromFile(`"command":"x","env":{"DB":"${X:-$HOME/x}"}`))
	u.run(u.repo, "init --from .gemini/settings.json --server s --out g.json").is(t, 2, "", "…the default for X holds a variable…")
}

func TestAnInputOfVSCodeBecomesAVariable(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	const all = "init --from .vscode/mcp.json --all --portable --out .mcp"
	file := `{"inputs":[{"id":"api-key"}],"servers":{"s":{%s,"env":{"GREETING":"${input:api-key}"%s}}}}`
	writeFile(t, u.repo+"/.vscode/mcp.json", fmt.Sprintf(file, `"command":"x"`, `,"Z":"${input:api_key}"`))
	u.run(u.repo, all+" --pin").is(t, 2, "", "…would both be the variable MCP_INPUT_API_KEY…")

	writeFile(t, u.repo+"/.vscode/mcp.json", fmt.Sprintf(file, `"command":"x"`, ""))
	u.run(u.repo, all+" --pin").is(t, 2, "", "…the variable MCP_INPUT_API_KEY is not set…one of VS Code's…")
	u.run(u.repo, all).is(t, 0, "…", "")
	like(t, readFile(t, u.repo+"/.vscode/mcp.json"), `…"env":{"GREETING":"${input:api-key}"}, "args"…`)

	writeFile(t, u.repo+"/.vscode/mcp.json", fmt.Sprintf(file, fromReporter(), ""))
	u.run(u.repo, "init --from .vscode/mcp.json --server s --out f.json").
		is(t, 0, `…For VS Code, …"servers": {…"env": {…"MCP_INPUT_API_KEY": "${input:api-key}"…`, "")
	like(t, u.report(u.repo, "MCP_INPUT_API_KEY=hello list --config f.json"), "… hello")
}

func TestVSCodesHomeFolderAndPath(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	writeFile(t, u.repo+"/.vscode/mcp.json", fmt.Sprintf(`{"servers":{"t":{"command":"~/bin/t"},"s":{"command":%q,`+
		`"args":["play","launchReport","~/a","~b","c/~"],"cwd":"~","env":{"PATH":"more"}}}}`, self))
	like(t, u.report(u.repo, "PATH=first list --from .vscode/mcp.json --server s"),
		u.home+"/a ~b c/~ "+u.home+" first"+string(filepath.ListSeparator)+"more")
	u.run(u.repo, "init --from .vscode/mcp.json --server t --out f.json").is(t, 0, "…", "")
	like(t, readFile(t, u.repo+"/f.json"), `…"command": "…home…bin…t"…`)
}

func TestVSCodesUserFileStartsWhereTheRelayDoes(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"Code/User", "Code - Insiders/User/profiles/1a"} {
		u := fromNewUser(t)
		path := writeFile(t, u.home+"/.config/"+folder+"/mcp.json", `{"servers":{"s":{`+fromReporter()+`}}}`)
		like(t, u.report(u.sub, "list --server s --from", path), u.sub)
	}
}

func TestAPluginsRootUnderMCPServers(t *testing.T) {
	t.Parallel()
	for _, name := range []string{".mcp.json", ".claude-plugin/plugin.json"} {
		u := fromNewUser(t)
		path := writeFile(t, u.sub+"/"+name, fromFile(fromReporter()+`,"env":{"GREETING":"${CLAUDE_PLUGIN_ROOT}"}`))
		like(t, filepath.ToSlash(u.report(u.repo, "list --server s --from", path)), "… "+u.sub)
	}
}

func TestCodexsVariablesAsObjects(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	u.stdin = `{"name":"s","transport":{"command":"x","env_vars":["A",{"name":"B"},{"name":"C","source":"remote"}]}}`
	u.run(u.repo, "init --from - --out f.json").is(t, 0, `…env_vars = ["A", "B", { name = "C", source = "remote" }]…`, "")
	u.stdin = `{"name":"s","transport":{"command":"x","env_vars":[{"source":"local"}]}}`
	u.run(u.repo, "init --from - --out g.json").is(t, 2, "", "…env_vars has no name…")
}

func TestAnUnreadSignInGetsAWarning(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]string{"authProviderType": `"google_credentials"`, "auth": `{"CLIENT_ID":"a"}`} {
		u := fromNewUser(t)
		writeFile(t, u.repo+"/c.json", fromFile(fromDemo()+`,"`+key+`":`+value))
		u.run(u.repo, "list --from c.json --server s").is(t, 0, "…", "…warning: the entry's "+key+" is not read; use …")
	}
}

func TestOpenCodesFileIsNamedAsNotRead(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	for _, name := range []string{"opencode.json", "opencode.jsonc"} {
		writeFile(t, u.repo+"/"+name, `{"mcp":{"s":{"type":"local","command":["x"]}}}`)
		u.run(u.repo, "list --all --from "+name).is(t, 2, "", "…OpenCode's format, which is not read…docs/clients.md…")
	}
}
