package match

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// keptNames are the kept tools' names, respelled once for all the rules.
type keptNames struct {
	names     []string
	loose     []string       // each name, loosened
	first     map[string]int // where each of those first stands
	spellings [][]string     // each name as it is, with - for _, and with _ for -
}

func newKeptNames(names []string) *keptNames {
	k := &keptNames{names: names, first: map[string]int{}}
	for i, name := range names {
		loose := loosen(name)
		k.loose = append(k.loose, loose)
		if _, ok := k.first[loose]; !ok {
			k.first[loose] = i
		}
		spellings := []string{name, strings.ReplaceAll(name, "-", "_"), strings.ReplaceAll(name, "_", "-")}
		slices.Sort(spellings)
		k.spellings = append(k.spellings, slices.Compact(spellings))
	}
	return k
}

// loosen gives one spelling to names that differ only in case, or in - for _.
func loosen(name string) string { return fold(strings.ReplaceAll(name, "-", "_")) }

var clientPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)mcp__.+?__`) })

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
	return text.Errorf("rule %s matches no tool, but seems meant for %q, which is kept", r.label, kept.names[found]).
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
	return slices.IndexFunc(k.loose, func(name string) bool { return mayMatch(name) && re.MatchString(name) })
}

// findRegex is findName for a regex, which cannot be loosened as a text can.
func (k *keptNames) findRegex(re *regexp.Regexp) int {
	mayMatch := screen(re)
	for i, loose := range k.loose {
		if mayMatch(loose) && slices.ContainsFunc(k.spellings[i], re.MatchString) {
			return i
		}
	}
	return -1
}
