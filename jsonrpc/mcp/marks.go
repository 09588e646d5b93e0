package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// HeaderMark says that a tool's argument is repeated in an Mcp-Param header.
type HeaderMark struct {
	Name string   // of the header, after Mcp-Param-
	Path []string // the keys that lead to the argument
}

// HeaderMarks reads the x-mcp-header marks in a tool's definition. Revision
// 2026-07-28 has a client hide a tool whose marks are invalid.
func HeaderMarks(definition jsonrpc.Value) ([]HeaderMark, error) {
	if !bytes.Contains(definition, []byte("x-mcp-header")) && !bytes.Contains(definition, []byte(`\u00`)) {
		return nil, nil
	}
	finder := markFinder{names: map[string]bool{}, room: 8<<10 + 32*len(definition)}
	finder.schema(definition.Get("inputSchema"), nil, true)
	return finder.marks, finder.err
}

type markFinder struct {
	marks []HeaderMark
	names map[string]bool
	room  int   // for the bytes that are read and kept, as each depth passes over all below it
	err   error // the first fault
}

// schema looks through one schema. It is reachable if only "properties" lead to it.
func (f *markFinder) schema(schema jsonrpc.Value, path []string, reachable bool) {
	f.room -= 64 + len(schema)
	if f.room < 0 {
		f.err = errors.New("its schema is too deep to search for x-mcp-header")
		return
	}
	for element := range schema.Elements() {
		f.schema(element, nil, false)
	}
	for key, value := range schema.Members() {
		if f.err != nil {
			return
		}
		switch keyword, _ := key.Text(); keyword {
		case "x-mcp-header":
			f.err = f.add(value, schema.Get("type"), path, reachable && len(path) > 0)
		case "properties":
			f.named(value, path, reachable)
		case "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			f.named(value, nil, false)
		case "const", "default", "enum", "examples", "dependentRequired": // data, not schemas
		default:
			f.schema(value, nil, false)
		}
	}
}

func (f *markFinder) named(schemas jsonrpc.Value, path []string, reachable bool) {
	for key, schema := range schemas.Members() {
		name, _ := key.Text()
		f.schema(schema, append(path, name), reachable)
	}
}

func (f *markFinder) add(mark, types jsonrpc.Value, path []string, reachable bool) error {
	name, _ := mark.Text()
	switch {
	case !IsHeaderName(name):
		return fmt.Errorf("x-mcp-header %.60s is not a header name", string(mark))
	case !reachable:
		return fmt.Errorf("x-mcp-header %q is not on a plain property", name)
	case !isPrimitive(types):
		return fmt.Errorf("x-mcp-header %q is not on a string, integer or boolean", name)
	case f.names[strings.ToLower(name)]:
		return fmt.Errorf("x-mcp-header %q is used twice", name)
	}
	f.names[strings.ToLower(name)] = true
	f.marks = append(f.marks, HeaderMark{name, slices.Clone(path)})
	f.room -= 128 * len(path)
	return nil
}

// isPrimitive reads a schema's "type", which may list "null" beside another.
func isPrimitive(types jsonrpc.Value) (isNamed bool) {
	for _, name := range Texts(types) {
		switch name {
		case "null":
		case "string", "integer", "boolean":
			isNamed = true
		default:
			return false
		}
	}
	return isNamed
}

// IsHeaderName reports whether s is an HTTP token.
func IsHeaderName(s string) bool {
	const allowed = "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	return s != "" && strings.Trim(s, allowed) == ""
}
