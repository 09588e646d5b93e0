//go:build !minimal

package match

import (
	"slices"
	"testing"
)

func TestWhichResourcesAreOpen(t *testing.T) {
	narrowed := []ArgumentRule{{Tools: list{"*"}, Forbid: list{"force"}}}
	all := list{
		"ui://app/page", "repo://acme", "repo://acme/a.md", "repo://acme-evil/a.md", "repo://other/a.md", "memory://graph",
		"repo://acme/../other", "repo://acme/%2e%2e/other", "repo://acme/.\t./other", "REPO://acme/a.md", " ui://app", "x:ui://app", "",
	}
	for name, test := range map[string]struct {
		rules Rules
		want  list
	}{
		"no rule":             {Rules{}, all},
		"names alone":         {Rules{Exclude: list{"drop"}, ReadOnly: true}, all},
		"an argument rule":    {Rules{Arguments: narrowed}, all[:1]},
		"a prefix":            {Rules{Arguments: narrowed, Resources: list{"repo://acme"}}, all[:3]},
		"a scheme":            {Rules{Arguments: narrowed, Resources: list{"repo://"}}, all[:5]},
		"a star":              {Rules{Arguments: narrowed, Resources: list{"repo://acme", "*"}}, all},
		"a list alone":        {Rules{Resources: list{"repo://acme/"}}, all[:3]},
		"an empty list alone": {Rules{Resources: list{}}, all[:1]},
	} {
		filter, err := Compile(Policy{Rules: test.rules})
		if err != nil {
			t.Fatal(err)
		}
		got := slices.DeleteFunc(slices.Clone(all), func(uri string) bool { return !filter.MayRead(uri) })
		if !slices.Equal(got, test.want) || (filter.OpenResources() == nil) != (len(got) == len(all)) {
			t.Errorf("%s: %q may be read, and %q are said to be open; want %q", name, got, filter.OpenResources(), test.want)
		}
	}
	for _, prefix := range (list{"", " ", "repo://acme/../other"}) {
		if _, err := Compile(Policy{Rules: Rules{Resources: list{prefix}}}); err == nil {
			t.Errorf("the prefix %q compiles", prefix)
		}
	}
}
