//go:build !minimal

package match

import (
	"fmt"
	"testing"
)

func BenchmarkApply(b *testing.B) {
	filter, err := Compile(Policy{Rules: Rules{IncludeGlob: list{"get_*", "delete_*"}, ExcludeRegex: list{"/delete|remove/i"}}})
	if err != nil {
		b.Fatal(err)
	}
	tools := make([]Tool, 1000)
	for i := range tools {
		tools[i].Name = fmt.Sprintf("%s_%d", list{"get", "delete", "put"}[i%3], i)
	}
	for b.Loop() {
		filter.Apply(tools)
	}
}
