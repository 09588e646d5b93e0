// This file guarantees that a catalog is refused if a rule restricts less in it than it seems to,
// if no tool is kept, or under Strict if a rule matches nothing.

package match

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// maxSuggestions bounds the search for nearest names, which is quadratic.
const maxSuggestions = 20

// mistakes gathers what seems wrong with the rules, given a catalog.
type mistakes struct {
	names       []string // of the server's tools
	warnings    []string
	advice      []string // warnings that are no failure even under Strict
	failure     error    // the first mistake that widens access
	suggestions int
}

// warn notes a mistake that is a failure only under Strict.
func (m *mistakes) warn(mistake string) { m.warnings = append(m.warnings, mistake) }

func (m *mistakes) fail(mistake string) {
	if m.failure == nil {
		m.failure = text.Errorf("%s", mistake).WithHint("correct or remove the rule: as it is, it restricts less than it seems to")
	}
}

func (m *mistakes) maySuggest() bool { return m.suggestions < maxSuggestions }

// suggest returns words to add to a mistake.
func (m *mistakes) suggest(name string, candidates []string) string {
	if !m.maySuggest() {
		return ""
	}
	m.suggestions++
	if nearest := text.Nearest(name, candidates); nearest != "" {
		return fmt.Sprintf("; the nearest name is %q", nearest)
	}
	return ""
}

func (m *mistakes) unmatched(r rule) string {
	return "rule " + r.label + " matches no tool" + m.suggest(r.pattern, m.names)
}

// review fills in the report's warnings and error.
func (f *Filter) review(report *Report, tools []Tool) {
	var names, kept, drifted []string
	for _, v := range report.Verdicts {
		names = append(names, v.Name)
		if v.Kept {
			kept = append(kept, v.Name)
		} else if v.Rule == pinsNew || v.Rule == pinsChanged {
			drifted = append(drifted, v.Name)
		}
	}
	found := &mistakes{names: names}
	respelled := sync.OnceValue(func() []keptName { return respell(kept) })
	for i, r := range f.rules.all {
		if report.Counts[i].Matches > 0 {
			continue
		}
		mustMatch := !f.mayMatchNothing[r.label]
		if mustMatch {
			found.warn(found.unmatched(r))
		}
		if r.exclude && found.failure == nil {
			found.failure = r.nearMiss(respelled(), mustMatch)
		}
	}
	f.reviewArguments(tools, report.Verdicts, found)
	report.Mistakes, report.Warnings = found.warnings, slices.Concat(found.warnings, found.advice)
	const checkPins = "review them with `filter-mcp-tools pin --check`"
	if drifted != nil {
		report.Warnings = append(report.Warnings, fmt.Sprintf("pins hide %s, new or changed: %s; %s",
			text.Plural(len(drifted), "tool"), text.Shorten(strings.Join(drifted, ", "), 200), checkPins))
	}
	switch {
	case found.failure != nil:
		report.Err = found.failure
	case f.policy.Strict && found.warnings != nil:
		report.Err = text.Errorf("strict: %s", found.warnings[0]).WithHint("correct or remove the rule, or turn strict off")
	case len(kept) > 0 || f.policy.AllowEmpty:
	case drifted != nil:
		report.Err = text.Error("no tools are kept: all that the rules allow are new or differ from their pins", checkPins)
	default:
		report.Err = text.Errorf("no tools are kept, of %d that the server lists", len(names)).
			WithHint("check the rules against the names in the table of `list`, or accept it with --allow-empty")
	}
}
