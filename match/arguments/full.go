//go:build !minimal

package arguments

import (
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// This file has what only the commands ask. No decision on a call rests on it.

// Violations is Check for a config's tests, which must know of every rule that refuses a call.
func (r *Restriction) Violations(call jsonrpc.Value) []*Violation { return r.check(call, true) }

// Choices returns the strings that the schema's enum offers here, and that the conditions leave.
func (a Argument) Choices() (choices []string) {
	for _, value := range a.element().choices() {
		refuses := func(c *Condition) bool { return c.Kind == Forbid || !a.passes(c, value) }
		if value.kind == tString && !slices.ContainsFunc(a.Conditions, refuses) {
			choices = append(choices, value.text)
		}
	}
	return choices
}
