//go:build !minimal

package config

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// withFilter is a config file with these members in its filter.
func withFilter(members string) string {
	return `{"upstream":{"demo":true},"filter":{` + members + `}}`
}

func withRule(rule string) string { return withFilter(`"arguments":[` + rule + `]`) }

// filled takes a command line as far as a command does before it connects.
func filled(args ...string) (match.Rules, error) {
	c, err := parse(args...)
	if err != nil {
		return match.Rules{}, err
	}
	rules, err := c.Rules()
	if err != nil {
		return rules, err
	}
	_, err = match.Compile(match.Policy{Rules: rules})
	return rules, err
}

// wantFilter compares the filter of a command line, with DIR for dir.
func wantFilter(t *testing.T, args []string, dir, want string) {
	t.Helper()
	rules, err := filled(args...)
	if err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	encoded, _ := json.Marshal(rules)
	got := strings.ReplaceAll(string(encoded), `\\`, "/")
	if diff := cmp.Diff(strings.ReplaceAll(want, "DIR", filepath.ToSlash(dir)), got); diff != "" {
		t.Errorf("%q:\n%s", args, diff)
	}
}

func demoWith(flags string) []string { return append(strings.Fields(flags), "--demo") }

func TestArgumentFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"--allow-arg owner=acme":                  `{"tools":["*"],"allow":{"owner":["acme"]}}`,
		"--allow-arg a_*,b?:method=create,update": `{"tools":["a_*","b?"],"allow":{"method":["create","update"]}}`,
		"--allow-arg event?=COMMENT":              `{"tools":["*"],"allow":{"event":["COMMENT"]},"optional":["event"]}`,
		"--allow-arg=q=is:open,a=b,7":             `{"tools":["*"],"allow":{"q":["is:open","a=b","7"]}}`,
		"--allow-arg git:push:ref=main":           `{"tools":["git:push"],"allow":{"ref":["main"]}}`,
		"--arg-under url?=https://docs.example":   `{"tools":["*"],"under":{"url":["https://docs.example"]},"optional":["url"]}`,
		"--arg-under write,edit:path=/a,b":        `{"tools":["write","edit"],"under":{"path":["/a,b"]}}`,
		"--forbid-arg filename":                   `{"tools":["*"],"forbid":["filename"]}`,
		"--forbid-arg a,b*:filename":              `{"tools":["a","b*"],"forbid":["filename"]}`,
	} {
		wantFilter(t, demoWith(flags), "", `{"arguments":[`+want+`]}`)
	}
}

func TestOnlyFlagsOfOneKindGlobAndNameMerge(t *testing.T) {
	for flags, want := range map[string]string{
		"--allow-arg t:x=a --allow-arg t:x=b,c": `{"tools":["t"],"allow":{"x":["a","b","c"]}}`,
		"--allow-arg x=a --allow-arg *:x=b":     `{"tools":["*"],"allow":{"x":["a","b"]}}`,
		"--arg-under x?=a --arg-under x?=b":     `{"tools":["*"],"under":{"x":["a","b"]},"optional":["x"]}`,
		"--allow-arg x?=a --allow-arg x=b":      `{"tools":["*"],"allow":{"x":["a","b"]}}`,
		"--allow-arg x=a --allow-arg x?=b":      `{"tools":["*"],"allow":{"x":["a","b"]}}`,
		"--allow-arg x=a --allow-arg t:x=b":     `{"tools":["*"],"allow":{"x":["a"]}},{"tools":["t"],"allow":{"x":["b"]}}`,
		"--allow-arg x=a --allow-arg X=b":       `{"tools":["*"],"allow":{"x":["a"]}},{"tools":["*"],"allow":{"X":["b"]}}`,
		"--allow-arg x=a --arg-under x=b":       `{"tools":["*"],"allow":{"x":["a"]}},{"tools":["*"],"under":{"x":["b"]}}`,
	} {
		wantFilter(t, demoWith(flags), "", `{"arguments":[`+want+`]}`)
	}
}

func TestAFlagDoesNotWidenAFilesRule(t *testing.T) {
	const rule = `{"tools":["*"],"allow":{"x":["a"]}}`
	wantFilter(t, []string{"--config", save(t, withRule(rule)), "--allow-arg", "x=b"}, "",
		`{"arguments":[`+rule+`,{"tools":["*"],"allow":{"x":["b"]}}]}`)
}

func TestReadOnlyExceptAddsToTheFiles(t *testing.T) {
	path := save(t, withFilter(`"readOnlyExcept":["a"]`))
	wantFilter(t, []string{"--config", path, "--read-only-except", "b*,c", "--read-only-except", "d"}, "",
		`{"readOnlyExcept":["a","b*","c","d"]}`)
}

func TestBadArgumentFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"--allow-arg owner":                  "takes [GLOB:]NAME=A,B",
		"--allow-arg owner=":                 "takes [GLOB:]NAME=A,B",
		"--allow-arg owner=a,":               "stray comma",
		"--allow-arg =a":                     "takes [GLOB:]NAME=A,B",
		"--allow-arg t:?=a":                  "takes [GLOB:]NAME=A,B",
		"--allow-arg owner=\xff":             "takes [GLOB:]NAME=A,B",
		"--allow-arg :owner=a":               "empty",
		"--allow-arg t,:owner=a":             "empty",
		"--allow-arg --read-only":            "needs a value",
		"--arg-under path=":                  "takes [GLOB:]NAME=PREFIX",
		"--arg-under path=./docs":            "segment",
		"--arg-under path=docs/../src":       "segment",
		"--arg-under path=${configDir}/docs": "cannot hold ${configDir}",
		"--forbid-arg=":                      "takes [GLOB:]NAME",
		"--forbid-arg method=delete":         "takes [GLOB:]NAME",
		"--forbid-arg filename?":             "takes [GLOB:]NAME",
		"--read-only-except=":                "empty",
		"--read-only-except a,":              "empty",
	} {
		_, err := filled(demoWith(flags)...)
		wantError(t, flags, err, want)
	}
}

func TestBadArgumentRules(t *testing.T) {
	for content, want := range map[string]string{
		withRule(`{"tools":["*"],"forbid":["a"],"alow":{"x":["a"]}}`):          `the nearest known key is "allow"`,
		withRule(`{"tools":["*"],"Forbid":["a"]}`):                             `unknown key "Forbid"`,
		withRule(`{"tools":["*"],"allow":{"x":["a"],"x":["b"]}}`):              `"x" is repeated`,
		withRule(`{"tools":["*"],"allow":{"x":"a"}}`):                          "must be a list",
		withRule(`{"tools":["*"],"allow":{"x":[null]}}`):                       "must be a string, a number",
		withRule(`{"tools":["*"],"allow":{"x":[["a"]]}}`):                      "must be a string, a number",
		withRule(`{"tools":["*"],"under":{"x":[7]}}`):                          "must be a string",
		withRule(`{"forbid":["a"]}`):                                           `no "tools"`,
		withRule(`{"tools":[],"forbid":["a"]}`):                                `no "tools"`,
		withRule(`{"tools":["*"]}`):                                            "no condition",
		withRule(`{"tools":["*"],"allow":{"x":[]}}`):                           "empty",
		withRule(`{"tools":["*"],"under":{"x":[]}}`):                           "empty",
		withRule(`{"tools":["*"],"under":{"x":[""]}}`):                         "empty",
		withRule(`{"tools":["*"],"forbid":["a"],"allow":{}}`):                  "empty",
		withRule(`{"tools":["*"],"forbid":["a"],"except":[]}`):                 "empty",
		withRule(`{"tools":["*"],"allow":{"x":["a"]},"forbid":[]}`):            "empty",
		withRule(`{"tools":["*"],"allow":{"x":["a"]},"optional":["y"]}`):       `makes "y" optional`,
		withRule(`{"tools":["*"],"under":{"x":["../docs"]}}`):                  "segment",
		withRule(`{"tools":["*"],"under":{"x":["${configDir}/./docs"]}}`):      "segment",
		withRule(`{"tools":["*"],"under":{"x":["${configDir}/a/../b"]}}`):      "segment",
		withRule(`{"tools":["*"],"under":{"x":["${configDir}${configDir}"]}}`): "cannot be filled",
		withRule(`{"tools":["*"],"under":{"x":["${configDir:-/}"]}}`):          "cannot be filled",
		withRule(``):                            "empty",
		withFilter(`"readOnlyExcept":[]`):       "empty",
		withFilter(`"forbid":["a"]`):            `it belongs in a rule of "arguments"`,
		withFilter(`"arguments":{}`):            "a list of objects",
		withFilter(`"descriptions":{"a":null}`): "must be a string",
	} {
		_, err := filled("--config", save(t, content))
		wantError(t, content, err, want)
	}
}

func TestTheStoredArgumentRulesOpenWhole(t *testing.T) {
	t.Setenv("TEAM", "core")
	dir, _ := filepath.Abs("../testdata")
	wantFilter(t, []string{"--config", dir + "/formats/config-v1-arguments.json"}, dir,
		`{"readOnlyExcept":["write_file","issue_*"],"arguments":[`+
			`{"tools":["write_file"],"under":{"path":["DIR/docs","/srv/core"]}},`+
			`{"tools":["issue_*"],"except":["issue_list"],"allow":{"draft":[true],"number":[7,9007199254740993],"owner":["acme","core"]},`+
			`"optional":["draft"],"forbid":["assignee"]}],"descriptions":{"write_file":"Write a page of the manual."}}`)
}
