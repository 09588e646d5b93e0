//go:build !minimal

package match

import (
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// This file has what only the commands ask of a filter. It can keep no tool that Apply has removed.

// MayHide reports whether the filter's own rules could hide some tool of this name.
func (f *Filter) MayHide(name string) bool {
	return !f.Keeps(Tool{Name: name}) || len(f.Covering(name)) > 0
}

// Keeps reports whether the filter's own rules on names and marks keep a tool.
func (f *Filter) Keeps(tool Tool) bool {
	v := f.judgeName(tool, nil)
	f.judgeReadOnly(&v)
	return v.Kept
}

// completeReport counts what the rules did, and then applies the policy beside them.
func (f *Filter) completeReport(report *Report, tools []Tool) {
	pins, readOnly := Count{Rule: "pins"}, Count{Rule: "readOnly"}
	covered, narrowed, hidden := map[int]int{}, map[*arguments.Condition]int{}, map[string]int{}
	for _, v := range report.Verdicts {
		if v.ReadOnly {
			readOnly.Matches++
		}
		if v.Kept || v.Rule == duplicateName { // that is the only step after the pins
			pins.Matches++
		}
		for _, owner := range v.CoveredBy {
			covered[owner]++
		}
		hidden[v.Rule]++ // a condition decides only where it hides the tool
		for _, c := range v.Restriction.Conditions() {
			narrowed[c]++
		}
	}
	if f.policy.Rules.ReadOnly {
		report.Counts = slices.Concat(report.Counts, []Count{readOnly}, f.readOnlyExcept.count(tools))
	}
	if f.policy.Pins != nil {
		report.Counts = append(report.Counts, pins)
	}
	for i, conditions := range f.arguments {
		for _, c := range conditions {
			report.Conditions = append(report.Conditions, c)
			report.Arguments = append(report.Arguments, ArgumentCount{c.Label, covered[i], narrowed[c], hidden[c.Label]})
			delete(hidden, c.Label) // another rule may have the same label
		}
	}
	f.applyBeside(report, tools)
}
