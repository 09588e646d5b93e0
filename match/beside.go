//go:build !minimal

// This file guarantees that under two policies a tool is kept, and a resource is open, only if both agree.

package match

import (
	"cmp"
	"errors"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// ErrNoneKept is the refusal of an empty list, where no one filter has seen the whole catalog.
var ErrNoneKept = errors.New("no tools are kept; check the rules with `list`, or accept it with --allow-empty")

func (f *Filter) applyBeside(report *Report, tools []Tool) {
	if !f.policy.Beside.Restricts() {
		return
	}
	more := f.policy.Beside.Apply(tools)
	keepsAny := false
	for i, other := range more.Verdicts {
		switch {
		case !report.Verdicts[i].Kept:
		case other.Kept:
			keepsAny = true
		default:
			other.HiddenBeside = true
			report.Verdicts[i] = other
		}
	}
	report.Counts = slices.Concat(report.Counts, more.Counts)
	report.Warnings = slices.Concat(report.Warnings, more.Warnings)
	report.Mistakes = slices.Concat(report.Mistakes, more.Mistakes)
	report.Err = cmp.Or(report.Err, more.Err)
	if !keepsAny && !f.policy.AllowEmpty {
		report.Err = cmp.Or(report.Err, ErrNoneKept)
	}
}

// narrowResources refuses a prefix that would seem to open what this filter keeps closed.
func (f *Filter) narrowResources() error {
	beside := f.policy.Beside
	if beside == nil {
		return nil
	}
	for _, prefix := range beside.policy.Rules.Resources {
		if !f.MayRead(prefix) {
			return text.Errorf("the entry's relay keeps the resources %q closed", prefix).
				WithHint(`a flag beside it can only narrow; add the prefix to "resources" in its config`)
		}
	}
	f.resources = cmp.Or(beside.resources, f.resources)
	return nil
}
