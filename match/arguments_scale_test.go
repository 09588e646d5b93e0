//go:build !minimal

package match

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func commas(format string, count int) string { return strings.Join(formatted(format, count), ",") }

// growing gives a rule, tools and a call that passes, of which one part has the size n.
var growing = map[string]func(n int) (rule string, tools list, call string){
	"keys": func(n int) (string, list, string) {
		return `"under":{"*path":["d"]}`, list{withX("t", `{"properties":{"path":{}}}`)}, `{"x":{` + commas(`"%05d_path":"d"`, n) + `}}`
	},
	"words": func(n int) (string, list, string) {
		return `"deny":{"x":["a/**/b"]}`, list{withX("t", `{}`)}, `{"x":"` + commas("a %%41%05d", n) + `"}`
	},
	"tools": func(n int) (string, list, string) {
		return `"forbid":["X"]`, formatted(withX("t%05d", `{}`), n), `{}`
	},
	"allowed values": func(n int) (string, list, string) {
		values := commas(`"a=%05d"`, n)
		return `"allow":{"x":[` + values + `]}`, list{withX("t", `{"enum":[`+values+`]}`)}, `{"x":"a=00001"}`
	},
	"required properties": func(n int) (string, list, string) {
		tool := withSchema("t", `"properties":{`+commas(`"p%05d":{"default":"e"}`, n)+`}`)
		return `"under":{"p*":["d"]}`, list{tool}, `{` + commas(`"p%05d":"d"`, n) + `}`
	},
	"references": func(n int) (string, list, string) {
		tool := withSchema("t", `"properties":{`+commas(`"p%05d":{"$ref":"#/$defs/d%05[1]d"}`, n)+`},"$defs":{`+commas(`"d%05d":{}`, n)+`}`)
		return `"under":{"p*":["d"]}`, list{tool}, `{"p00001":"d"}`
	},
	"conditions": func(n int) (string, list, string) {
		return `"forbid":["x"],"deny":{"` + strings.Repeat("y,", n/10) + `y":["a"]}`, list{withSchema("t", `"properties":{"x":{},"y":{}}`)}, `{"y":"b"}`
	},
}

// listAndCall returns a function that judges the tools, and then the call.
func listAndCall(t testing.TB, name string, n int) func() {
	t.Helper()
	rule, definitions, call := growing[name](n)
	filter, err := Compile(Policy{Rules: rulesOf(t, everyTool(rule))})
	if err != nil {
		t.Fatal(err)
	}
	var tools []Tool
	for i, definition := range definitions {
		tools = append(tools, Tool{Name: fmt.Sprint(i), Definition: []byte(definition)})
	}
	return func() {
		if v := filter.Apply(tools).Verdicts[0]; !v.Kept || v.Restriction.Check([]byte(call)) != nil {
			t.Fatalf("%s: %d are refused: %s", name, n, v.Reason)
		}
	}
}

func TestArgumentRulesAllocateInProportion(t *testing.T) {
	for name := range growing {
		few, many := testing.AllocsPerRun(1, listAndCall(t, name, 200)), testing.AllocsPerRun(1, listAndCall(t, name, 2000))
		if many > 13*few && !poolsLeak() {
			t.Errorf("ten times the %s take %v allocations, up from %v", name, many, few)
		}
	}
}

func BenchmarkArgumentRules(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(growing)) {
		for _, n := range []int{500, 5000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for run := listAndCall(b, name, n); b.Loop(); {
					run()
				}
			})
		}
	}
}

func TestAStringThatNoRuleNamesIsNotCopied(t *testing.T) {
	tool := withSchema("t", `"properties":{"path":{},"body":{"type":"string"},"any":{}}`)
	v, long := verdictOn(t, everyTool(`"under":{"*path*":["d"]},"deny":{"*path*":["a"]}`), tool), strings.Repeat(`a\n`, 1<<20)
	call := []byte(`{"path":"d/b","body":"{` + long + `}","any":"` + long + `"}`)
	used := allocated(func() {
		if violation := v.Restriction.Check(call); violation != nil {
			t.Error(violation)
		}
	})
	if used > 1<<18 {
		t.Errorf("it takes %d bytes", used)
	}
}

func BenchmarkASmallCall(b *testing.B) {
	rule := `"under":{"*path*":["d"]},"deny":{"*path*":[".env*"]},"like":{"*url":["a*"]},"allow":{"*owner":["a"]},"forbid":["*force"]`
	filter, err := Compile(Policy{Rules: rulesOf(b, everyTool(rule))})
	if err != nil {
		b.Fatal(err)
	}
	tool := Tool{Name: "t", Definition: []byte(withSchema("t", `"properties":{"path":{},"owner":{},"body":{}}`))}
	restriction, call := filter.Apply([]Tool{tool}).Verdicts[0].Restriction, []byte(`{"path":"d/a.md","owner":"a","body":"Some text"}`)
	for b.Loop() {
		if violation := restriction.Check(call); violation != nil {
			b.Fatal(violation)
		}
	}
}
