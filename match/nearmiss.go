// This file guarantees that an exclude which misses a kept tool only by its spelling is a failure.

package match

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// keptName is a kept tool's name, respelled once for all the rules.
type keptName struct {
	name, loose string
	spellings   []string // the name as it is, with - for _, and with _ for -
	words       []string
}

func respell(names []string) (kept []keptName) {
	for _, name := range names {
		spellings := []string{strings.ReplaceAll(name, "-", "_"), name, strings.ReplaceAll(name, "_", "-")}
		kept = append(kept, keptName{name, loosen(name), slices.Compact(spellings), wordsOf(name)})
	}
	return kept
}

// loosen gives one spelling to names that differ only in case, or in - for _.
func loosen(name string) string { return fold(strings.ReplaceAll(name, "-", "_")) }

var clientPrefix = text.Pattern(`(?i)mcp__.+?__`)

// nearMiss fails if the rule would hide a kept tool but for the ways in which clients respell
// names (case, - for _, an mcp__server__ prefix), or if it was meant as a list. One that must
// match also fails for a slip.
func (r *rule) nearMiss(kept []keptName, mustMatch bool) error {
	pattern := clientPrefix().ReplaceAllString(r.pattern, "")
	if i := slices.IndexFunc(kept, r.loosely(pattern)); i >= 0 {
		return text.Errorf("rule %s matches no tool, but seems meant for %q, which is kept", r.label, kept[i].name).
			WithHint("give each name a rule of its own, spelled as the server does, not as a client shows it")
	}
	if mustMatch {
		return r.slip(pattern, kept)
	}
	return nil
}

// listed returns a pattern, and its parts if it is read as a list, all loosened.
func listed(pattern string) []string {
	pattern = loosen(pattern)
	return slices.Compact(append(strings.Fields(strings.ReplaceAll(pattern, ",", " ")), pattern))
}

// loosely returns the test for a name that the rule seems meant for.
func (r *rule) loosely(pattern string) func(keptName) bool {
	if r.kind == regex { // it cannot be loosened as a text can
		loose, err := regexp.Compile(withFlags(r.flags+"i", pattern))
		if err != nil {
			loose = r.re // the prefix held part of a group
		}
		parsed, _ := syntax.Parse(loose.String(), syntax.Perl) // it has compiled
		literals := literalsOf(parsed)
		return func(n keptName) bool {
			isAbsent := func(literal string) bool { return !strings.Contains(n.loose, literal) }
			return !slices.ContainsFunc(literals, isAbsent) && slices.ContainsFunc(n.spellings, loose.MatchString)
		}
	}
	parts := newRuleSet(false)
	_ = parts.add("", glob, listed(pattern), 0) // a pattern that is only a prefix is meant for no tool
	return func(n keptName) bool { return parts.matching(n.loose) != nil }
}

// literalsOf returns loosened texts that every match has, which spares most names the regex.
// Package regexp has no such shortcut for a pattern that ignores case.
func literalsOf(re *syntax.Regexp) (literals []string) {
	switch re.Op {
	case syntax.OpLiteral:
		return []string{loosen(string(re.Rune))}
	case syntax.OpConcat:
		for _, part := range re.Sub {
			literals = append(literals, literalsOf(part)...)
		}
	}
	return literals
}
