// Package match decides which of a server's tools are kept, and says why.
// It is deterministic and does no I/O.
package match

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Rules select tools. They are the "filter" object of a config file. Include
// lists that are empty but not nil are a mistake, not the absence of a rule.
type Rules struct {
	Include      []string `json:"include,omitempty"`
	IncludeGlob  []string `json:"includeGlob,omitempty"`
	IncludeRegex []string `json:"includeRegex,omitempty"`
	Exclude      []string `json:"exclude,omitempty"`
	ExcludeGlob  []string `json:"excludeGlob,omitempty"`
	ExcludeRegex []string `json:"excludeRegex,omitempty"`
	IgnoreCase   bool     `json:"ignoreCase,omitempty"`
	ReadOnly     bool     `json:"readOnly,omitempty"`
}

// Policy is everything that a Filter decides by.
type Policy struct {
	Rules      Rules
	AllowEmpty bool // keeping nothing is no failure
	Strict     bool // a rule that matches nothing is a failure

	// Pins, if not nil, remove each tool that is new or differs from its pin.
	Pins *Pins

	// Redact, if not nil, is what was done to definitions before they were pinned.
	// What it removes is not compared, so a server must have no say in that.
	Redact func(definition jsonrpc.Value) jsonrpc.Value
}

// Filter is a compiled Policy. It is immutable.
type Filter struct {
	policy      Policy
	rules       []rule
	hasIncludes bool
	byName      map[string][]int // exact rules, as indexes into rules
	patterns    []int            // the other rules
}

// Verdict is the decision on one tool, with its reasons.
type Verdict struct {
	Tool
	Kept       bool
	IncludedBy []string
	ExcludedBy []string

	// Rule is the reason that decided, or "" for a tool that no rule touched.
	Rule string
}

// Count is how many tools a rule matched.
type Count struct {
	Rule    string `json:"rule"`
	Matches int    `json:"matches"`
}

// Report is the decision on a whole catalog.
type Report struct {
	Verdicts []Verdict // in the catalog's order
	Counts   []Count
	Warnings []string

	// Err, if set, says why the policy refuses the catalog as a whole.
	Err error
}

// Compile checks a policy. A mistake in it is an error, never a wider filter.
func Compile(policy Policy) (*Filter, error) {
	f := &Filter{policy: policy, byName: map[string][]int{}}
	r, seen := policy.Rules, map[string]bool{}
	for _, list := range []struct {
		exclude  bool
		kind     kind
		patterns []string
	}{
		{false, exact, r.Include}, {false, glob, r.IncludeGlob}, {false, regex, r.IncludeRegex},
		{true, exact, r.Exclude}, {true, glob, r.ExcludeGlob}, {true, regex, r.ExcludeRegex},
	} {
		for _, pattern := range list.patterns {
			compiled, err := newRule(list.exclude, list.kind, pattern, r.IgnoreCase)
			if err != nil {
				return nil, err
			}
			if !seen[compiled.label] {
				seen[compiled.label] = true
				f.add(compiled)
			}
		}
	}
	if !f.hasIncludes && (r.Include != nil || r.IncludeGlob != nil || r.IncludeRegex != nil) {
		return nil, text.Errorf("the include rules (include, includeGlob, includeRegex) are present but empty").
			WithHint("add a pattern, or remove the key to start from every tool")
	}
	return f, nil
}

func (f *Filter) add(r rule) {
	if r.kind == exact {
		key := f.key(r.pattern)
		f.byName[key] = append(f.byName[key], len(f.rules))
	} else {
		f.patterns = append(f.patterns, len(f.rules))
	}
	f.rules = append(f.rules, r)
	f.hasIncludes = f.hasIncludes || !r.exclude
}

func (f *Filter) key(name string) string {
	if f.policy.Rules.IgnoreCase {
		return fold(name)
	}
	return name
}

// Restricts reports whether the filter can hide anything at all.
func (f *Filter) Restricts() bool {
	return len(f.rules) > 0 || f.policy.Rules.ReadOnly || f.policy.Pins != nil
}

// JudgeName applies the rules that need only a name. A tool that it removes is
// removed from any catalog; one that it keeps may yet be removed by Apply.
func (f *Filter) JudgeName(name string) Verdict {
	return f.judgeName(Tool{Name: name}, make([]Count, len(f.rules)))
}

func (f *Filter) judgeName(tool Tool, counts []Count) Verdict {
	v := Verdict{Tool: tool, Kept: true}
	matched := slices.Clone(f.byName[f.key(tool.Name)])
	for _, i := range f.patterns {
		if f.rules[i].re.MatchString(tool.Name) {
			matched = append(matched, i)
		}
	}
	slices.Sort(matched)
	for _, i := range matched {
		counts[i].Matches++
		if r := f.rules[i]; r.exclude {
			v.remove(r.label)
		} else {
			v.IncludedBy = append(v.IncludedBy, r.label)
			v.Rule = v.IncludedBy[0]
		}
	}
	if v.Kept && f.hasIncludes && v.IncludedBy == nil {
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
		v.Kept, v.Rule = false, reason
	}
	v.ExcludedBy = append(v.ExcludedBy, reason)
}

// Apply judges a catalog.
func (f *Filter) Apply(tools []Tool) Report {
	report := Report{Verdicts: make([]Verdict, len(tools)), Counts: make([]Count, len(f.rules))}
	for i, r := range f.rules {
		report.Counts[i].Rule = r.label
	}
	readOnly, pins := Count{Rule: "readOnly"}, Count{Rule: "pins"}
	removed := map[string]bool{}
	for i, tool := range tools {
		v := f.judgeName(tool, report.Counts)
		if tool.ReadOnly {
			readOnly.Matches++
		} else if f.policy.Rules.ReadOnly {
			v.remove(readOnly.Rule)
		}
		if v.Rule == "" && f.policy.Rules.ReadOnly {
			v.Rule = readOnly.Rule
		}
		if tool.Defect != "" {
			v.remove(tool.Defect)
		}
		if v.Kept && f.policy.Pins != nil {
			if reason := f.judgePin(tool); reason != "" {
				v.remove(reason)
			} else {
				pins.Matches++
				v.Rule = cmp.Or(v.Rule, pins.Rule)
			}
		}
		if !v.Kept {
			removed[tool.Name] = true
		}
		report.Verdicts[i] = v
	}
	// A call names a tool, so it could reach any definition of that name.
	for i := range report.Verdicts {
		if v := &report.Verdicts[i]; v.Kept && removed[v.Name] {
			v.remove("duplicateName")
		}
	}
	if f.policy.Rules.ReadOnly {
		report.Counts = append(report.Counts, readOnly)
	}
	if f.policy.Pins != nil {
		report.Counts = append(report.Counts, pins)
	}
	f.review(&report)
	return report
}
