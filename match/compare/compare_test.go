//go:build !minimal

package compare

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/google/go-cmp/cmp"
)

const (
	get  = `{"name":"get","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{"x":{"type":"string"}}}}`
	drop = `{"name":"drop","annotations":{"destructiveHint":true},"inputSchema":{"properties":{"x":{},"why":{"properties":{"z":{}}}}}}`
	put  = `{"name":"put","inputSchema":{"properties":{"x":{},"a,b":{},"is_x":{"type":"boolean"},
		"mode":{"enum":["safe","force"],"default":"force"}}}}`
)

func toolsOf(t testing.TB, definitions ...string) (tools []match.Tool) {
	t.Helper()
	for _, definition := range definitions {
		tool, err := match.ParseTool(jsonrpc.Value(definition))
		if err != nil {
			t.Fatal(err)
		}
		tools = append(tools, tool)
	}
	return tools
}

// policyOf has no pins if there are no definitions.
func policyOf(t testing.TB, filter string, definitions ...string) (p Policy) {
	t.Helper()
	if err := json.Unmarshal([]byte("{"+filter+"}"), &p.Rules); err != nil {
		t.Fatal(filter, err)
	}
	if definitions != nil {
		p.Pins = match.NewPins("2025-06-18", toolsOf(t, definitions...))
	}
	return p
}

func checkChanges(t *testing.T, old, now Policy, want string) {
	t.Helper()
	changes, err := Widenings(old, now)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, change := range changes {
		lines = append(lines, fmt.Sprint(change.Kind, " ", change.Tools, " ", change.Message))
	}
	if diff := cmp.Diff(want, strings.Join(lines, "\n")); diff != "" {
		t.Errorf("%s -> %s:\n%s", encode(old.Rules), encode(now.Rules), diff)
	}
}

func encode(v any) string {
	out, _ := json.Marshal(v)
	return string(out)
}

// on makes a rule for a tool of each part between semicolons.
func on(tool, rules string) string {
	lead := `{"tools":["` + tool + `"],`
	return `"arguments":[` + lead + strings.ReplaceAll(rules, ";", "},"+lead) + `}]`
}

func TestConditions(t *testing.T) {
	const (
		noValue  = `*mode: may now leave no value for mode, which the server then picks`
		variable = `x: may now have an exception, as a deny list with a variable changed`
	)
	for _, test := range []struct{ old, now, want string }{
		{`"allow":{"x":["a"]}`, `"allow":{"x":["a","b","c"]}`, `x: now also allows "b", "c"`},
		{`"allow":{"x":["a","b"]}`, `"allow":{"x":["\u0062"]}`, ``},
		{`"allow":{"x":[7]}`, `"allow":{"x":["7"]}`, `x: now also allows "7"`},
		{`"allow":{"x":["7"]}`, `"allow":{"x":[7]}`, `x: now also allows 7`},
		{`"allow":{"x":["${A}"]}`, `"allow":{"x":["${A:-b}"]}`, `x: now also allows "${A:-b}"`},
		{`"allow":{"x":[false]}`, `"forbid":["x"]`, `x = false: no longer limited`},
		{`"allow":{"x":["a"]}`, `"allow":{"*x":["a"]}`, `x = a: no longer limited`},
		{`"allow":{"x":["a"]}`, `"allow":{"x":["a"]},"optional":["x"]`, `x: is now optional`},
		{`"allow":{"x":["a"]},"optional":["x"]`, `"allow":{"x":["a"]}`, ``},
		{`"allow":{"x":["a"]}`, `"allow":{"x":["a","b"]};"allow":{"x":["a"]}`, ``},
		{`"allow":{"x":["a"]}`, `"allow":{"x":["a"]},"forbid":["mode"]`, ``},
		{`"forbid":["x","mode"]`, `"forbid":["mode"]`, `x: no longer forbidden`},
		{`"forbid":["x","undeclared"]`, `"forbid":["x"]`, `undeclared: no longer forbidden`},
		{`"forbid":["x,mode"]`, `"forbid":["mode"];"forbid":["x"]`, ``},
		{`"forbid":["a,b"]`, `"forbid":["a","b"]`, `a,b: no longer forbidden`},
		{`"forbid":["a","b"]`, `"forbid":["a,b"]`, "a: no longer forbidden\ncondition [put] b: no longer forbidden"},

		{`"under":{"x":["d"]}`, `"under":{"x":["d","dd"]}`, `x: now also allows "dd"`},
		{`"under":{"x":["d"]}`, `"under":{"x":["d/e"]}`, `x: now also allows "d/e", as a prefix below an old one may be a link`},
		{`"under":{"x":["${configDir}"]}`, `"under":{"x":["${configDir}/.."]}`, `x: now also allows "${configDir}/.."`},
		{`"under":{"x":["d"]}`, `"like":{"x":["d"]}`, `x under d: no longer limited`},
		{`"under":{"x":["${configDir}/..","e"]}`, `"under":{"x":["${configDir}/.."]},"onDisk":true`, ``},
		{`"under":{"x":["/d"]},"onDisk":true`, `"under":{"x":["/d"]}`, `x: is no longer onDisk`},
		{`"like":{"x":["a*"]}`, `"like":{"x":["*"]}`, `x: now also allows "*"`},
		{`"like":{"x":["a*","b"]}`, `"like":{"x":["b"]}`, ``},

		{`"range":{"x":[1,10]}`, `"range":{"x":["2",1e1]}`, ``},
		{`"range":{"x":[1,10]}`, `"range":{"x":[1,11]}`, `x: the range 1..10 is now 1..11`},
		{`"range":{"x":[1,10]}`, `"range":{"x":[0,9]}`, `x: the range 1..10 is now 0..9`},
		{`"range":{"x":[1,10]}`, `"range":{"x":[1,"${N}"]}`, `x: the range 1..10 is now 1..${N}`},
		{`"range":{"x":[1,"${N}"]}`, `"range":{"x":[1,"${N}"]},"forbid":["mode"]`, ``},
		{`"range":{"x":[1,10]}`, `"range":{"x":[2,3]},"optional":["x"]`, `x: is now optional`},

		{`"deny":{"x":["a","b"]}`, `"deny":{"x":["a"]}`, `x: no longer denies "b"`},
		{`"deny":{"x":["a","b"]}`, `"forbid":["mode"]`, `x: no longer denies a, b`},
		{`"deny":{"x":["a"]}`, `"deny":{"x":["b","a","${configDir}/c"]}`, ``},
		{`"deny":{"x":["a","b"]}`, `"deny":{"x":["b"]};"deny":{"x":["a"]}`, ``},
		{`"deny":{"x":["a"]};"deny":{"x":["b"]}`, `"deny":{"x":["a","b"]}`, ``},
		{`"deny":{"x":["a*"]}`, `"deny":{"x":["a*","!ab"]}`, `x: now has an exception for "ab"`},
		{`"deny":{"x":["a*"]}`, `"deny":{"x":["a*","c,!ab"]}`, `x: now has an exception for "ab"`},
		{`"deny":{"x":["!ab"]}`, `"deny":{"x":["!ab","a*"]}`, `x: now has an exception for "ab"`},
		{`"deny":{"x":["{c,!ab}"]}`, `"deny":{"x":["{c,!ab}","a*"]}`, `x: now has an exception for "ab"`},
		{`"deny":{"x":["a*"]};"deny":{"x":["!ab"]}`, `"deny":{"x":["a*","!ab"]}`, `x: now has an exception for "ab"`},
		{`"deny":{"x":["a*","!ab"]}`, `"deny":{"x":["a*","!ab","c"]}`, ``},
		{`"deny":{"x":["a*","!ab"]}`, `"deny":{"x":["a*"]}`, ``},
		{`"deny":{"x":["*~","!a~"]}`, `"deny":{"x":["*~"]}`, `x: no longer denies "!a~"`},
		{`"deny":{"x":["a*"]}`, `"deny":{"x":["a*","${A}"]}`, variable},
		{`"deny":{"x":["a*"]}`, `"deny":{"x":["a*","b/${A}"]}`, variable},
		{`"deny":{"x":["${A}"]}`, `"deny":{"x":["${A}","a*"]}`, variable},
		{`"deny":{"x":["a*"]}`, `"deny":{"x":["a*","{!ab,${configDir}/c}"]}`, variable},
		{`"deny":{"x":["${A}"]}`, `"deny":{"x":["${A}"]};"deny":{"x":["a*"]}`, ``},
		{`"deny":{"x":["${A:-a,b}"]}`, `"deny":{"x":["a","b"]}`, `x: no longer denies "${A:-a,b}"`},

		{`"allow":{"*mode":["safe","other"]}`, `"allow":{"*mode":["other"]}`, noValue},
		{`"allow":{"*mode":["safe","other"]}`, `"allow":{"*mode":["safe"]}`, ``},
		{`"allow":{"*mode":["safe","${A}"]}`, `"allow":{"*mode":["${A}"]}`, noValue},
		{`"allow":{"*mode":["other","${A}"]}`, `"allow":{"*mode":["other"]}`, noValue},
		{`"deny":{"*mode":["force"]}`, `"deny":{"*mode":["force","safe"]}`, noValue},
		{`"allow":{"*x":["a","b"]}`, `"allow":{"*x":["a"]}`, ``},
		{`"allow":{"*mode":["safe"]}`, `"allow":{"*mode":["safe"]},"deny":{"*mode":["safe"]}`, ``},
	} {
		if test.want != "" {
			test.want = "condition [put] " + test.want
		}
		checkChanges(t, policyOf(t, on("put", test.old), get, put), policyOf(t, on("put", test.now), get, put), test.want)
	}
}

func TestRules(t *testing.T) {
	const (
		limit   = `"allow":{"x":["a"]}`
		newDrop = `tool [drop] new tool: drop (destructive), free: why x`
	)
	for _, test := range []struct{ old, now, want string }{
		{`"exclude":["drop"]`, ``, newDrop},
		{`"include":["get","put"]`, `"includeRegex":["."]`, newDrop},
		{`"readOnlyExcept":["p*"]`, `"readOnlyExcept":["*p*"]`, newDrop},
		{`"readOnly":true`, `"exclude":["put"]`, newDrop},
		{`"excludeGlob":["DR*"],"ignoreCase":true`, `"excludeGlob":["DR*"]`, newDrop},
		{`"exclude":["get"]`, on("*", `"under":{"x":["${configDir}/.."]}`), `tool [get] new tool: get (read-only)`},
		{``, `"exclude":["drop"]`, ``},
		{`"include":["get","put"]`, `"exclude":["drop"]`, ``},

		{on("*", limit), on("*", `"allow":{"x":["a","b"]}`), `condition [drop get put] x: now also allows "b"`},
		{on("*", limit), on("*", limit+`,"except":["g*"]`), `condition [get] x = a: no longer limited`},
		{on("*", limit+";"+limit), on("?et", limit), `condition [drop put] x = a: no longer limited`},
		{on("*", limit), on("?et", limit) + `,"include":["get"]`, ``},
		{on("GET", limit) + `,"ignoreCase":true`, on("GET", limit), `condition [get] x = a: no longer limited`},
		{on("*t", limit), `"arguments":[{"tools":["put"],` + limit + `},{"tools":["get"],` + limit + `}]`, ``},
		// The rule hid get, which has no mode.
		{on("*t", `"allow":{"mode":["safe"]}`), on("put", `"allow":{"mode":["safe"]}`), `condition [get] mode = safe: no longer limited`},

		{`"descriptions":{"get":"a"}`, `"descriptions":{"get":"b"}`, `description [get] description changed: get`},
		{`"descriptions":{"get":""}`, ``, `description [get] description changed: get`},
		{``, `"descriptions":{"get":"b"},"exclude":["get"]`, ``},
		{`"extraArguments":["a"]`, `"extraArguments":["b","a"]`, `extraArguments [] extraArguments: now also allows "b"`},
		{`"extraArguments":["a"]`, ``, ``},

		{on("get", limit), `"exclude":["get"]`, `resources [] resources: now also opens "*"`},
		{`"resources":[]`, ``, `resources [] resources: now also opens "*"`},
		{`"resources":["a"]`, `"resources":["a","${configDir}/.."]`, `resources [] resources: now also opens "${configDir}/.."`},
		{`"resources":["a","b"]`, `"resources":["b"]`, ``},
		{`"resources":["*"]`, `"resources":["b"]`, ``},
		{``, `"resources":["b"]`, ``},
	} {
		checkChanges(t, policyOf(t, test.old, get, put, drop), policyOf(t, test.now, get, put, drop), test.want)
	}
}

func TestPins(t *testing.T) {
	const (
		readOnly = `"readOnly":true`
		newGet   = `tool [get] new tool: get (read-only), free: x`
		changed  = `definition [get] definition changed: get`
	)
	unmarked := strings.Replace(get, "true", "false", 1)
	for _, test := range []struct {
		old, now Policy
		want     string
	}{
		{policyOf(t, ``, put), policyOf(t, ``, put, get), newGet},
		{policyOf(t, ``, put, get), policyOf(t, ``, put), ``},
		{policyOf(t, readOnly, get), policyOf(t, readOnly, get, put), ``},
		{policyOf(t, ``, get), policyOf(t, ``, unmarked), changed},
		{policyOf(t, ``, get), policyOf(t, ``, get, unmarked), changed},
		{policyOf(t, readOnly, unmarked), policyOf(t, readOnly, get), newGet},
		{policyOf(t, readOnly, get), policyOf(t, readOnly, unmarked), ``},
		{policyOf(t, readOnly, get, unmarked), policyOf(t, ``, get, unmarked), changed},
		{policyOf(t, ``, get), policyOf(t, ``), `pins [] pins are turned off`},
		{policyOf(t, ``), policyOf(t, ``, get), ``},
		{policyOf(t, `"exclude":["get"]`), policyOf(t, ``, get), newGet},
		{policyOf(t, readOnly), policyOf(t, readOnly), ``},
		{policyOf(t, ``), policyOf(t, readOnly), `rules [] the rules changed, and with no pins the tools are unknown`},
	} {
		checkChanges(t, test.old, test.now, test.want)
	}
}

func TestRulesThatCannotBeReadAreAnError(t *testing.T) {
	good, bad := policyOf(t, ``, get), policyOf(t, `"includeRegex":["("]`, get)
	for _, sides := range [][2]Policy{{good, bad}, {bad, good}} {
		if changes, err := Widenings(sides[0], sides[1]); err == nil {
			t.Errorf("got %v, and no error", changes)
		}
	}
}

// BenchmarkWidenings loosens every rule.
func BenchmarkWidenings(b *testing.B) {
	for _, shape := range []struct {
		name, rule   string
		tools, rules int
	}{
		{"tools", `{"tools":["*"],"allow":{"x%d":[%s]}}`, 100, 0},
		{"rules", `{"tools":["*"],"allow":{"x%d":[%s]}}`, 0, 100},
		{"rulesOnOneName", `{"tools":["*"],"allow":{"x":[%d,%s]}}`, 0, 100},
		{"aRuleForEachTool", `{"tools":["t%d"],"allow":{"x":[%s]}}`, 100, 100},
	} {
		for _, times := range []int{1, 10} {
			var tools, old, now []string
			for i := range max(5, shape.tools*times) {
				tools = append(tools, strings.Replace(put, "put", fmt.Sprint("t", i), 1))
			}
			for i := range max(5, shape.rules*times) {
				old, now = append(old, fmt.Sprintf(shape.rule, i, `"a"`)), append(now, fmt.Sprintf(shape.rule, i, `"a","b"`))
			}
			before := policyOf(b, `"arguments":[`+strings.Join(old, ",")+`]`, tools...)
			after := policyOf(b, `"arguments":[`+strings.Join(now, ",")+`]`, tools...)
			b.Run(fmt.Sprint(shape.name, "/x", times), func(b *testing.B) {
				for b.Loop() {
					if changes, err := Widenings(before, after); changes == nil {
						b.Fatal("no change", err)
					}
				}
			})
		}
	}
}
