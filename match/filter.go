// Package match decides which of a server's tools are kept, and says why.
// It is deterministic and does no I/O.
package match

import (
	"maps"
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
	policy      Policy
	rules       *ruleSet
	hasIncludes bool

	readOnlyExcept  *ruleSet
	arguments       []argumentRule
	scopes          *ruleSet // of each argument rule in turn, its tools and then its exceptions
	mayMatchNothing map[string]bool

	openResources []string
	resources     *arguments.Restriction // nil if all are open
}

// Compile checks a policy. A mistake in it is an error, never a wider filter.
func Compile(policy Policy) (f *Filter, err error) {
	f = &Filter{policy: policy, mayMatchNothing: text.Set(policy.MayMatchNothing)}
	r, seen := &f.policy.Rules, map[string]bool{}
	f.rules, f.readOnlyExcept, f.scopes = newRuleSet(r.IgnoreCase), newRuleSet(r.IgnoreCase), newRuleSet(r.IgnoreCase)
	for _, list := range []struct {
		key      string
		kind     kind
		patterns []string
	}{
		{"include", exact, r.Include}, {"includeGlob", glob, r.IncludeGlob}, {"includeRegex", regex, r.IncludeRegex},
		{"exclude", exact, r.Exclude}, {"excludeGlob", glob, r.ExcludeGlob}, {"excludeRegex", regex, r.ExcludeRegex},
	} {
		for _, pattern := range list.patterns {
			compiled, err := compilePattern(list.key, list.kind, pattern, r.IgnoreCase)
			if err != nil {
				return nil, err
			}
			if !seen[compiled.label] {
				seen[compiled.label] = true
				f.rules.add(compiled)
				f.hasIncludes = f.hasIncludes || !compiled.exclude
			}
		}
	}
	if !f.hasIncludes && (r.Include != nil || r.IncludeGlob != nil || r.IncludeRegex != nil) {
		return nil, text.Errorf("the include rules (include, includeGlob, includeRegex) are present but empty").
			WithHint("add a pattern, or remove the key to start from every tool")
	}
	r.ReadOnly = r.ReadOnly || r.ReadOnlyExcept != nil
	r.Descriptions, r.ExtraArguments = maps.Clone(r.Descriptions), slices.Concat(r.ExtraArguments, arguments.AddedByClients)
	exemptions, err := newGlobs("readOnlyExcept", r.ReadOnlyExcept, r.IgnoreCase)
	if err != nil {
		return nil, err
	}
	f.readOnlyExcept.add(exemptions...)
	if isEmptyList(r.Arguments) {
		return nil, text.Errorf("arguments is an empty list").WithHint("add a rule, or remove the key")
	}
	for i, written := range r.Arguments {
		compiled, err := compileArguments(written, r.IgnoreCase, policy.Disk)
		if err != nil {
			return nil, err
		}
		for _, glob := range slices.Concat(compiled.tools, compiled.except) {
			glob.owner = i
			f.scopes.add(glob)
		}
		f.arguments = append(f.arguments, compiled)
	}
	if err := f.compileResources(); err != nil {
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
