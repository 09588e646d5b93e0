// This file guarantees that a mistake in a policy is an error, and never a wider filter.

// Package match decides which of a server's tools are kept, and says why.
// It is deterministic and does no I/O.
package match

import (
	"cmp"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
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

	// ReadOnlyExcept turns ReadOnly on, and exempts these globs from that step alone.
	ReadOnlyExcept []string `json:"readOnlyExcept,omitempty"`

	Arguments    []ArgumentRule    `json:"arguments,omitempty"`    // all that cover a tool must hold
	Descriptions map[string]string `json:"descriptions,omitempty"` // by exact name

	// ExtraArguments are keys that a client adds to calls. They are not refused for being
	// undeclared, and the rules still apply to them.
	ExtraArguments []string `json:"extraArguments,omitempty"`

	// Resources are the prefixes that may be read, or "*" for all. If it is nil, all may
	// be read unless there is an argument rule.
	Resources []string `json:"resources,omitzero"`
}

// HasIncludes reports whether only the tools that an include rule matches are kept.
func (r *Rules) HasIncludes() bool {
	return r.Include != nil || r.IncludeGlob != nil || r.IncludeRegex != nil
}

// Policy is everything that a Filter decides by.
type Policy struct {
	Rules      Rules
	AllowEmpty bool // keeping nothing is no failure
	Strict     bool // a rule that matches nothing is a failure

	// MayMatchNothing holds the labels of rules that are meant for other servers too, so
	// that it is no mistake if they match nothing here.
	MayMatchNothing []string

	// Beside, if not nil, is a second filter, on names and resources. It can only narrow this one.
	Beside *Filter

	// Disk follows the symlinks in a value. It is the only way in which a Filter can see a disk.
	// Without it, values are judged as text alone.
	Disk arguments.Disk

	// Pins, if not nil, remove each tool that is new or differs from its pin.
	Pins *Pins

	// Redact, if not nil, is what was done to definitions before they were pinned.
	// What it removes is not compared, so a server must have no say in that.
	Redact func(definition jsonrpc.Value) jsonrpc.Value
}

// Filter is a compiled Policy. It is immutable.
type Filter struct {
	policy Policy
	rules  *ruleSet

	readOnlyExcept  *ruleSet
	arguments       [][]*arguments.Condition // of each argument rule
	scopes          *ruleSet                 // of each argument rule in turn, its tools and then its exceptions
	mayMatchNothing map[string]bool

	resources *arguments.Condition // the open prefixes; nil if all are open
}

// Compile checks a policy, and makes it ready for use.
func Compile(policy Policy) (*Filter, error) {
	r := &policy.Rules
	r.ReadOnly = r.ReadOnly || r.ReadOnlyExcept != nil
	r.ExtraArguments = slices.Concat(r.ExtraArguments, arguments.AddedByClients)
	f := &Filter{
		policy:          policy,
		rules:           newRuleSet(r.IgnoreCase),
		readOnlyExcept:  newRuleSet(r.IgnoreCase),
		scopes:          newRuleSet(r.IgnoreCase),
		mayMatchNothing: text.Set(policy.MayMatchNothing),
	}
	if r.HasIncludes() && len(slices.Concat(r.Include, r.IncludeGlob, r.IncludeRegex)) == 0 {
		return nil, text.Error("the include rules (include, includeGlob, includeRegex) are present but empty",
			"add a pattern, or remove the key to start from every tool")
	}
	err := cmp.Or(
		f.rules.add("include", exact, r.Include, 0),
		f.rules.add("includeGlob", glob, r.IncludeGlob, 0),
		f.rules.add("includeRegex", regex, r.IncludeRegex, 0),
		f.rules.add("exclude", exact, r.Exclude, 0),
		f.rules.add("excludeGlob", glob, r.ExcludeGlob, 0),
		f.rules.add("excludeRegex", regex, r.ExcludeRegex, 0),
		f.readOnlyExcept.addGlobs("readOnlyExcept", r.ReadOnlyExcept, 0),
		f.compileArguments(r.Arguments),
		f.compileResources(),
	)
	if err != nil {
		return nil, err
	}
	return f, f.narrowResources()
}

// Restricts reports whether the filter can hide any tool at all.
func (f *Filter) Restricts() bool {
	if f == nil {
		return false
	}
	return len(f.rules.all)+len(f.policy.Rules.Descriptions) > 0 || f.JudgesDefinitions() || f.policy.Beside.Restricts()
}

// JudgesDefinitions reports whether a verdict rests on more of a tool than its name.
func (f *Filter) JudgesDefinitions() bool {
	if f == nil {
		return false
	}
	return f.arguments != nil || f.policy.Rules.ReadOnly || f.policy.Pins != nil || f.policy.Beside.JudgesDefinitions()
}
