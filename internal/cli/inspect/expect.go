//go:build !minimal

package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// This file runs a config's tests, each of which must pass for the right reason.

// members lists the arguments that lie directly in each argument, and under "" those at the top.
type members map[string][]string

// runTests also names the conditions that could be deleted with no test failing.
func (v *verification) runTests() error {
	v.named = byName(v.Verdicts)
	for i, test := range v.Tests {
		if v.drift[test.Tool] { // the tool has failed once, and its tests neither pass nor fail
			continue
		}
		call, err := v.ArgumentsOf(test)
		if err != nil {
			return fmt.Errorf("test %d: %w", i+1, err)
		}
		if fault := v.try(test, call); fault != "" {
			v.fail("test", test.Tool, fmt.Sprintf("test %d expects %q, but %s", i+1, test.Expect, fault))
		} else {
			v.Passed++
		}
	}
	for name := range v.drift { // a test that is not run may guard any rule on its tool
		for _, tool := range v.named[name] {
			maps.Copy(v.guarded, text.Set(tool.Restriction.Conditions()))
		}
	}
	isStrict, _ := strconv.ParseBool(app.Given(v.Set, "strict"))
	isNamed := map[string]bool{}
	for _, tool := range v.Verdicts {
		for _, c := range tool.Restriction.Conditions() {
			if v.guarded[c] || isNamed[c.Label] {
				continue
			}
			v.Untested, isNamed[c.Label] = append(v.Untested, c.Label), true
			if message := "rule " + c.Label + " refuses no test, so nothing guards it"; isStrict {
				v.mistake(message)
			} else {
				v.Warnf("%s", message)
			}
		}
	}
	return nil
}

// defects hide a tool whatever the rules say.
var defects = []string{"invalidName", "duplicateName", gate.InvalidHeaderMark}

// try returns "" if a test passes, and otherwise what is so instead.
func (v *verification) try(test config.Test, call jsonrpc.Value) string {
	named, isHidden := v.named[test.Tool], test.Expect == "hidden"
	switch {
	case named != nil:
	case !v.checking.offline:
		return noteOn(test.Tool, v.named)
	case !isHidden:
		return "the tool is not pinned"
	case v.filter.MayHide(test.Tool): // its marks and schema are not known, so any rule that covers it could
		return ""
	default:
		return "no rule could hide the tool"
	}
	tool := named[0]
	isHiddenAsExpected := isHidden && !slices.Contains(defects, tool.Rule)
	switch {
	case isHidden && tool.Kept, isHidden && tool.HiddenBeside: // not every client hides it
		return "the tool is kept"
	case !tool.Kept && !isHiddenAsExpected:
		return "the tool is hidden by " + tool.Rule
	case isHidden, call == nil && test.Expect == "allowed":
		return ""
	}
	var violations []*arguments.Violation
	for _, tool := range named {
		violations = append(violations, tool.Restriction.Violations(call)...)
	}
	if key := v.membersOf(test.Tool).undeclared(call, ""); key != "" {
		return fmt.Sprintf("the tool has no argument %q", key)
	}
	return v.judge(test, violations)
}

// membersOf takes all the definitions of one name.
func (v *verification) membersOf(name string) members {
	m := v.declared[name]
	if m == nil {
		m = members{"": slices.Concat(arguments.AddedByClients, v.Filter.ExtraArguments)}
		for _, tool := range v.named[name] {
			for _, a := range arguments.ReadSchema(tool.Definition, tool.ReadOnly).Arguments() {
				m[a.Holder] = append(m[a.Holder], a.Name)
			}
		}
		v.declared[name] = m
	}
	return m
}

// undeclared finds a typo, which could have a test refused for lacking the argument that it meant to give.
func (m members) undeclared(value jsonrpc.Value, holder string) (found string) {
	for element := range value.Elements() {
		found = cmp.Or(found, m.undeclared(element, holder))
	}
	for key, member := range value.Members() {
		name, _ := key.Text()
		if holder != "" {
			name = holder + "." + name
		}
		if known := m[holder]; known != nil && !slices.Contains(known, name) && !slices.Contains(known, holder+".*") {
			return name
		}
		found = cmp.Or(found, m.undeclared(member, name))
	}
	return found
}

var index = text.Pattern(`\[\d+\]`)

// judge holds the refusals of a kept tool's call against what a test expects.
func (v *verification) judge(test config.Test, violations []*arguments.Violation) (fault string) {
	if test.Expect == "refused" {
		fault = fmt.Sprintf("no rule on %q refuses the call", test.Argument)
		if len(violations) > 0 {
			fault += fmt.Sprintf("; it is refused for %q", violations[0].Argument)
		}
	}
	for _, got := range violations {
		if test.Expect == "allowed" || strings.HasPrefix(got.Rule, "arguments:") {
			return got.Rule + " refuses the call: " + got.Message
		}
		// A test may name the place, with or without its indexes, or the name that the rule has.
		isRulesName := got.Condition != nil && test.Argument == got.Condition.Name
		if isRulesName || test.Argument == got.Argument || test.Argument == index().ReplaceAllString(got.Argument, "") {
			fault, v.guarded[got.Condition] = "", true
		}
	}
	return fault
}
