// This file guarantees that pins keep a tool only if its whole definition is one that they hold,
// and that a pins file which is not fully understood is an error.

package match

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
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
	names           map[string][]string // each name's canonical spellings

	// Each definition is held as it came, under its canonical spelling, which has its name in it.
	definitions map[string]jsonrpc.Value
}

// NewPins pins tools, as a server listed them under a protocol revision. A tool
// whose Definition is missing, malformed or another tool's gets no pin. Of equal ones, the first stands.
func NewPins(protocolVersion string, tools []Tool) *Pins {
	p := &Pins{protocolVersion, map[string][]string{}, map[string]jsonrpc.Value{}}
	for _, tool := range tools {
		if pin := pinOf(tool); pin != "" && p.definitions[pin] == nil {
			p.names[tool.Name] = append(p.names[tool.Name], pin)
			p.definitions[pin] = bytes.TrimSpace(tool.Definition)
		}
	}
	return p
}

// pinOf returns a tool's canonical definition, or "" if no pins file could hold it.
func pinOf(tool Tool) string {
	definition := bytes.Trim(tool.Definition, " \t\r\n")
	// The file nests a definition two deep, and the scanner has a limit on depth.
	_, fits := jsonrpc.Batch(slices.Concat([]byte("[["), definition, []byte("]]")))
	if !fits || !json.Valid(definition) {
		return ""
	}
	parsed, err := ParseTool(definition)
	if err != nil || parsed.Name != tool.Name {
		return ""
	}
	return string(canonical(definition, inTool))
}

// Has reports whether a tool is pinned just as it is. Nil Pins hold none.
func (p *Pins) Has(tool Tool) bool { return p != nil && p.definitions[pinOf(tool)] != nil }

// isPinned reports whether the pins hold a tool, as it is or as it was redacted.
func (f *Filter) isPinned(tool Tool) bool {
	if f.policy.Pins.Has(tool) {
		return true
	}
	// Redact could make a malformed definition look whole.
	if f.policy.Redact == nil || pinOf(tool) == "" {
		return false
	}
	tool.Definition = f.policy.Redact(tool.Definition)
	return f.policy.Pins.Has(tool)
}

func (f *Filter) judgePin(v *Verdict) {
	switch {
	case !v.Kept, f.policy.Pins == nil:
	case f.policy.Pins.names[v.Name] == nil:
		v.remove(pinsNew)
	case f.isPinned(v.Tool):
		v.Rule = cmp.Or(v.Rule, "pins")
	default:
		v.remove(pinsChanged)
	}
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
	keys := 0
	for range file.Members() {
		keys++
	}
	switch {
	case err != nil:
		return nil, err
	case version > pinsVersion:
		return nil, text.Errorf("its format version %d is newer than this release reads (%d)", version, pinsVersion).
			WithHint("upgrade filter-mcp-tools")
	case version != pinsVersion || !hasProtocol || !fields[2].IsArray() || keys != len(fields):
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
