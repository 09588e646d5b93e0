//go:build !minimal

package match

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// pinned goes through the file's format, as pins in use have.
func pinned(t *testing.T, definitions ...string) *Pins {
	t.Helper()
	var tools []Tool
	for _, v := range apply(t, Policy{}, definitions...).Verdicts {
		tools = append(tools, v.Tool)
	}
	file, _ := json.MarshalIndent(NewPins("2025-11-25", tools), "", " ")
	pins, err := ParsePins(file)
	if err != nil {
		t.Fatal(err)
	}
	return pins
}

func TestPinsCompareValues(t *testing.T) {
	// Within a group all are equal; no two groups are.
	groups := [][]string{
		{`{"a":1,"b":"é/<"}`, `{ "b":"\u00e9\/\u003c", "\u0061":1.0 }`},
		{`{"a":1,"a":1,"b":"é/<"}`},
		{`9007199254740992`, `9.007199254740992e15`}, {`9007199254740993`},
		{`0`, `-0.0`, `0e7`}, {`0.05`, `5E-2`, `0.0500`}, {`-0.05`}, {`1e400`, `10e+399`}, {`1e401`}, {`1e-30`, `0.1e-29`},
		{`"0"`}, {`null`}, {`true`}, {`[1,2]`}, {`[2,1]`}, {`{}`}, {`[]`}, {`"\ud83d\ude00"`, `"😀"`}, {"\"e\u0301\""}, {`"é"`},
	}
	tool := func(value string) string { return `{"name":"t","x":` + value + `}` }
	for i, group := range groups {
		pins := pinned(t, tool(group[0]))
		for j, others := range groups {
			for _, other := range others {
				isKept := apply(t, Policy{Pins: pins}, tool(other)).Verdicts[0].Kept
				if drift := pins.Drift(pinned(t, tool(other))); isKept != (i == j) || isKept != (drift == nil) || drift != nil && drift[0].Changes == nil {
					t.Errorf("%s against the pin %s: kept is %t, with the drift %v", other, group[0], isKept, drift)
				}
			}
		}
	}
}

func TestPinsApplyLast(t *testing.T) {
	policy := Policy{
		Rules: Rules{Exclude: list{"excluded"}}, Pins: pinned(t, "same", "changed", "excluded", "double", `{"name":"echo","x":"***"}`),
		Redact: func(v jsonrpc.Value) jsonrpc.Value { return []byte(strings.ReplaceAll(string(v), "secret", "***")) },
	}
	report := apply(t, policy, "same", `{"name":"changed","x":1}`, "new", "excluded", "double", `{"name":"double","x":1}`, `{"name":"echo","x":"secret"}`)
	var rules list
	for _, v := range report.Verdicts {
		rules = append(rules, v.Rule)
	}
	if diff := cmp.Diff(list{"pins", "pins:changed", "pins:new", "exclude:excluded", "duplicateName", "pins:changed", "pins"}, rules); diff != "" {
		t.Error(diff)
	}
}

func TestDriftNamesEachField(t *testing.T) {
	got := pinned(t, "gone", "same", `{"name":"t","s":{"a.b":1,"same":2,"old":3,"enum":["x","y"],"required":["a"]}}`).
		Drift(pinned(t, `{"name":"added","s":{"k":[]}}`, "same", `{"name":"t","s":{"a.b":{},"same":2,"enum":["x","z"],"required":["a","b"]}}`))
	want := []Drift{
		{Name: "added", Added: true, Changes: []Change{{"name", "", `"added"`}, {"s.k", "", "[]"}}},
		{Name: "gone", Gone: true},
		{Name: "t", Changes: []Change{
			{"s.enum[1]", `"y"`, `"z"`}, {"s.old", "3", ""}, {"s.required", `["a"]`, `["a","b"]`}, {`s["a.b"]`, "1", "{}"},
		}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDeepDriftTakesLittleMemory(t *testing.T) {
	step := strings.Repeat("b", 20)
	nested := func(leaf string) string {
		return `{"a":` + strings.Repeat(`{"`+step+`":`, 30) + leaf + strings.Repeat("}", 30) + `,"name":"a"}`
	}
	long := `"` + strings.Repeat("x", 100_000) + `"`
	wide := "{" + strings.Join(formatted(`"k%05d":1`, 10_000), ",") + "}"
	zeros := "[" + strings.Repeat("0,", 50_000) + "0]"
	ones := strings.ReplaceAll(zeros, "0", "1")
	path := "a" + strings.Repeat("."+step, 30)
	for _, c := range []struct {
		old, now string
		want     Change
	}{
		{"1", long, Change{path, "1", long}},
		{zeros, ones, Change{path, zeros, ones}},
		{"{}", wide, Change{"", nested("{}"), nested(wide)}},
	} {
		old := NewPins("", []Tool{{Name: "a", Definition: []byte(nested(c.old))}})
		now := NewPins("", []Tool{{Name: "a", Definition: []byte(nested(c.now))}})
		var changes []Change
		used := allocated(func() { changes = old.Drift(now)[0].Changes })
		if len(changes) != 1 || changes[0] != c.want || used > 100*len(c.now) {
			t.Errorf("%.20s: %d changes in %d bytes; the first is %.50v", c.now, len(changes), used, changes[0])
		}
	}
}

func TestManyPinsOfOneName(t *testing.T) {
	definitions := formatted(`{"name":"a","n":%d}`, 501)
	pins := pinned(t, append(definitions[1:], definitions[1:]...)...)
	for i, definition := range definitions {
		if pins.Has(Tool{Name: "a", Definition: []byte(definition)}) != (i > 0) {
			t.Errorf("wrong about %s", definition)
		}
	}
	if drifts := pins.Drift(pinned(t, definitions[1:]...)); drifts != nil {
		t.Error("a repeated definition counts twice")
	}
}
