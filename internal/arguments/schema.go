package arguments

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"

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
	s.required = texts(inner[1])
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

// property is what an argument's schema says of its values.
type property struct {
	types    []string        // without "null"; none if it names no type
	enum     []scalar        // with const
	inEnum   map[scalar]bool // nil if there is no enum
	defaults []jsonrpc.Value // "this or null" has room for two, and a server may use either
	items    *property       // if it is an array

	// For "this or null": the key that has the two, and this.
	choiceKey string
	choice    jsonrpc.Value
}

// element is the schema that each scalar of the argument must fit.
func (p *property) element() *property { return cmp.Or(p.items, p) }

func readProperty(schema jsonrpc.Value) (*property, error) {
	p := new(property)
	items, err := p.read(schema)
	if err == nil && slices.Equal(p.types, []string{"array"}) {
		p.items = new(property)
		_, err = p.items.read(items)
	}
	return p, err
}

// read adds what one schema says, and returns its "items". It follows no $ref.
func (p *property) read(schema jsonrpc.Value) (items jsonrpc.Value, err error) {
	fields, err := schema.Fields("type", "enum", "const", "default", "items", "anyOf", "oneOf", "description")
	if err != nil {
		return nil, errAmbiguous
	}
	types, enum, constant, defaultValue, items := fields[0], fields[1], fields[2], fields[3], fields[4]
	if types != nil {
		p.types = slices.DeleteFunc(texts(types), func(name string) bool { return name == "null" })
	}
	if enum.IsArray() {
		p.cutTo(slices.Collect(enum.Elements()))
	}
	if constant != nil {
		p.cutTo([]jsonrpc.Value{constant})
	}
	// False and a tuple have no place for an enum, and null alone takes no value.
	if string(schema) == "false" || schema.IsArray() || types != nil && len(p.types) == 0 {
		p.cutTo(nil)
	}
	if defaultValue != nil {
		p.defaults = append(p.defaults, defaultValue)
	}
	for i, key := range []string{"anyOf", "oneOf"} {
		if this := besideNull(fields[5+i]); this != nil && p.choice == nil {
			p.choiceKey, p.choice = key, this
			inner, err := p.read(this)
			if items == nil {
				items = inner
			}
			return items, err
		}
	}
	return items, nil
}

// besideNull returns the one schema of a list that is "this or null", or else nil.
func besideNull(choices jsonrpc.Value) jsonrpc.Value {
	others := slices.DeleteFunc(slices.Collect(choices.Elements()), func(choice jsonrpc.Value) bool {
		return slices.Equal(texts(choice.Get("type")), []string{"null"}) // an ambiguous one stays, and is read or leaves no type
	})
	if len(others) != 1 {
		return nil
	}
	return others[0]
}

func (p *property) cutTo(values []jsonrpc.Value) {
	var enum []scalar
	inEnum := map[scalar]bool{}
	for _, value := range values {
		if s, ok := readScalar(value); ok && p.fitsEnum(s) {
			enum, inEnum[s] = append(enum, s), true
		}
	}
	p.enum, p.inEnum = enum, inEnum
}

func (p *property) fitsEnum(s scalar) bool { return p.inEnum == nil || p.inEnum[s] }

func (p *property) hasType(name string) bool { return slices.Contains(p.types, name) }

// convert returns a rule's value as this property has it, and whether it can.
func (p *property) convert(value jsonrpc.Value) (scalar, bool) {
	s, _ := readScalar(value)
	// A flag or a variable gives only strings.
	if s.kind == "string" && len(p.types) > 0 && !p.hasType("string") && IsScalar(jsonrpc.Value(s.text)) && s.text[0] != '"' {
		s, _ = readScalar(jsonrpc.Value(s.text))
	}
	isInteger := s.kind == "number" && !strings.Contains(s.text, ".") && !strings.Contains(s.text, "e-")
	fitsType := len(p.types) == 0 || p.hasType(s.kind) || isInteger && p.hasType("integer")
	return s, fitsType && p.fitsEnum(s)
}

// Admits reports whether the schema has room for a rule's value under name.
func (s *Schema) Admits(name string, value jsonrpc.Value) bool {
	schema, _ := s.find(name)
	p, err := readProperty(schema)
	_, fits := p.element().convert(value)
	return schema != nil && err == nil && fits
}

// texts returns a string, or the strings of an array.
func texts(v jsonrpc.Value) (all []string) {
	if said, ok := v.Text(); ok {
		return []string{said}
	}
	for element := range v.Elements() {
		if said, ok := element.Text(); ok {
			all = append(all, said)
		}
	}
	return all
}
