// This file guarantees that an exclude which is one slip from a kept tool is a failure. One that is
// further off may be a precaution.

package match

import (
	"slices"
	"strings"
	"unicode"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

const (
	longWord   = 5 // A shorter word is one slip from too many others.
	verbLength = 3 // Names that differ this early are opposites, as get_x and set_x are.
)

// slip fails if a rule that matches nothing is one slip from a kept name, or from a long word of it.
func (r *rule) slip(pattern string, kept []keptName) error {
	for _, typed := range listed(strings.ReplaceAll(pattern, "|", ",")) {
		if r.kind != exact {
			typed = strings.Trim(typed, "*_.^$()")
		}
		isWord := func(word string) bool {
			return len(word) >= longWord && isSlip(typed, word, false) && !strings.Contains(word, typed)
		}
		for _, n := range kept {
			isNear := isSlip(typed, n.loose, true) || slices.ContainsFunc(n.words, isWord)
			if isNear && len(typed) >= longWord {
				return text.Errorf("rule %s matches no tool, but is one slip from %q, which is kept", r.label, n.name).
					WithHint(`correct it; if it is meant as it is, list the rule in the config's "mayMatchNothing"`)
			}
		}
	}
	return nil
}

// isSlip reports whether a letter was added, dropped or swapped with the next, or else changed.
func isSlip(a, b string, mayChange bool) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	i := 0
	for i < len(b) && a[i] == b[i] {
		i++
	}
	switch {
	case a == b:
		return false
	case len(a) > len(b):
		return a[i+1:] == b[i:]
	case a[i+1:] == b[i+1:]:
		return mayChange && i >= verbLength
	}
	return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
}

// wordsOf splits a name at all but letters, and where camel case starts a word.
func wordsOf(name string) []string {
	var spaced []rune
	var last rune
	for _, r := range name {
		if unicode.IsLower(last) && unicode.IsUpper(r) {
			spaced = append(spaced, ' ')
		}
		spaced, last = append(spaced, r), r
	}
	return strings.FieldsFunc(fold(string(spaced)), func(r rune) bool { return !unicode.IsLetter(r) })
}
