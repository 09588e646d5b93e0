//go:build !minimal

package match

import (
	"fmt"
	"maps"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// ProtocolVersion is the revision under which the tools were listed.
func (p *Pins) ProtocolVersion() string { return p.protocolVersion }

// Tools returns the pinned definitions, sorted by name. Their sets keep the order in which they
// came, so that to pin them again changes no file.
func (p *Pins) Tools() (tools []Tool) {
	for _, name := range slices.Sorted(maps.Keys(p.names)) {
		for _, pin := range slices.Sorted(slices.Values(p.names[name])) {
			tool, _ := ParseTool(canonical(p.definitions[pin], inData)) // pinOf has accepted it
			tools = append(tools, tool)
		}
	}
	return tools
}

// MarshalJSON writes the current format, with tools sorted by name.
func (p *Pins) MarshalJSON() ([]byte, error) {
	out := fmt.Appendf(nil, `{"version":%d,"protocolVersion":%s,"tools":[`, pinsVersion, jsonrpc.Quote(p.protocolVersion))
	for _, tool := range p.Tools() {
		out = append(text.Separate(out), tool.Definition...)
	}
	return append(out, "]}"...), nil
}
