//go:build !minimal

package config

import (
	"os"
	"path/filepath"
	"testing"
)

func writeUnder(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachClientsSpelling(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	const sameFolder = `{"command":"DIR/server","cwd":"DIR"}`
	for _, test := range []struct{ name, file, content, want string }{
		{"Gemini's folder", ".gemini/settings.json", `{"mcpServers":{"s":{"command":"./server","cwd":"."}}}`, sameFolder},
		{"Roo's folder", ".roo/mcp.json", `{"mcpServers":{"s":{"command":"./server","cwd":"."}}}`, sameFolder},
		{"httpUrl", "a.json", `{"mcpServers":{"s":{"httpUrl":"https://h/mcp","url":"https://h/sse","type":"sse"}}}`,
			`{"url":"https://h/mcp","oauth":{"optional":true}}`},
		{"Gemini's $VAR", ".gemini/settings.json", `{"mcpServers":{"s":{"command":"x","env":{"A":"$B/c"}}}}`, `{"command":"x","env":{"A":"${B}/c"}}`},
		{"another's $VAR", ".mcp.json", `{"mcpServers":{"s":{"command":"x","env":{"A":"$B/c"}}}}`, `{"command":"x","env":{"A":"$B/c"}}`},
		{"a plugin", ".mcp.json", `{"version":1,"s":{"command":"${CLAUDE_PLUGIN_ROOT}/server"}}`, `{"command":"DIR/server"}`},
		{"other projects", "a.json", `{"projects":{"web":{}},"servers":{"s":{"command":"./server"}}}`, `{"command":"DIR/server"}`},
		{
			"Codex's command", "a.json",
			`{"name":"s","transport":{"type":"stdio","command":"./x","args":["."],"env":{"A":"b"},"env_vars":["T"],"cwd":null}}`,
			`{"command":"./x","args":["."],"env":{"A":"b"},"inheritCwd":true}`,
		},
		{
			"Codex's URL", "a.json",
			`{"name":"s","transport":{"type":"streamable_http","url":"https://h","bearer_token_env_var":"T",` +
				`"http_headers":{"X-A":"b"},"env_http_headers":{"X-C":"D"},"http_headers_helper":null}}`,
			`{"url":"https://h","headers":{"Authorization":{"env":"T","prefix":"Bearer "},"X-A":"b","X-C":{"env":"D"}}}`,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			c, err := parse("--from", writeUnder(t, dir, test.file, test.content), "--server", "s")
			wantConfig(t, c, err, dir, `{"upstream":`+test.want+`,"filter":{}}`)
		})
	}
}

func TestTheTopOfTheWorkTree(t *testing.T) {
	dir := t.TempDir()
	writeUnder(t, dir, "outer/.git/HEAD", "")
	writeUnder(t, dir, "outer/nested/.git/HEAD", "")
	writeUnder(t, dir, "outer/linked/.git", "gitdir: elsewhere\n")
	writeUnder(t, dir, "outer/bare/.git/HEAD", "")
	for _, top := range []string{"outer", "outer/nested", "outer/linked"} {
		writeUnder(t, dir, top+"/.mcp/f.json", `{"upstream":{"command":"./s"}}`)
		t.Chdir(filepath.Dir(writeUnder(t, dir, top+"/a/b/file", "")))
		c, err := parse("--config", ":/.mcp/f.json")
		wantConfig(t, c, err, dir, `{"upstream":{"command":"DIR/`+top+`/.mcp/s"},"filter":{}}`)
	}
	// The outer repository's config must not stand in for a missing one.
	t.Chdir(dir + "/outer/bare")
	_, err := parse("--config", ":/.mcp/f.json")
	wantError(t, "a nested repository with no config", err, filepath.FromSlash("bare/.mcp/f.json"))
}

func TestTheSharedFormatOpensWhole(t *testing.T) {
	dir, _ := filepath.Abs("../testdata/formats")
	c, err := Load(dir + "/config-v1-shared.json")
	wantConfig(t, c, err, dir, `{"upstream":{"command":"./bin/server","args":["."],"cwd":"data","inheritCwd":true},`+
		`"filter":{"excludeGlob":["*delete*"]},"mayMatchNothing":["excludeGlob:*delete*"]}`)
}
