package match

import "slices"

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

func (s *ruleSet) add(rules ...rule) {
	for _, r := range rules {
		if r.re == nil {
			key := s.key(r.pattern)
			s.byName[key] = append(s.byName[key], len(s.all))
		} else {
			s.patterns = append(s.patterns, len(s.all))
		}
		s.all = append(s.all, r)
	}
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
