package arguments

import (
	"bytes"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Keys are read with Value.Fields, never with Get, which would take a key that stands
// twice or in another case for one that is absent.
var errAmbiguous = errors.New("ambiguous schema")

// Schema is the top level of a tool's input schema.
type Schema struct {
	object     jsonrpc.Value
	properties []member
	required   []string
	isComposed bool
	err        error
}

type member struct {
	name       string
	key, value jsonrpc.Value
}

// ReadSchema reads a tool's definition. A fault shows when a condition needs the schema.
func ReadSchema(definition jsonrpc.Value) *Schema {
	outer, outerErr := definition.Fields("inputSchema")
	inner, innerErr := outer[0].Fields("properties", "required", "$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas")
	s := &Schema{object: outer[0]}
	if outerErr != nil || innerErr != nil {
		s.err = errAmbiguous
	}
	for key, value := range inner[0].Members() {
		name, _ := key.Text()
		s.properties = append(s.properties, member{name, key, value})
	}
	s.required = mcp.Texts(inner[1])
	s.isComposed = slices.ContainsFunc(inner[2:], func(v jsonrpc.Value) bool { return v != nil })
	return s
}

// Names lists the arguments that the schema declares.
func (s *Schema) Names() (names []string) {
	for _, property := range s.properties {
		names = append(names, property.name)
	}
	return names
}

// Declares reports whether the schema has an argument of exactly this name.
func (s *Schema) Declares(name string) bool {
	return slices.ContainsFunc(s.properties, func(property member) bool { return property.name == name })
}

// Requires reports whether the schema lists name as required.
func (s *Schema) Requires(name string) bool { return slices.Contains(s.required, name) }

// Choices yields each argument with the strings that its enum offers.
func (s *Schema) Choices() iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		for _, declared := range s.properties {
			p, _ := readProperty(declared.value)
			var choices []string
			for _, value := range p.element().enum {
				if value.kind == "string" {
					choices = append(choices, value.text)
				}
			}
			if !yield(declared.name, choices) {
				return
			}
		}
	}
}

// find returns an argument's schema, or nil if it is not declared.
func (s *Schema) find(name string) (found jsonrpc.Value, err error) {
	for _, property := range s.properties {
		// As in jsonrpc, Go's parser folds case, and those in C stop at a NUL.
		spelling, _, _ := strings.Cut(property.name, "\x00")
		if property.name != name && !strings.EqualFold(spelling, name) {
			continue
		}
		if property.name != name || found != nil {
			return nil, errAmbiguous
		}
		found = property.value
	}
	if found == nil && s.mayDeclareElsewhere(name) {
		return nil, errAmbiguous
	}
	return found, s.err
}

// mayDeclareElsewhere reports whether the schema is put together from others, and
// one of them could have name. Left alone, such a tool would take it unrestricted.
func (s *Schema) mayDeclareElsewhere(name string) bool {
	if !s.isComposed {
		return false
	}
	all := bytes.ToLower(s.object)
	return bytes.Contains(all, bytes.ToLower(jsonrpc.Quote(name))) || bytes.Contains(all, []byte(`\u00`))
}

// Admits reports whether the schema has room for a rule's value under name.
func (s *Schema) Admits(name string, value jsonrpc.Value) bool {
	schema, _ := s.find(name)
	p, err := readProperty(schema)
	_, fits := p.element().convert(value)
	return schema != nil && err == nil && fits
}
