package match

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

const pinsVersion = 1

// The reasons that pins give.
const (
	pinsNew     = "pins:new"
	pinsChanged = "pins:changed"
)

// Pins are the definitions that a person has reviewed. They are immutable, and
// their JSON form is the pins file.
type Pins struct {
	protocolVersion string
	tools           map[string][]string // each name's canonical definitions, sorted

	// written has each canonical definition as the file holds it, with its sets in the
	// server's order. Releases that compare that order can then share the file.
	written map[string]string
}

// NewPins pins tools, as a server listed them under a protocol revision. A tool
// whose Definition is missing, malformed or another tool's gets no pin. Of tools
// that differ only in the order of a schema's required, enum or type, the first stands.
func NewPins(protocolVersion string, tools []Tool) *Pins {
	p := &Pins{protocolVersion, map[string][]string{}, map[string]string{}}
	for _, tool := range tools {
		if definition, ok := pinOf(tool); ok && p.written[definition] == "" {
			p.tools[tool.Name] = append(p.tools[tool.Name], definition)
			p.written[definition] = definition // with nothing sorted, the two are the same
			if sortedLevels(tool.Definition) > 0 {
				p.written[definition] = canonical(tool.Definition, inData)
			}
		}
	}
	for _, definitions := range p.tools {
		slices.Sort(definitions)
	}
	return p
}

// pinOf returns a tool's canonical definition, if a pins file could hold it.
func pinOf(tool Tool) (string, bool) {
	definition := bytes.Trim(tool.Definition, " \t\r\n")
	// The file nests a definition two deep, and the scanner has a limit on depth.
	_, fits := jsonrpc.Batch(slices.Concat([]byte("[["), definition, []byte("]]")))
	if !fits || !json.Valid(definition) {
		return "", false
	}
	parsed, err := ParseTool(definition)
	if err != nil || parsed.Name != tool.Name {
		return "", false
	}
	return canonical(definition, inTool), true
}

// byName reads nil Pins as empty ones.
func (p *Pins) byName() map[string][]string {
	if p == nil {
		return nil
	}
	return p.tools
}

// ProtocolVersion is the revision under which the tools were listed.
func (p *Pins) ProtocolVersion() string { return p.protocolVersion }

// Tools returns the pinned definitions, sorted by name.
func (p *Pins) Tools() (tools []Tool) {
	for _, name := range slices.Sorted(maps.Keys(p.tools)) {
		for _, definition := range p.tools[name] {
			tool, _ := ParseTool(jsonrpc.Value(p.written[definition])) // pinOf has accepted it
			tools = append(tools, tool)
		}
	}
	return tools
}

// Has reports whether a tool is pinned just as it is.
func (p *Pins) Has(tool Tool) bool {
	definition, ok := pinOf(tool)
	return ok && p.holds(tool.Name, definition)
}

func (p *Pins) holds(name, definition string) bool {
	_, found := slices.BinarySearch(p.byName()[name], definition)
	return found
}

// judgePin returns the reason to remove a tool, or "".
func (f *Filter) judgePin(tool Tool) string {
	pins := f.policy.Pins
	if pins.tools[tool.Name] == nil {
		return pinsNew
	}
	switch definition, ok := pinOf(tool); {
	case ok && pins.holds(tool.Name, definition):
		return ""
	case ok && f.policy.Redact != nil: // Redact could make a malformed definition look whole
		if tool.Definition = f.policy.Redact(tool.Definition); pins.Has(tool) {
			return ""
		}
	}
	return pinsChanged
}

// MarshalJSON writes the current format, with tools sorted by name.
func (p *Pins) MarshalJSON() ([]byte, error) {
	out := fmt.Appendf(nil, `{"version":%d,"protocolVersion":%s,"tools":[`, pinsVersion, jsonrpc.Quote(p.protocolVersion))
	for _, tool := range p.Tools() {
		out = append(text.Separate(out), tool.Definition...)
	}
	return append(out, "]}"...), nil
}

// ParsePins reads a pins file. Whatever it does not fully understand is an error.
func ParsePins(data []byte) (*Pins, error) {
	if !json.Valid(data) {
		return nil, json.Unmarshal(data, new(any)) // it says where
	}
	file := jsonrpc.Value(bytes.TrimSpace(data))
	fields, err := file.Fields("version", "protocolVersion", "tools")
	version, _ := strconv.Atoi(string(fields[0]))
	protocolVersion, hasProtocol := fields[1].Text()
	switch {
	case err != nil:
		return nil, err
	case version > pinsVersion:
		return nil, text.Errorf("its format version %d is newer than this release reads (%d)", version, pinsVersion).
			WithHint("upgrade filter-mcp-tools")
	case version != pinsVersion || !hasProtocol || !fields[2].IsArray() || len(membersByStep(file)) != len(fields):
		return nil, errors.New(`it must have "version": 1, "protocolVersion" and "tools", and no other key`)
	}
	var tools []Tool
	for definition := range fields[2].Elements() {
		tool, err := ParseTool(definition)
		if err != nil {
			return nil, err
		}
		tools = append(tools, tool)
	}
	return NewPins(protocolVersion, tools), nil
}
