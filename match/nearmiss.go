package match

import (
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// keptNames are the kept tools' names, respelled once for all the rules.
type keptNames struct {
	names, loose []string
	spellings    [][]string // each name as it is, with - for _, and with _ for -
}

func newKeptNames(names []string) *keptNames {
	k := &keptNames{names: names}
	for _, name := range names {
		spellings := []string{strings.ReplaceAll(name, "-", "_"), name, strings.ReplaceAll(name, "_", "-")}
		k.loose, k.spellings = append(k.loose, loosen(name)), append(k.spellings, slices.Compact(spellings))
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
	found := -1
	switch r.kind {
	case exact:
		names := listed(pattern)
		found = slices.IndexFunc(kept.loose, func(name string) bool { return slices.Contains(names, name) })
	case glob:
		var sources []string
		for _, part := range listed(pattern) {
			sources = append(sources, globSource(part))
		}
		if re, err := regexp.Compile(strings.Join(sources, "|")); err == nil {
			found = slices.IndexFunc(kept.loose, re.MatchString)
		}
	case regex:
		loose, err := regexp.Compile("(?i" + r.flags + ")" + pattern)
		if err != nil {
			loose = r.re // the prefix held part of a group
		}
		// A regex cannot be loosened as a text can, so it is tried on each spelling.
		matchesAny := func(spellings []string) bool { return slices.ContainsFunc(spellings, loose.MatchString) }
		found = slices.IndexFunc(kept.spellings, matchesAny)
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
