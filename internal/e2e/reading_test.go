//go:build !minimal

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func init() {
	// It notes its arguments, and serves nothing.
	roles["argumentsReport"] = func(args []string) {
		_ = os.WriteFile(os.Getenv("REPORT"), []byte(strings.Join(args, " ")), 0o600)
	}
}

// reportsArguments is the members of an entry whose server notes these arguments.
func reportsArguments(args ...string) string {
	words, _ := json.Marshal(append([]string{"play", "argumentsReport"}, args...))
	return fmt.Sprintf(`"command":%s,"args":%s`, jsonrpc.Quote(self), words)
}

// symlinkOrSkip makes a link, which on Windows takes a privilege.
func symlinkOrSkip(t *testing.T, target, link string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("it needs symlinks")
	}
	must(t, os.MkdirAll(filepath.Dir(link), 0o700))
	must(t, os.Symlink(target, link))
}

// readOne writes a client's file, and reads its entry s.
func readOne(t *testing.T, path, content string) *clientfile.Entry {
	t.Helper()
	writeFile(t, path, content)
	file, err := clientfile.Read(path)
	must(t, err)
	e, err := file.Entry("s")
	must(t, err)
	return e
}

func TestAServerStartsAboveAnyDotFolder(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	must(t, os.MkdirAll(u.repo+"/.trees/one/.git", 0o700))
	for file, want := range map[string]string{
		u.repo + "/.kiro/settings/mcp.json":    u.repo,
		u.repo + "/.kilocode/mcp.json":         u.repo,
		u.repo + "/.amazonq/mcp.json":          u.repo,
		u.repo + "/app/.unheard-of/tools.json": u.repo + "/app",
		u.repo + "/config/mcp.json":            u.repo + "/config",
		u.repo + "/.dotfiles/.mcp.json":        u.repo + "/.dotfiles",
		u.repo + "/.trees/one/mcp.json":        u.repo + "/.trees/one",
		u.home + "/.kiro/settings/mcp.json":    u.sub, // a user's own start where the relay does
	} {
		writeFile(t, file, fromFile(fromReporter()))
		if got := u.report(u.sub, "list --server s --from", file); got != want {
			t.Errorf("the server of %s starts in %s, want %s", file, got, want)
		}
	}
}

func TestClaudeProjectDirIsTheProjectsFolder(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	for file, want := range map[string]string{
		u.repo + "/.mcp.json":                         u.repo,
		u.home + "/plugin/.claude-plugin/plugin.json": u.sub,
		u.home + "/.claude.json":                      ".",
	} {
		writeFile(t, file, fromFile(reportsArguments("${CLAUDE_PROJECT_DIR}/data")))
		like(t, filepath.ToSlash(u.report(u.sub, "list --server s --from", file)), want+"/data")
	}
}

func TestAnArgumentMayLeaveAVariableToTheServer(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	const env = `"env":{"OWN_AUTH":"Bearer abc","HOME":"elsewhere"},`
	args := []string{"Authorization:${OWN_AUTH}", "${HOME}", "${OWN_AUTH:-none}"}
	wrapped := relayEntry(env, append([]string{"--", self, "play", "argumentsReport"}, args...)...)
	for _, members := range []string{wrapped, env + reportsArguments(args...)} {
		writeFile(t, u.repo+"/.mcp.json", fromFile(members))
		like(t, u.report(u.repo, "list --from .mcp.json --server s"), "Authorization:${OWN_AUTH} "+u.home+" none")
	}
	u.run(u.repo, "init --from .mcp.json --server s --out s.json").is(t, 0, "…", "…")
	like(t, u.report(u.repo, "list --config s.json"), "Authorization:${OWN_AUTH} "+u.home+" none")

	writeFile(t, u.repo+"/.mcp.json", fromFile(reportsArguments(args...)))
	u.run(u.repo, "list --from .mcp.json --server s").is(t, 2, "", "…OWN_AUTH is not set…")
}

func TestARelativeCommandIsFoundInCwd(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	symlinkOrSkip(t, self, u.home+"/bin/srv")
	symlinkOrSkip(t, self, u.sub+"/srv")
	for _, test := range [][3]string{
		{u.repo + "/.vscode/mcp.json", "~/bin", u.home + "/bin"},
		{u.repo + "/.vscode/mcp.json", "${workspaceFolder}/sub", u.sub},
		{u.repo + "/.gemini/settings.json", "sub", u.sub},
		{u.repo + "/.mcp.json", "sub", u.sub},
		{u.repo + "/.cursor/mcp.json", "${HOME}/bin", u.home + "/bin"},
		{u.home + "/.cursor/mcp.json", "sub", u.sub},
	} {
		writeFile(t, test[0], fromFile(`"command":"./srv","args":["play","fromReport"],"cwd":"`+test[1]+`"`))
		like(t, u.report(u.repo, "list --server s --from", test[0]), test[2])
		u.run(u.repo, "init --all --out .mcp --from", test[0]).is(t, 0, "…", "…")
		like(t, u.report(u.repo, "list --server s --from", test[0]), test[2])
	}
}

func TestObjectsInToolsAreNoFilter(t *testing.T) {
	t.Parallel()
	const tools = `[{"name":"a","description":"b"}]`
	c := newCheckout(t)
	e := readOne(t, c.dir+"/.cursor/mcp.json", fromFile(`"command":"x","tools":`+tools))
	if e.Include != nil {
		t.Errorf("only %q are shown", e.Include)
	}
	like(t, string(clientfile.JSONEntry(clientfile.Start{Command: "relay"}, e).Get("tools")), tools)
	c.run("init", "--from", ".cursor/mcp.json", "--all", "--out", ".mcp").is(t, 0, "…", "…")
	like(t, c.read(".cursor/mcp.json"), `…"tools":`+tools+"…")
}

func TestAnEmptyAllowlistTurnsNoServerOff(t *testing.T) {
	t.Parallel()
	for allowed, want := range map[string]bool{`[]`: false, `["s"]`: false, `["other"]`: true} {
		e := readOne(t, t.TempDir()+"/.gemini/settings.json", `{"mcp":{"allowed":`+allowed+`},"mcpServers":{"s":{"command":"x"}}}`)
		if e.Disabled != want {
			t.Errorf("with %s allowed, the server is off: %t", allowed, e.Disabled)
		}
	}
}

func TestAKeyThatClaudeCodeIgnoresTurnsNothingOff(t *testing.T) {
	t.Parallel()
	for _, key := range []string{`"disabled":true`, `"enabled":false`} {
		c := newCheckout(t, `"s":{"command":"x",`+key+`}`)
		c.initAll().is(t, 0, "…", "…")
		like(t, squeezed(c.read(".mcp.json")), `…"proxy"…`)
		like(t, squeezed(c.read(".mcp.json")), "…"+key+"…")
		if !readOne(t, c.dir+"/.roo/mcp.json", fromFile(`"command":"x",`+key)).Disabled {
			t.Errorf("%s leaves another client's server on", key)
		}
	}
}

// localScope is a ~/.claude.json in which one project has an entry s.
func localScope(project, members string) string {
	return fmt.Sprintf(`{"projects":{%q:%s}}`, project, fromFile(members))
}

func TestCheckFailsWhenAnUnfilteredEntryWins(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	writeFile(t, u.repo+"/f.json", policy(newServer(t, "http").serve(toolsToReview), ownerRules, ownerTests))
	filtered := relayEntry("", "--config", "f.json")
	writeFile(t, u.repo+"/.mcp.json", fromFile(filtered))
	for _, line := range []string{"check --from .mcp.json --all", "check --from .mcp.json --server s"} {
		writeFile(t, u.home+"/.claude.json", localScope(u.repo, fromDemo()))
		u.run(u.repo, line).is(t, 3, "FAIL …policy: …claude.json has an unfiltered entry…", "…")
		// The user's scope loses to the project's.
		for _, harmless := range []string{localScope(u.repo, filtered), localScope(u.home, fromDemo()), fromFile(fromDemo()), "{"} {
			writeFile(t, u.home+"/.claude.json", harmless)
			u.run(u.repo, line).is(t, 0, "3 tests passed, 0 failures\n", "…")
		}
	}
}

func TestAProjectIsFoundUnderEitherSpelling(t *testing.T) {
	u := fromNewUser(t)
	link := u.home + "/link"
	symlinkOrSkip(t, u.repo, link)
	symlinkOrSkip(t, u.sub, link+"-to-sub")
	t.Setenv("CLAUDE_CONFIG_DIR", u.home)
	for _, test := range [][2]string{{u.repo, link}, {link, u.repo}, {u.repo, link + "-to-sub"}} {
		key, here := test[0], test[1]
		t.Chdir(here)
		if e := readOne(t, u.home+"/.claude.json", localScope(key, fromDemo())); e.Scope != "local" {
			t.Errorf("from %s, the entry under %s has the scope %s", here, key, e.Scope)
		}
		if readOne(t, here+"/.mcp.json", fromFile(fromDemo())).OverriddenIn == "" {
			t.Errorf("from %s, the entry under %s does not win", here, key)
		}
		writeFile(t, u.home+"/.claude.json", fmt.Sprintf(`{"projects":{%q:{"disabledMcpServers":["s"]}}}`, key))
		if !readOne(t, here+"/.mcp.json", fromFile(fromDemo())).Disabled {
			t.Errorf("from %s, the list under %s is missed", here, key)
		}
	}
}

func TestAFileInTheWorkTreeIsNotTheRelay(t *testing.T) {
	t.Parallel()
	u := fromNewUser(t)
	symlinkOrSkip(t, u.repo+"/scripts", u.home+"/scripts")
	symlinkOrSkip(t, binary, u.repo+"/bin/filter-mcp-tools")
	for _, name := range []string{"filter-mcp-tools", "filter-mcp-tools-wrapper"} {
		writeFile(t, u.repo+"/scripts/"+name, "#!/bin/sh\n")
		must(t, os.Chmod(u.repo+"/scripts/"+name, 0o700))
	}
	writeFile(t, u.repo+"/f.json", policy(newServer(t, "http").serve(toolsToReview), ownerRules, ownerTests))
	for members, isRelay := range map[string]bool{
		`"command":"filter-mcp-tools"`:                                        true,
		`"command":"/elsewhere/filter-mcp-tools-minimal"`:                     true,
		`"command":"./bin/filter-mcp-tools"`:                                  true,
		`"command":"filter-mcp-tools","env":{"PATH":"bin:scripts"}`:           true,
		`"command":"./scripts/filter-mcp-tools-wrapper"`:                      false,
		`"command":"${UNSET_DIR:-.}/scripts/filter-mcp-tools"`:                false,
		`"command":"${HOME}/scripts/filter-mcp-tools"`:                        false,
		`"command":"filter-mcp-tools","env":{"PATH":"scripts:${PATH}"}`:       false,
		`"command":"filter-mcp-tools","env":{"PATH":"."},"cwd":"scripts"`:     false,
		`"command":"filter-mcp-tools","env":{"PATH":"/none:${HOME}/scripts"}`: false,
	} {
		t.Log(members)
		writeFile(t, u.repo+"/.mcp.json", fromFile(members+`,"args":["proxy","--config",":/f.json"]`))
		if got := u.run(u.repo, "check --from .mcp.json --all"); isRelay {
			got.is(t, 0, "3 tests passed, 0 failures\n", "…")
		} else {
			got.is(t, 3, "FAIL s: policy: the entry does not run the relay…", "…")
		}
	}
}

func TestAClientIsKnownOnlyByItsFilesPath(t *testing.T) {
	t.Parallel()
	const content = `{"servers":{"s":{"command":"x","args":["$NAME","${input:key}"],"excludeTools":["a"]}}}`
	for file, want := range map[string]string{
		"copy.json":             "$NAME ${input:key}",
		".vscode/mcp.json":      "$NAME ${MCP_INPUT_KEY}",
		".gemini/settings.json": "${NAME} ${input:key}",
	} {
		like(t, strings.Join(readOne(t, t.TempDir()+"/"+file, content).Args, " "), want)
	}
}
