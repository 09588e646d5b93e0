// This file guarantees that a tool has the one name that every parser reads, and that it counts as
// read-only only if its definition says so beyond doubt.

package match

import (
	"errors"
	"fmt"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// Tool is one entry of a server's catalog.
type Tool struct {
	Name        string
	ReadOnly    bool
	Destructive bool
	Definition  jsonrpc.Value

	// Defect, if set, removes the tool whatever the rules say, and is
	// reported as the rule that did.
	Defect string
}

func (t Tool) schema() *arguments.Schema { return arguments.ReadSchema(t.Definition, t.ReadOnly) }

// ParseTool reads a definition from a tools/list result. A mark counts only if
// it is literally true, and unambiguous.
func ParseTool(definition jsonrpc.Value) (Tool, error) {
	fields, err := definition.Fields("name", "annotations", "_meta")
	if err != nil {
		if fields, err = definition.Fields("name"); err != nil {
			return Tool{}, fmt.Errorf("a tool's name is ambiguous: %w", err)
		}
		fields = append(fields, nil, nil)
	}
	name, ok := fields[0].Text()
	if !ok {
		return Tool{}, errors.New("a tool has no name")
	}
	marked := func(in jsonrpc.Value, mark string) bool { return string(in.Get(mark)) == "true" }
	return Tool{
		Name:        name,
		ReadOnly:    marked(fields[1], "readOnlyHint") || marked(fields[2], "readOnly"),
		Destructive: marked(fields[1], "destructiveHint"),
		Definition:  definition,
	}, nil
}
