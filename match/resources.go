// This file guarantees that a resource may be read only under an open prefix, once any rule closes
// them. An argument rule does, as a server may offer as a resource what the rule keeps from its tools.

package match

import (
	"fmt"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// appPrefix starts the pages of MCP Apps, without which a kept tool cannot be shown.
const appPrefix = "ui://"

// compileResources has the prefixes judged as an argument's are.
func (f *Filter) compileResources() error {
	listed := f.policy.Rules.Resources
	hasRule := f.arguments != nil || listed != nil
	if !hasRule || slices.Contains(listed, "*") {
		return nil
	}
	f.resources = &arguments.Condition{Kind: arguments.Under, Name: "uri", Prefixes: append([]string{appPrefix}, listed...)}
	if err := f.resources.Compile(); err != nil {
		return fmt.Errorf("resources %w", err)
	}
	return nil
}

// OpenResources returns the prefixes that may be read, or nil if no resource is closed.
func (f *Filter) OpenResources() []string {
	if f == nil || f.resources == nil {
		return nil
	}
	return f.resources.Prefixes
}

// MayRead reports whether a resource is open.
func (f *Filter) MayRead(uri string) bool {
	return f.resources == nil || strings.HasPrefix(uri, appPrefix) || f.resources.Takes(uri)
}
