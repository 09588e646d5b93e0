// This file guarantees that a set of rules finds each one that matches a name, in the order in
// which they were written.

package match

import (
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// ruleSet finds the rules that match a name. Those without wildcards are looked up, so that a rule
// for each tool costs no more than the tools do.
type ruleSet struct {
	ignoreCase bool
	all        []rule
	byName     map[string][]int // indexes into all
	patterns   []int            // the rules that are not in byName
}

func newRuleSet(ignoreCase bool) *ruleSet {
	return &ruleSet{ignoreCase: ignoreCase, byName: map[string][]int{}}
}

// add compiles the patterns under a config key, each once. The owner is an argument rule's index.
func (s *ruleSet) add(key string, k kind, patterns []string, owner int) error {
	exclude := strings.HasPrefix(key, "exclude") || key == "except"
	seen := map[string]bool{}
	for _, pattern := range trimmed(patterns) {
		if seen[pattern] {
			continue
		}
		seen[pattern] = true
		r := rule{label: key + ":" + pattern, exclude: exclude, kind: k, pattern: pattern, owner: owner}
		if s.ignoreCase {
			r.flags = "i"
		}
		if err := r.compile(key); err != nil {
			return err
		}
		if r.re == nil {
			name := s.key(pattern)
			s.byName[name] = append(s.byName[name], len(s.all))
		} else {
			s.patterns = append(s.patterns, len(s.all))
		}
		s.all = append(s.all, r)
	}
	return nil
}

// addGlobs is for a key whose list must not be empty.
func (s *ruleSet) addGlobs(key string, patterns []string, owner int) error {
	if isEmptyList(patterns) {
		return text.Errorf("%s is an empty list", key).WithHint("add a pattern, or remove the key")
	}
	return s.add(key, glob, patterns, owner)
}

func trimmed(patterns []string) (all []string) {
	for _, pattern := range patterns {
		all = append(all, strings.TrimSpace(pattern))
	}
	return all
}

func (s *ruleSet) key(name string) string {
	if s.ignoreCase {
		return fold(name)
	}
	return name
}

// matching returns indexes into all, in order.
func (s *ruleSet) matching(name string) []int {
	matched := slices.Clone(s.byName[s.key(name)])
	for _, i := range s.patterns {
		// No regex is only a star, so that is the glob for every name.
		if r := &s.all[i]; r.pattern == "*" || r.re.MatchString(name) {
			matched = append(matched, i)
		}
	}
	slices.Sort(matched)
	return matched
}

// count says how many tools each rule matches.
func (s *ruleSet) count(tools []Tool) []Count {
	counts := make([]Count, len(s.all))
	for i, r := range s.all {
		counts[i].Rule = r.label
	}
	for _, tool := range tools {
		for _, i := range s.matching(tool.Name) {
			counts[i].Matches++
		}
	}
	return counts
}
