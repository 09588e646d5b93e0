//go:build !minimal

package setup

import (
	"maps"
	"os"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// freezeNames replaces the include rules with the names that are kept today. Under
// --used, it keeps only those that were called.
func (p *plan) freezeNames(called map[string]bool) error {
	if len(p.kept) == 0 {
		return text.Error("no tools are kept, so there are none to freeze", "preview the rules with `list`")
	}
	if p.used != "" {
		p.keepOnly(called)
	}
	if p.kept == nil {
		return text.Errorf("no kept tool has an allowed call in %s", p.used).
			WithHint("check that the log is this server's, and preview the rules with `list`")
	}
	rules := &p.policy.Filter
	// Ignoring case would loosen the names, so it is turned off. The excludes may depend on it, and go too.
	if rules.IgnoreCase {
		rules.Exclude, rules.ExcludeGlob, rules.ExcludeRegex = nil, nil, nil
		// The globs of these two must go on covering the same tools, so with them each name opts out instead.
		rules.IgnoreCase = rules.Arguments != nil || rules.ReadOnlyExcept != nil
	}
	rules.Include, rules.IncludeGlob, rules.IncludeRegex = nil, nil, nil
	for _, v := range p.kept {
		p.policy.IncludeExactly(v.Name)
	}
	rules.Include = slices.Compact(slices.Sorted(slices.Values(rules.Include)))
	return nil
}

// readUsage returns the tools that have an allowed call under the server's name in the
// log of --used, as the log spells them.
func (p *plan) readUsage() (called map[string]bool, err error) {
	path, name, damaged := p.used, p.usedName, 0
	if path == "" {
		return nil, nil
	}
	calls := map[string]map[string]bool{} // the tools with an allowed call, for each name that has a line
	log, err := os.Open(path)
	if err == nil {
		defer func() { _ = log.Close() }()
		damaged, err = audit.Read(log, func(e audit.Entry) {
			if calls[e.Name] == nil {
				calls[e.Name] = map[string]bool{}
			}
			// A later refusal takes nothing back: a retry's line looks like any other call's.
			if e.Event == audit.Call && e.Allowed {
				calls[e.Name][e.Tool] = true
			}
		})
	}
	// Lines with no name count only in a log that has no other kind: they may be any server's.
	called = calls[""]
	delete(calls, "")
	if len(calls) > 0 {
		called = calls[name]
	}
	const hint = "give --used the file that the relay's --audit-log wrote"
	switch {
	case err != nil:
		return nil, text.Errorf("the audit log cannot be read: %w", err).WithHint(hint)
	case called == nil && len(calls) == 0:
		return nil, text.Errorf("%s has no audit lines", path).WithHint(hint + ", in UTF-8")
	case called == nil:
		return nil, text.Errorf("%s has no line under the name %q", path, name).
			WithHint("pass the --server or --config that the relay ran with; the log has " + text.NameList(slices.Sorted(maps.Keys(calls))))
	case len(called) == 0:
		return nil, text.Errorf("%s has no allowed call for %q", path, name).
			WithHint("use the server through the relay for a while, or leave out --used")
	}
	if damaged > 0 {
		p.Warnf("skipped %s in %s", text.Plural(damaged, "damaged line"), path)
	}
	return called, nil
}

// keepOnly narrows the kept tools to those that were called. It warns of those in use
// that a frozen list would lack for good, such as one that differs from its pin.
func (p *plan) keepOnly(called map[string]bool) {
	isLeftOut := map[string]bool{}
	owners := map[string]int{} // the log cuts a long name, so one spelling may stand for several tools
	for _, v := range p.kept {
		if !isLeftOut[v.Name] {
			isLeftOut[v.Name] = true
			owners[audit.ShortName(v.Name)]++
		}
	}
	p.kept = nil
	var hidden, unclear []string
	for _, v := range p.Verdicts {
		switch spelling := audit.ShortName(v.Name); {
		case !called[spelling]:
		case !v.Kept:
			hidden = append(hidden, v.Name)
		case owners[spelling] > 1:
			unclear = append(unclear, v.Name)
		default:
			p.kept, isLeftOut[v.Name] = append(p.kept, v), false
		}
	}
	if hidden != nil {
		p.Warnf("left out, though the log has calls, as the rules or pins now hide them: %s", text.NameList(hidden))
	}
	if unclear != nil {
		p.Warnf("the log cuts long names, and cannot tell apart %s, so they are left out: %s",
			text.Plural(len(unclear), "tool"), text.NameList(unclear))
	}
	// The tests that call a tool which is left out could no longer pass. One that it is hidden takes their place.
	var tests []config.Test
	for _, test := range p.policy.Tests {
		if !isLeftOut[test.Tool] {
			tests = append(tests, test)
		} else if !slices.Contains(p.retired, test.Tool) {
			tests, p.retired = append(tests, config.Test{Tool: test.Tool, Expect: "hidden"}), append(p.retired, test.Tool)
		}
	}
	p.policy.Tests = tests
	if p.retired != nil {
		p.note("these tools are now hidden, and their tests expect that: %s", text.NameList(p.retired))
	}
}
