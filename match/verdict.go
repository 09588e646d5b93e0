// This file guarantees that a tool is kept only if every rule agrees, and only if every other
// definition of its name is kept too. No step can bring back what another has removed.

package match

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// Verdict is the decision on one tool, with its reasons.
type Verdict struct {
	Tool
	Kept       bool
	IncludedBy []string
	ExcludedBy []string

	// HiddenBeside says that only Policy.Beside hides the tool.
	HiddenBeside bool

	// Rule is the reason that decided, or "" for a tool that no rule touched.
	Rule string

	// Reason says why the argument rule in Rule hides the tool.
	Reason string

	// Advertised is what a client gets in place of Definition, if that is another.
	Advertised jsonrpc.Value

	// Restriction, if not nil, is what the tool's calls must meet: its Check returns
	// nil for arguments that may pass.
	Restriction *arguments.Restriction

	// CoveredBy has the indexes of the argument rules that cover the tool, kept or not.
	CoveredBy []int
}

// Listed is the definition that a client gets.
func (v *Verdict) Listed() jsonrpc.Value {
	if v.Advertised != nil {
		return v.Advertised
	}
	return v.Definition
}

// Count is how many tools a rule matched.
type Count struct {
	Rule    string `json:"rule"`
	Matches int    `json:"matches"`
}

// ArgumentCount is what one condition of an argument rule did to a catalog.
type ArgumentCount struct {
	Rule     string `json:"rule"`
	Matches  int    `json:"matches"`  // the server's tools that it covers
	Narrowed int    `json:"narrowed"` // kept tools
	Hidden   int    `json:"hidden"`   // tools that the rules on names would keep
}

// Report is the decision on a whole catalog.
type Report struct {
	Verdicts []Verdict // in the catalog's order
	Counts   []Count
	Warnings []string

	// Mistakes are those of the Warnings that Strict would refuse.
	Mistakes []string

	Arguments  []ArgumentCount
	Conditions []*arguments.Condition // the one that each of Arguments counts

	// Err, if set, says why the policy refuses the catalog as a whole.
	Err error
}

// JudgeName applies the rules that need only a name. A tool that it removes is
// removed from any catalog; one that it keeps may yet be removed by Apply.
func (f *Filter) JudgeName(name string) Verdict {
	v := f.judgeName(Tool{Name: name}, nil)
	if v.Kept && f.policy.Beside.Restricts() {
		return f.policy.Beside.JudgeName(name)
	}
	return v
}

// judgeName adds the tool's matches to counts, unless that is nil.
func (f *Filter) judgeName(tool Tool, counts []Count) Verdict {
	v := Verdict{Tool: tool, Kept: true}
	for _, i := range f.rules.matching(tool.Name) {
		if counts != nil {
			counts[i].Matches++
		}
		if r := &f.rules.all[i]; r.exclude {
			v.remove(r.label)
		} else {
			v.IncludedBy = append(v.IncludedBy, r.label)
			v.Rule = v.IncludedBy[0]
		}
	}
	if v.Kept && f.policy.Rules.HasIncludes() && v.IncludedBy == nil {
		v.Kept, v.Rule = false, "notIncluded"
	}
	// Broken Unicode decodes to U+FFFD, so such a name stands for many.
	if f.Restricts() && strings.ContainsRune(tool.Name, utf8.RuneError) {
		v.remove("invalidName")
	}
	return v
}

func (v *Verdict) remove(reason string) {
	if v.Kept {
		v.Kept, v.Rule, v.Advertised, v.Restriction = false, reason, nil, nil
	}
	v.ExcludedBy = append(v.ExcludedBy, reason)
}

// maxRestricted bounds the definitions of one name that each call is checked against.
const maxRestricted = 8

const duplicateName = "duplicateName"

// Apply judges a catalog.
func (f *Filter) Apply(tools []Tool) Report {
	report := Report{Verdicts: make([]Verdict, len(tools)), Counts: f.rules.count(nil)}
	removed, restricted := map[string]bool{}, map[string]int{}
	declared := map[string]bool{} // every tool may ask about the same name
	serverDeclares := func(name string) bool {
		if _, isKnown := declared[name]; !isKnown {
			declared[name] = slices.ContainsFunc(tools, func(t Tool) bool { return t.schema().Declares(name) })
		}
		return declared[name]
	}
	for i, tool := range tools {
		v := f.judgeName(tool, report.Counts)
		v.CoveredBy = f.Covering(tool.Name)
		f.judgeReadOnly(&v)
		if tool.Defect != "" {
			v.remove(tool.Defect)
		}
		if v.Kept {
			f.narrow(&v, serverDeclares)
		}
		f.judgePin(&v)
		if v.Restriction != nil {
			restricted[tool.Name]++
		}
		if !v.Kept || restricted[tool.Name] > maxRestricted {
			removed[tool.Name] = true
		}
		report.Verdicts[i] = v
	}
	// A call names a tool, so it could reach any definition of that name.
	for i := range report.Verdicts {
		if v := &report.Verdicts[i]; v.Kept && removed[v.Name] {
			v.remove(duplicateName)
		}
	}
	f.review(&report, tools)
	f.completeReport(&report, tools)
	return report
}

func (f *Filter) judgeReadOnly(v *Verdict) {
	const label = "readOnly"
	if !f.policy.Rules.ReadOnly {
		return
	}
	if v.ReadOnly {
		v.Rule = cmp.Or(v.Rule, label)
	} else if exemptions := f.readOnlyExcept.matching(v.Name); exemptions != nil {
		v.Rule = cmp.Or(v.Rule, f.readOnlyExcept.all[exemptions[0]].label)
	} else {
		v.remove(label)
	}
}
