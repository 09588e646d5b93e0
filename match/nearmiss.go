package match

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// keptNames are the kept tools' names, respelled once for all the rules.
type keptNames struct {
	all   []keptName
	first map[string]int // where each loose name first stands in all
}

type keptName struct {
	name, loose string
	spellings   []string // the name as it is, with - for _, and with _ for -
	words       []string
}

func newKeptNames(names []string) *keptNames {
	k := &keptNames{make([]keptName, len(names)), map[string]int{}}
	for i, name := range slices.Backward(names) {
		spellings := []string{strings.ReplaceAll(name, "-", "_"), name, strings.ReplaceAll(name, "_", "-")}
		k.all[i] = keptName{name, loosen(name), slices.Compact(spellings), wordsOf(name)}
		k.first[k.all[i].loose] = i
	}
	return k
}

// loosen gives one spelling to names that differ only in case, or in - for _.
func loosen(name string) string { return fold(strings.ReplaceAll(name, "-", "_")) }

var clientPrefix = text.Pattern(`(?i)mcp__.+?__`)

// nearMiss fails if the rule would hide a kept tool but for the ways in which
// clients respell names (case, - for _, an mcp__server__ prefix), or if it was
// meant as a list.
func (r *rule) nearMiss(kept *keptNames) error {
	pattern := clientPrefix().ReplaceAllString(r.pattern, "")
	var found int
	switch r.kind {
	case exact:
		found = kept.findName(listed(pattern))
	case glob:
		found = kept.findGlob(listed(pattern))
	case regex:
		loose, err := regexp.Compile(withFlags(r.flags+"i", pattern))
		if err != nil {
			loose = r.re // the prefix held part of a group
		}
		found = kept.findRegex(loose)
	}
	if found < 0 {
		return nil
	}
	return text.Errorf("rule %s matches no tool, but seems meant for %q, which is kept", r.label, kept.all[found].name).
		WithHint("give each name a rule of its own, spelled as the server does, not as a client shows it")
}

// listed returns a pattern, and its parts if it is read as a list, all loosened.
func listed(pattern string) []string {
	pattern = loosen(pattern)
	return slices.Compact(append(strings.Fields(strings.ReplaceAll(pattern, ",", " ")), pattern))
}

// findName returns the position of the first kept name that is among names, or -1.
func (k *keptNames) findName(names []string) int {
	found := -1
	for _, name := range names {
		if i, ok := k.first[name]; ok && (found < 0 || i < found) {
			found = i
		}
	}
	return found
}

// findGlob is findName for globs.
func (k *keptNames) findGlob(globs []string) int {
	var sources []string
	for _, pattern := range globs {
		sources = append(sources, globSource(pattern))
	}
	re, err := regexp.Compile(strings.Join(sources, "|"))
	if err != nil {
		return -1
	}
	mayMatch := screen(re)
	return slices.IndexFunc(k.all, func(n keptName) bool { return mayMatch(n.loose) && re.MatchString(n.loose) })
}

// findRegex is findName for a regex, which cannot be loosened as a text can.
func (k *keptNames) findRegex(re *regexp.Regexp) int {
	mayMatch := screen(re)
	return slices.IndexFunc(k.all, func(n keptName) bool {
		return mayMatch(n.loose) && slices.ContainsFunc(n.spellings, re.MatchString)
	})
}

// A nameTest is a quick test of a loosened name.
type nameTest func(loose string) bool

// screen tests whether a name has the literal text that re needs, which spares most
// names the match. Package regexp has no such shortcut for a pattern that ignores case.
func screen(re *regexp.Regexp) nameTest {
	parsed, _ := syntax.Parse(re.String(), syntax.Perl) // it has compiled
	return hasLiterals(parsed)
}

func hasLiterals(re *syntax.Regexp) nameTest {
	var parts []nameTest
	for _, sub := range re.Sub {
		parts = append(parts, hasLiterals(sub))
	}
	switch {
	case re.Op == syntax.OpLiteral:
		literal := loosen(string(re.Rune))
		return func(loose string) bool { return strings.Contains(loose, literal) }
	case re.Op == syntax.OpAlternate:
		return func(loose string) bool { return slices.ContainsFunc(parts, func(p nameTest) bool { return p(loose) }) }
	case re.Op == syntax.OpStar, re.Op == syntax.OpQuest, re.Op == syntax.OpRepeat && re.Min == 0:
		parts = nil // a match may do without them
	}
	return func(loose string) bool {
		return !slices.ContainsFunc(parts, func(p nameTest) bool { return !p(loose) })
	}
}
