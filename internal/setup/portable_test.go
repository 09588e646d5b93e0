//go:build !minimal

package setup

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func TestWhichArgumentsAreMachinePaths(t *testing.T) {
	for arg, want := range map[string]bool{
		"/home/x":                  true,
		"--root=/Users/x":          true,
		"/Volumes/work":            true,
		"-I/home/x":                true,
		"cd /home/x && run":        true,
		"file:///home/x":           true,
		"sqlite:///home/x/db":      true,
		"${VAR:-/home/x}":          true,
		`C:\Users\x`:               true,
		"--root=d:/work":           true,
		`\\host\share`:             true,
		"https://example.com/home": false,
		"file:///C:/Users/x":       true,
		"sqlite:////home/x/db":     true,
		"sqlite:///./app.db":       false,
		"--db=duckdb:///../a.db":   false,
		"sqlite:///./a /home/x":    true,
		"/./home/x":                true,
		"http://h:8080/home":       false,
		"/api/v1":                  false,
		"/dev/stderr":              false,
		"${HOME}/home":             false,
		"./home/x":                 false,
		"@scope/home":              false,
		":/.mcp/a.json":            false,
	} {
		got := machinePaths(jsonrpc.Value(`{"args":[` + string(jsonrpc.Quote(arg)) + `]}`))
		if (got != nil) != want {
			t.Errorf("%s: got %q, want a path: %t", arg, got, want)
		}
	}
}

func TestPlacesAreNamed(t *testing.T) {
	file := jsonrpc.Value(`{"upstream":{"command":"/nowhere/x","args":["a","/home/x"]},
		"filter":{"includeRegex":["/home/"],"descriptions":{"a":"as in /home/x"}},
		"oauth":{"clientSecret":"abc","token":"${T}","password":""}}`)
	got := append(machinePaths(file), namedSecrets(file)...)
	if diff := cmp.Diff([]string{"upstream.command", "upstream.args[1]", "oauth.clientSecret"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSecretsBesideTheEntries(t *testing.T) {
	file := jsonrpc.Value(`{"env":{"API_KEY":"abc"},"a":{"env":{"API_KEY":"abc"},"password":"pa$$word","token":"$TOKEN"},
		"inputs":[{"default":"eu"},{"password":true,"default":"abc"},{"password":true}]}`)
	if diff := cmp.Diff([]string{"env.API_KEY", "a.password", "inputs[1].default"}, namedSecrets(file)); diff != "" {
		t.Error(diff)
	}
}

func TestRelative(t *testing.T) {
	top := t.TempDir()
	for value, want := range map[string]string{
		top:                               ".",
		filepath.Join(top, "a=b"):         "./a=b",
		"--db=" + filepath.Join(top, "a"): "--db=./a",
		top + "-other":                    top + "-other",
		"package":                         "package",
	} {
		if got := relative(value, top, top); got != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}
