//go:build !minimal

package match

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// besidePath is a tool with the argument path, and x with this schema.
func besidePath(name, x string) Tool {
	const form = `{"name":%q,"inputSchema":{"properties":{"path":{"type":"string"},"x":%s}}}`
	return Tool{Name: name, Definition: fmt.Appendf(nil, form, name, x)}
}

func within(depth int, schema string) string {
	return strings.Repeat(`{"properties":{"a":`, depth) + schema + strings.Repeat("}}", depth)
}

func withProperties(n int) string {
	return `{"properties":{` + strings.Join(formatted(`"p%d":{}`, n), ",") + "}}"
}

func doublingDefs(n int) string {
	ref := func(i int) string { return fmt.Sprintf(`{"$ref":"#/properties/x/$defs/%d"}`, i) }
	defs := []string{fmt.Sprintf(`"0":{"properties":{"a":{"anyOf":[%s,%s]},"b":%[1]s}}`, ref(0), ref(1))}
	for i := 1; i < n; i++ {
		defs = append(defs, fmt.Sprintf(`"%d":{"properties":{"a":%s,"b":%[2]s}}`, i, ref(i+1)))
	}
	return `{"allOf":[` + ref(0) + `],"$defs":{` + strings.Join(defs, ",") + "}}"
}

func underPath(t testing.TB, name string) *Filter {
	t.Helper()
	rule := ArgumentRule{Tools: []string{"*"}, Under: map[string][]string{name: {"docs"}}}
	filter, err := Compile(Policy{Rules: Rules{Arguments: []ArgumentRule{rule}}})
	if err != nil {
		t.Fatal(err)
	}
	return filter
}

// FuzzSchemaCost holds all that one reading allocates, garbage too, to the bound on peak memory.
// The padding raises the budget, as a server could.
func FuzzSchemaCost(f *testing.F) {
	f.Add(within(300, `{"description":"PAD"}`), uint16(1024))
	f.Add(`{"title":"PAD",`+doublingDefs(30)[1:], uint16(256))
	f.Add(`{"properties":{"PAD":`+withProperties(1500)+`}}`, uint16(1024))
	f.Add(`{"title":"PAD","enum":[`+strings.Join(formatted("%d", 500), ",")+`],"items":{"$ref":"#"}}`, uint16(1))
	f.Fuzz(func(t *testing.T, schema string, kibibytes uint16) {
		tool := besidePath("t", strings.Replace(schema, "PAD", strings.Repeat("x", int(kibibytes%2048)<<10), 1))
		if _, isValid := jsonrpc.Batch([]byte("[" + string(tool.Definition) + "]")); !isValid {
			return
		}
		used := allocated(func() { arguments.ReadSchema(tool.Definition, false).Arguments() })
		if used > 32<<20+10*len(tool.Definition) {
			t.Fatalf("%d bytes for a tool of %d", used, len(tool.Definition))
		}
	})
}

func TestACostlyToolIsHiddenAlone(t *testing.T) {
	deep := within(300, `{"description":"`+strings.Repeat("x", 1<<20)+`"}`)
	for _, c := range []struct{ argument, schema, reason string }{
		{"path", withProperties(100_001), "schema too large"},
		{"path", deep, ""},
		{"x" + strings.Repeat(".a", 25), deep, "ambiguous schema"},
	} {
		plain := besidePath("plain", within(25, "{}"))
		verdicts := underPath(t, c.argument).Apply([]Tool{besidePath("costly", c.schema), plain}).Verdicts
		if verdicts[0].Reason != c.reason || !verdicts[1].Kept {
			t.Errorf("%s: the reasons are %q and %q", c.argument, verdicts[0].Reason, verdicts[1].Reason)
		}
	}
}

func TestASchemaThatIsNotReadListsAnyKey(t *testing.T) {
	listed := arguments.ReadSchema(besidePath("t", withProperties(100_001)).Definition, false).Arguments()
	if len(listed) != 1 || listed[0].Name != "*" {
		t.Errorf("%d arguments", len(listed))
	}
}

func TestVerdictsKeepNoSchema(t *testing.T) {
	var tools []Tool
	for _, name := range formatted("t%d", 200) {
		tools = append(tools, besidePath(name, withProperties(500)))
	}
	held := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := held()
	verdicts := underPath(t, "path").Apply(tools).Verdicts
	if kept := held() - before; kept > 3*len(tools)*len(tools[0].Definition) {
		t.Errorf("they keep %d bytes", kept)
	}
	if r := verdicts[0].Restriction; r.Check([]byte(`{"path":"docs/a"}`)) != nil || r.Check([]byte(`{"path":"a"}`)) == nil {
		t.Error("the first calls are misjudged")
	}
}

func TestPinsSortOnlyWithinTheirLimits(t *testing.T) {
	for wrap, isSorted := range map[string]bool{
		within(14, "%s"): true,
		within(15, "%s"): false,
		`{"not":%s,"default":[` + strings.Repeat("0,", 100_000) + "0]}": false,
	} {
		with := func(leaf string) Tool { return besidePath("t", fmt.Sprintf(wrap, leaf)) }
		pins := NewPins("", []Tool{with(`{"a":1,"b":2}`)})
		if !pins.Has(with(`{"a":1.0, "b":2}`)) || pins.Has(with(`{"a":1,"b":3}`)) || pins.Has(with(`{"b":2,"a":1}`)) != isSorted {
			t.Errorf("wrong about a tool of %d bytes", len(wrap))
		}
	}
}

func TestTheSearchForMarksIsBounded(t *testing.T) {
	const mark = `{"type":"string","x-mcp-header":"H"}`
	for depth, isFound := range map[int]bool{20: true, 400: false} {
		if _, err := mcp.HeaderMarks(besidePath("t", within(depth, mark)).Definition); (err == nil) != isFound {
			t.Errorf("at depth %d: %v", depth, err)
		}
	}
}

func TestARuleThatOnlyACostlyToolCouldMeetIsNoMistake(t *testing.T) {
	for _, rule := range []string{`"deny":{"path":["a"]}`, `"forbid":["path"]`, `"allow":{"path":[1]},"optional":["path"]`, `"allow":{"path":[1]}`} {
		var policy Policy
		if err := json.Unmarshal([]byte(`{"arguments":[{"tools":["costly"],`+rule+`}]}`), &policy.Rules); err != nil {
			t.Fatal(err)
		}
		filter, err := Compile(policy)
		if err != nil {
			t.Fatal(err)
		}
		report := filter.Apply([]Tool{besidePath("costly", withProperties(100_001)), besidePath("plain", "{}")})
		if report.Err != nil || len(report.Warnings) > 0 || report.Verdicts[0].Kept || !report.Verdicts[1].Kept {
			t.Errorf("%s: the error is %v, and the warnings are %q", rule, report.Err, report.Warnings)
		}
	}
}
