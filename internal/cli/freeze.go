package cli

import (
	"regexp"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// freeze replaces the include rules with the names that are kept today. If used
// is not nil, it takes only those that were called. It returns the tools that it took.
func (a *app) freeze(c *config.Config, found *survey, used *usage) ([]match.Verdict, error) {
	kept := slices.DeleteFunc(slices.Clone(found.Verdicts), func(v match.Verdict) bool { return !v.Kept })
	if len(kept) == 0 {
		return nil, withCode(exitPolicy, text.Errorf("no tools are kept, so there are none to freeze").
			WithHint("preview the rules with `list`"))
	}
	if used != nil {
		a.warnOfHiddenUse(found.Verdicts, used)
		var err error
		if kept, err = a.onlyUsed(kept, used); err != nil {
			return nil, withCode(exitPolicy, err)
		}
	}
	rules := c.Filter
	if rules.IgnoreCase { // it would loosen the names, and the excludes may depend on it
		rules.Exclude, rules.ExcludeGlob, rules.ExcludeRegex = nil, nil, nil
		// The globs of these must go on covering what they do, so the names opt out instead.
		rules.IgnoreCase = rules.Arguments != nil || rules.ReadOnlyExcept != nil
	}
	rules.Include, rules.IncludeGlob, rules.IncludeRegex = nil, nil, nil
	for _, v := range kept {
		switch {
		case rules.IgnoreCase:
			rules.IncludeRegex = append(rules.IncludeRegex, "(?-i)^"+regexp.QuoteMeta(v.Name)+"$")
		case !text.IsPlainName(v.Name):
			rules.IncludeRegex = append(rules.IncludeRegex, "^"+regexp.QuoteMeta(v.Name)+"$")
		default:
			rules.Include = append(rules.Include, v.Name)
		}
	}
	rules.Include = slices.Compact(slices.Sorted(slices.Values(rules.Include)))
	c.Filter = rules
	return kept, nil
}
