package match_test

import (
	"fmt"

	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

func Example() {
	filter, err := match.Compile(match.Policy{Rules: match.Rules{
		IncludeGlob:  []string{"docs_*"},
		ExcludeRegex: []string{"/delete/i"},
	}})
	if err != nil {
		panic(err)
	}
	report := filter.Apply([]match.Tool{{Name: "docs_read"}, {Name: "docs_Delete"}, {Name: "shell"}})
	for _, v := range report.Verdicts {
		fmt.Println(v.Name, v.Kept, v.Rule)
	}
	// Output:
	// docs_read true includeGlob:docs_*
	// docs_Delete false excludeRegex:/delete/i
	// shell false notIncluded
}
