// This file guarantees that a resource may be read only under an open prefix, once any rule closes
// them. An argument rule does, as a server may offer as a resource what the rule keeps from its tools.

package match

import (
	"fmt"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// appPrefix starts the pages of MCP Apps, without which a kept tool cannot be shown.
const appPrefix = "ui://"

// compileResources makes a rule on one argument of the prefixes, so that they are judged as Under's are.
func (f *Filter) compileResources() error {
	listed := f.policy.Rules.Resources
	hasRule := f.arguments != nil || listed != nil
	if !hasRule || slices.Contains(listed, "*") {
		return nil
	}
	under := &arguments.Condition{Kind: arguments.Under, Name: "uri", Prefixes: append([]string{appPrefix}, listed...)}
	f.openResources = under.Prefixes
	if err := under.Compile(); err != nil {
		return fmt.Errorf("resources %w", err)
	}
	schema := arguments.ReadSchema(jsonrpc.Value(`{"inputSchema":{"properties":{"uri":{"type":"string"}}}}`), true)
	f.resources, _, _ = arguments.Restrict(schema, nil, []*arguments.Condition{under}, nil, schema.Declares) // the schema fits
	return nil
}

// OpenResources returns the prefixes that may be read, or nil if no resource is closed.
func (f *Filter) OpenResources() []string {
	if f == nil {
		return nil
	}
	return f.openResources
}

// MayRead reports whether a resource is open.
func (f *Filter) MayRead(uri string) bool {
	return strings.HasPrefix(uri, appPrefix) || f.resources.Check(jsonrpc.Value("{}").Replace("uri", jsonrpc.Quote(uri))) == nil
}
