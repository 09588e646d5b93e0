package match

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func formatted(format string, count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprintf(format, i))
	}
	return all
}

// poolsLeak is true under the race detector, where sync.Pool drops what regexp would reuse.
func poolsLeak() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestManyExcludesStillFindANearMiss(t *testing.T) {
	const count = 300
	var tools []Tool
	for _, name := range formatted("get_some-tool_%d", count) {
		tools = append(tools, Tool{Name: name})
	}
	misses := func(last string) []string { return append(formatted("other_%d", count), last) }
	for _, rules := range []Rules{
		{Exclude: misses("GET_some_tool_9, mcp__x__get-some-tool-7")},
		{ExcludeGlob: misses("none,Get-*L-7")},
		{ExcludeRegex: misses("^(put|GET)-(x|y)?some-(tool){1,2}-(z){0,2}7")},
	} {
		filter, err := Compile(Policy{Rules: rules})
		if err != nil {
			t.Fatal(err)
		}
		allocations := testing.AllocsPerRun(1, func() { err = filter.Apply(tools).Err })
		if err == nil || !strings.Contains(err.Error(), `meant for "get_some-tool_7"`) {
			t.Errorf("got %v", err)
		}
		if allocations > count*count && !poolsLeak() {
			t.Errorf("%v allocations, which is more than one for each rule and tool", allocations)
		}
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
