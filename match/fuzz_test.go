//go:build !minimal

package match

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// matchesGlob is the definition: reach[j] says whether the pattern so far
// matches the first j characters.
func matchesGlob(pattern, name string, ignoreCase bool) bool {
	chars := []rune(name)
	reach := make([]bool, len(chars)+1)
	reach[0] = true
	for _, p := range pattern {
		next := make([]bool, len(reach))
		next[0] = p == '*' && reach[0]
		for j, c := range chars {
			if p == '*' {
				next[j+1] = reach[j+1] || next[j]
			} else {
				next[j+1] = reach[j] && (p == '?' || p == c || ignoreCase && strings.EqualFold(string(p), string(c)))
			}
		}
		reach = next
	}
	return reach[len(chars)]
}

func FuzzGlob(f *testing.F) {
	f.Add("*delete*", "repo/delete", false)
	f.Add(`a\*?[b]`, "a\\\né[B]", true)
	f.Add("\xfa", "0", true)
	f.Add("k", "\u212a", true)
	f.Add("*a*a*a*a*a*a*a*a*b", strings.Repeat("a", 100), false)
	f.Fuzz(func(t *testing.T, pattern, name string, ignoreCase bool) {
		all := []Rules{{IncludeGlob: []string{pattern}, IgnoreCase: ignoreCase}}
		if !strings.ContainsAny(pattern, "*?") {
			all = append(all, Rules{Include: []string{pattern}, IgnoreCase: ignoreCase})
		}
		pattern = strings.TrimSpace(pattern)
		for _, rules := range all {
			filter, err := Compile(Policy{Rules: rules})
			if wrong := pattern == "" || !utf8.ValidString(pattern); wrong != (err != nil) {
				t.Fatalf("%+v: %v", rules, err)
			} else if wrong {
				continue
			}
			want := matchesGlob(pattern, name, ignoreCase) && !strings.ContainsRune(name, utf8.RuneError)
			if got := filter.Apply([]Tool{{Name: name}}).Verdicts[0].Kept; got != want {
				t.Errorf("%+v: kept is %t", rules, got)
			}
		}
	})
}
