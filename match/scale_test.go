//go:build !minimal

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
