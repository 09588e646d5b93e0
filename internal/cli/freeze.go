package cli

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// freeze replaces the include rules with the names that are kept today.
func (a *app) freeze(ctx context.Context, c *config.Config) error {
	pins, err := loadPins(c)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	found, err := a.surveyWith(ctx, c, pins)
	if err != nil {
		return err
	}
	rules := c.Filter
	if rules.IgnoreCase { // it would loosen the names, and the excludes may depend on it
		rules.Exclude, rules.ExcludeGlob, rules.ExcludeRegex = nil, nil, nil
		// The globs of these must go on covering what they do, so the names opt out instead.
		rules.IgnoreCase = rules.Arguments != nil || rules.ReadOnlyExcept != nil
	}
	rules.Include, rules.IncludeGlob, rules.IncludeRegex = nil, nil, nil
	for _, v := range found.Verdicts {
		switch {
		case !v.Kept:
		case rules.IgnoreCase:
			rules.IncludeRegex = append(rules.IncludeRegex, "(?-i)^"+regexp.QuoteMeta(v.Name)+"$")
		case v.Name == "" || v.Name != strings.TrimSpace(v.Name) || strings.ContainsAny(v.Name, "*?"):
			rules.IncludeRegex = append(rules.IncludeRegex, "^"+regexp.QuoteMeta(v.Name)+"$")
		default:
			rules.Include = append(rules.Include, v.Name)
		}
	}
	if rules.Include == nil && rules.IncludeRegex == nil {
		return withCode(exitPolicy, text.Errorf("no tools are kept, so there are none to freeze").
			WithHint("preview the rules with `list`"))
	}
	rules.Include = slices.Compact(slices.Sorted(slices.Values(rules.Include)))
	c.Filter = rules
	return withCode(exitPolicy, found.Err)
}
