//go:build !minimal

package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/stdio"
	"github.com/google/go-cmp/cmp"
)

const clientFile = `{
	"theme": "dark", "inputs": [{"id": "token"}],
	"mcpServers": {
		"local": {"command": "./bin/s", "args": ["${ROOT:-.}", "b"], "env": {"A": "${env:B}", "N": 3, "GONE": null}, "disabled": false},
		"web": {"type": "streamable-http", "url": "https://h/mcp", "headers": {"A": "Bearer ${T}"}, "env": {"X": "y"}},
		"old": {"type": "sse", "url": "https://h/sse"},
		"asks": {"url": "https://h", "headers": {"A": "${input:token}"}},
		"unset": {"command": "s", "args": ["${workspaceFolder}"]},
		"odd": {"command": "s", "args": "a b"},
		"socket": {"type": "ws", "url": "wss://h"},
		"twice": {"command": "a"}, // and again below
	},
	"servers": {"twice": {"command": "b"}},
}`

func TestFromAClientsFile(t *testing.T) {
	path := save(t, clientFile)
	for server, want := range map[string]string{
		"local": `{"command":"DIR/bin/s","args":["${ROOT:-.}","b"],"env":{"A":"${B}","N":"3"},"expand":true}`,
		"web":   `{"url":"https://h/mcp","headers":{"A":"Bearer ${T}"},"oauth":{"optional":true}}`,
		"old":   `{"transport":"sse","url":"https://h/sse","oauth":{"optional":true}}`,
	} {
		c, err := parse("--from", path, "--server", server)
		wantConfig(t, c, err, filepath.Dir(path), `{"upstream":`+want+`,"filter":{}}`)
	}
	for server, want := range map[string]string{
		"":       "no server is chosen (hint: pass --server with one of: asks, local, odd, old, socket, twice, unset, web)",
		"Web":    `it has no server "Web" (hint: pass --server with one of: asks,`,
		"asks":   "the placeholder ${input:token} cannot be filled",
		"unset":  "the variable workspaceFolder is not set",
		"odd":    "args cannot be a string",
		"socket": `unknown transport "ws"`,
		"twice":  `the server "twice" twice`,
	} {
		args := []string{"--from", path, "--server", server}
		if server == "" {
			args = args[:2]
		}
		c, err := parse(args...)
		if err == nil {
			_, err = c.Endpoint(t.Context(), new(secret.Set))
		}
		wantError(t, server, err, want)
	}
}

func TestAnEditorsServerRunsInTheWorkspace(t *testing.T) {
	t.Setenv("PART", "x y")
	t.Setenv(depthVariable, "")
	workspace := t.TempDir()
	path := filepath.Join(workspace, ".vscode", "mcp.json")
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	_ = os.WriteFile(path, []byte(`{"servers":{"s":{"type":"stdio","command":"node","args":["${workspaceFolder}/s.js","${env:PART}"]}}}`), 0o600)
	c, err := parse("--from", path, "--server", "s")
	if err != nil {
		t.Fatal(err)
	}
	got, err := c.Endpoint(t.Context(), new(secret.Set))
	want := &stdio.Command{Path: "node", Args: []string{workspace + "/s.js", "x y"}, Dir: workspace, Env: []string{depthVariable + "=1"}}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(stdio.Command{})); diff != "" {
		t.Error(err, diff)
	}
}

func TestReferences(t *testing.T) {
	for args, want := range map[string]References{
		"--url https://u:${P}@h/${A}?k=${K} --header X:t-${T} --header-env Y=A": {Variables: []string{"A", "K", "P", "T"}},
		"--url https://h?a=${A}&key=v --header Cookie:t --header Y:${T:-sk-abcdef}": {
			[]string{"A", "T"}, []string{"header Cookie", "header Y", "the URL"},
		},
		"--url https://h?key=${K:-v} --header C:s=sk-live-123456789;u=${K}":    {[]string{"K"}, []string{"header C", "the URL"}},
		"--url https://h/mcp/Zk83hfQ2mXv91LpR7tYw4NcB/x":                       {Literals: []string{"the URL"}},
		"--url https://h/mcp?team=core --header X-Team:core":                   {},
		"--url https://h --oauth-param api_key=abc --oauth-param audience=api": {Literals: []string{"OAuth parameter api_key"}},
		"-- s --api-key abc":  {Literals: []string{"an argument"}},
		"-- s --pat ghp_abc":  {Literals: []string{"an argument"}},
		"-- s --auth none":    {},
		"--url https://u:p@h": {Literals: []string{"the URL"}},
		"--stdio-env A=b --stdio-env PASS=b --stdio-env C=${D} -- sh -c ${NOT}": {[]string{"D"}, []string{"env PASS"}},
	} {
		c, err := parse(strings.Fields(args)...)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := c.References(); !cmp.Equal(want, got) || err != nil {
			t.Errorf("%s: got %q, %v", args, got, err)
		}
	}
}

func TestASavedConfigMeansTheSame(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	_ = os.Mkdir("sub", 0o700)
	for out, want := range map[string]string{
		"a.json":     `{"upstream":{"command":"DIR/bin/s","args":["data"]},"filter":{},"pins":"DIR/sub/p.json"}`,
		"sub/a.json": `{"upstream":{"command":"DIR/bin/s","args":["data"],"cwd":"DIR"},"filter":{},"pins":"DIR/sub/p.json"}`,
	} {
		c, err := parse("--pins", "sub/p.json", "--", "bin/s", "data")
		if err == nil {
			err = saveAs(c, out)
		}
		if err == nil {
			c, err = Load(out)
		}
		wantConfig(t, c, err, dir, want)
	}
	if saved, _ := os.ReadFile("a.json"); strings.Contains(string(saved), filepath.Base(dir)+"/") {
		t.Errorf("a config beside its files names their folder: %s", saved)
	}
}

func TestClaudeCodesOwnFile(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	path := save(t, `{"mcpServers":{"s":{"command":"user"},"u":{"command":"user"}},"projects":{"/other":{"mcpServers":{"u":{"command":"other"}}},"`+
		filepath.ToSlash(here)+`":{"mcpServers":{"s":{"command":"./local","envFile":".env"}}}}}`)
	c, err := parse("--from", path, "--server", "u")
	wantConfig(t, c, err, here, `{"upstream":{"command":"user","inheritCwd":true},"filter":{}}`)
	c, err = parse("--from", path, "--server", "s")
	wantConfig(t, c, err, here, `{"upstream":{"command":"DIR/local"},"filter":{}}`)
	if diff := cmp.Diff([]string{"the entry's envFile is not read; use --stdio-env"}, c.Upstream.Warnings); diff != "" {
		t.Error(diff)
	}
}

func TestAnEntrysSignInIsOnOrOff(t *testing.T) {
	path := save(t, `{"mcpServers":{"s":{"url":"https://h","oauth":{"enabled":"maybe"}}}}`)
	_, err := parse("--from", path, "--server", "s")
	wantError(t, path, err, "--oauth")
}
