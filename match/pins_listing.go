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

// byName returns each name's canonical definitions, sorted. It reads nil Pins as empty ones.
func (p *Pins) byName() map[string][][]byte {
	if p == nil {
		return nil
	}
	byName := map[string][][]byte{}
	for _, pin := range slices.Sorted(maps.Keys(p.definitions)) {
		name, _ := p.definitions[pin].Get("name").Text()
		byName[name] = append(byName[name], []byte(pin))
	}
	return byName
}

// Tools returns the pinned definitions, sorted by name. Their sets keep the order in which they
// came, so that to pin them again changes no file.
func (p *Pins) Tools() (tools []Tool) {
	byName := p.byName()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for _, pin := range byName[name] {
			tool, _ := ParseTool(canonical(p.definitions[string(pin)], inData)) // pinOf has accepted it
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
