//go:build !minimal

package setup

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// freeze replaces the include rules with the names that are kept today. If used
// is not nil, it keeps only those that were called.
func (p *plan) freeze(used *usage) error {
	if len(p.kept) == 0 {
		return text.Errorf("no tools are kept, so there are none to freeze").WithHint("preview the rules with `list`")
	}
	if used != nil {
		if p.kept = onlyUsed(p.App, p.Found.Verdicts, used); p.kept == nil {
			return text.Errorf("no kept tool has an allowed call in %s", used.path).
				WithHint("check that the log is this server's, and preview the rules with `list`")
		}
	}
	p.retireTests()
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

// retireTests puts one test that a tool is hidden in place of those that call it, for each tool
// that the frozen list leaves out. They could no longer pass.
func (p *plan) retireTests() {
	isLeftOut := map[string]bool{}
	for _, v := range p.Found.Kept() {
		isLeftOut[v.Name] = true
	}
	for _, v := range p.kept {
		delete(isLeftOut, v.Name)
	}
	var tests []config.Test
	for _, test := range p.policy.Tests {
		if !isLeftOut[test.Tool] {
			tests = append(tests, test)
		} else if !slices.Contains(p.retired, test.Tool) {
			tests, p.retired = append(tests, config.Test{Tool: test.Tool, Expect: "hidden"}), append(p.retired, test.Tool)
		}
	}
	p.policy.Tests = tests
}

// usage is what an audit log says of one server.
type usage struct {
	path    string
	called  map[string]bool // the tools with an allowed call, as the log spells them
	damaged int             // lines
}

// readUsage finds the allowed calls that a log has under a server's name. With no
// path there is no usage.
func readUsage(path, name string) (*usage, error) {
	if path == "" {
		return nil, nil
	}
	used := &usage{path: path}
	calls := map[string]map[string]bool{} // the tools with an allowed call, for each name that has a line
	log, err := os.Open(path)
	if err == nil {
		defer func() { _ = log.Close() }()
		used.damaged, err = audit.Read(log, func(e audit.Entry) {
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
	used.called = calls[""]
	delete(calls, "")
	if len(calls) > 0 {
		used.called = calls[name]
	}
	const hint = "give --used the file that the relay's --audit-log wrote"
	switch names := sheet.NameList(slices.Sorted(maps.Keys(calls))); {
	case err != nil:
		return nil, text.Errorf("the audit log cannot be read: %w", err).WithHint(hint)
	case used.called == nil && len(calls) == 0:
		return nil, text.Errorf("%s has no audit lines", path).WithHint(hint + ", in UTF-8")
	case used.called == nil:
		return nil, text.Errorf("%s has no line under the name %q", path, name).
			WithHint("pass the --server or --config that the relay ran with; the log has " + names)
	case len(used.called) == 0:
		return nil, text.Errorf("%s has no allowed call for %q", path, name).
			WithHint("use the server through the relay for a while, or leave out --used")
	}
	return used, nil
}

// onlyUsed returns the kept tools that the log shows to have been called. It warns of
// those in use that a frozen list would lack for good, such as one that differs from its pin.
func onlyUsed(a *app.App, verdicts []match.Verdict, used *usage) (called []match.Verdict) {
	owners := map[string][]string{} // the log cuts a long name, so one spelling may stand for several tools
	for _, v := range verdicts {
		if spelling := audit.ShortName(v.Name); v.Kept && !slices.Contains(owners[spelling], v.Name) {
			owners[spelling] = append(owners[spelling], v.Name)
		}
	}
	var hidden, unclear []string
	for _, v := range verdicts {
		switch spelling := audit.ShortName(v.Name); {
		case !used.called[spelling]:
		case !v.Kept:
			hidden = append(hidden, v.Name)
		case len(owners[spelling]) > 1:
			unclear = append(unclear, v.Name)
		default:
			called = append(called, v)
		}
	}
	if hidden != nil {
		a.Log("warning: left out, though the log has calls, as the rules or pins now hide them: " + sheet.NameList(hidden))
	}
	if used.damaged > 0 {
		a.Log(fmt.Sprintf("warning: skipped %s in %s", text.Plural(used.damaged, "damaged line"), used.path))
	}
	if unclear != nil {
		a.Log(fmt.Sprintf("warning: the log cuts long names, and cannot tell apart %s, so they are left out: %s",
			text.Plural(len(unclear), "tool"), sheet.NameList(unclear)))
	}
	return called
}
