//go:build !minimal

package config

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "filter.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func parse(args ...string) (*Config, error) {
	return Parse(flag.NewFlagSet("list", flag.ContinueOnError), args)
}

// wantConfig compares a config as it would be written, with DIR for dir.
func wantConfig(t *testing.T, c *Config, err error, dir, want string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.Marshal(c)
	got := strings.ReplaceAll(strings.ReplaceAll(string(encoded), `\\`, "/"), filepath.ToSlash(dir), "DIR")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func wantError(t *testing.T, input any, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(text.Sentence(err), want) {
		t.Errorf("%q: got %v (hint: %s), want %q", input, err, text.Hint(err), want)
	}
}

func TestFlagsOverrideTheFileButAddToItsRules(t *testing.T) {
	path := save(t, `{"upstream":{"url":"https://old.example","headers":{"a":"1","B":"2"}},"filter":{"exclude":["x"],"readOnly":true}}`)
	c, err := parse("--config", path, "--url=https://new.example", "--header-env", "A=VAR", "--exclude", "y,z",
		"--tools", "a*,b", "--include-regex", "a{1,2}", "--strict")
	wantConfig(t, c, err, filepath.Dir(path), `{"upstream":{"url":"https://new.example","headers":{"A":{"env":"VAR"},"B":"2"}},`+
		`"filter":{"includeGlob":["a*","b"],"includeRegex":["a{1,2}"],"exclude":["x","y","z"],"readOnly":true},"strict":true}`)

	c, err = parse("--stdio-command", "node", "--stdio-arg", "--strict", "--exclude-regex", "-url$", "--exclude=--demo")
	wantConfig(t, c, err, "no folder", `{"upstream":{"command":"node","args":["--strict"]},"filter":{"exclude":["--demo"],"excludeRegex":["-url$"]}}`)

	c, err = parse("--config", path, "--", "node", "--url", "s.mjs")
	wantConfig(t, c, err, filepath.Dir(path), `{"upstream":{"command":"node","args":["--url","s.mjs"]},"filter":{"exclude":["x"],"readOnly":true}}`)
}

func TestRelativePathsStartAtTheFile(t *testing.T) {
	path := save(t, `{"upstream":{"command":"./s","cwd":"sub","caFile":"ca.pem","headers":{"A":{"file":"a"},"B":{"command":["pass","x"]}}}}`)
	c, err := Load(path)
	wantConfig(t, c, err, filepath.Dir(path),
		`{"upstream":{"headers":{"A":{"file":"DIR/a"},"B":{"command":["pass","x"]}},"caFile":"DIR/ca.pem","command":"DIR/s","cwd":"DIR/sub"},"filter":{}}`)
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"":                                                "no server is named",
		"--demo --exclud x":                               "unknown flag --exclud (hint: the nearest is --exclude",
		"--demo --exclude":                                "--exclude needs a value",
		"--demo --exclude --read-only":                    "--exclude needs a value",
		"--exclude-regex -- node":                         "--exclude-regex needs a value",
		"--demo --strict=maybe":                           "--strict takes only true or false",
		"--demo ---strict":                                "unknown flag ---strict",
		"--demo -":                                        `unexpected argument "-"`,
		"--url http://h --header A: secret":               "unexpected argument after --header (",
		"--demo --include a b":                            `unexpected argument "b"`,
		"--demo --read-only false":                        `unexpected argument "false"`,
		"--demo --url http://h":                           "--demo takes no other",
		"--url http://h -- node":                          "both a URL and a command",
		"--url http://h --url http://i":                   "given twice",
		"--url http://h --transport stdio":                "does not fit",
		"--url http://h --transport ws":                   `unknown transport "ws"`,
		"--url http://h --stdio-env A=b":                  "need a command",
		"--url http://h --header-env A=$B":                "without $",
		"--url http://h --header token":                   "'Name: value'",
		"--demo --pins p --audit-log ./p":                 "the audit log would be appended to",
		"--oauth -- node":                                 "need a URL",
		"--url http://h --oauth --header authorization:b": "contradicts OAuth",
		"--url http://h --oauth-grant password":           "unknown OAuth grant",
		"--url http://h --oauth-grant client-credentials": "needs a client and its secret",
		"--url http://h --oauth-port 70000":               "not between",
		"--header A:b -- node":                            "need a URL",
		"--stdio-command a -- b":                          "contradicts",
		"--demo --timeout 30":                             "give a unit",
		"--demo --max-message-bytes 0":                    "not between",
		"--demo --config=":                                "--config is empty",
		"--demo --config no/such/file.json":               "open no/such/file.json",
	} {
		_, err := parse(strings.Fields(args)...)
		wantError(t, args, err, want)
	}
}

func TestBadFiles(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"filter\":{\n\"exlude\":[]}}":                    `line 3: unknown key "exlude" in "filter" (hint: the nearest known key is "exclude")`,
		`{"filter":{"Exclude":[]}}`:                           `unknown key "Exclude"`,
		`{"exclude":["a"]}`:                                   `it belongs under "filter"`,
		"{\"filter\":{},\n/* \n */\"filter\":{}}":             `line 3: the key "filter" is repeated`,
		`{"filter":{"include":null}}`:                         `"include" must be a list`,
		`{"filter":{"include":"a"}}`:                          `"include" must be a list`,
		`{"filter":{"readOnly":"true"}}`:                      "must be true or false",
		`{"upstream":{"headers":{"A":{"prefix":"Bearer "}}}}`: "exactly one of",
		"{\n“filter”:{}}":                                     "line 2: unexpected U+201C",
		`{"filter":{"exclude":[,]}}`:                          "line 1: invalid character ','",
		`{} {}`:                                               "after top-level value",
		"\xff\xfe{\x00}\x00":                                  "not UTF-8",
		"{\"filter\":{\"exclude\":[\"caf\xe9\"]}}":            "not UTF-8",
		"// nothing\n":                                        "the file is empty",
	} {
		_, err := Load(save(t, content))
		wantError(t, content, err, want)
	}
	deep := strings.Repeat("[", 1000) + strings.Repeat("]", 1000)
	_, err := Load(save(t, `{"tests":[{"tool":"a","expect":"allowed","arguments":{"a":`+deep+`}}],"filtre":{}}`))
	wantError(t, "an unknown key after a deep value", err, "nested more than")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = `{"upstream":{"url":"https://h/*a*/b//c"},"filter":{"exclude":["a,]","b"]}}`
	for _, content := range []string{
		"\uFEFF" + clean + "\r\n",
		"// why\r\n{\"upstream\":{\"url\":\"https://h/*a*/b//c\",},/* \"no\r\n */\"filter\":{\"exclude\":[\"a,]\", // it's\r\n\"b\",\r\n],},}//",
		"{\r\t\"upstream\":{\"url\":\"https://h/*a*/b//c\"}, // old Mac\r\"filter\":{\"exclude\":[\"a,]\",\"\\u0062\"]}}",
	} {
		c, err := Load(save(t, content))
		wantConfig(t, c, err, "no folder", clean)
	}
}

func TestTheStoredFormatOpensWhole(t *testing.T) {
	dir, _ := filepath.Abs("../testdata/formats")
	c, err := Load(dir + "/config-v1-http.json")
	wantConfig(t, c, err, dir, `{"upstream":{"transport":"sse","url":"https://tracker.example/${TEAM}/sse","headers":{`+
		`"X-Cert":{"file":"DIR/secret.txt"},"X-Key":{"command":["pass","show","tracker"]},"X-Team":"team-${TEAM}",`+
		`"X-Token":{"env":"TOKEN","prefix":"Bearer "}},"caFile":"DIR/ca.pem","oauth":{"clientId":"robot",`+
		`"clientSecretEnv":"SECRET","scope":"a b","port":8976,"grant":"client-credentials"}},"filter":{},"allowEmpty":true}`)
}
