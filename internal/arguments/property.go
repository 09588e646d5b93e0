package arguments

import (
	"cmp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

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
		p.types = slices.DeleteFunc(mcp.Texts(types), func(name string) bool { return name == "null" })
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
		return slices.Equal(mcp.Texts(choice.Get("type")), []string{"null"}) // an ambiguous one stays, and is read or leaves no type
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
