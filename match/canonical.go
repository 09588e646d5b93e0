// This file guarantees that two definitions have one canonical spelling only if they mean the same:
// it evens out space, escapes, numbers, and the order of keys and of a schema's sets.

package match

import (
	"bytes"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// place is what a value is to a tool's definition. Only in a schema do some arrays
// have no order: a default or an example may have the same keys, and keeps its order.
type place int

const (
	inData    place = iota // where every array keeps its order
	inTool                 // the definition itself
	inSchema               // a schema, or an array of them
	inSchemas              // an object of schemas, under any names
)

// member returns the place of an object's member.
func (p place) member(name string) place {
	switch p {
	case inSchemas:
		return inSchema
	case inTool:
		if name == "inputSchema" || name == "outputSchema" {
			return inSchema
		}
	case inSchema:
		switch name {
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
			return inSchemas
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "contentSchema",
			"additionalProperties", "unevaluatedProperties", "propertyNames",
			"allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			return inSchema
		}
	}
	return inData
}

// labelsEnum finds an array such as enumNames, which labels the values by their order.
func (m member) labelsEnum() bool {
	return m.name != "enum" && strings.Contains(strings.ToLower(m.name), "enum")
}

// sortedLevels is how many levels of a definition are sorted, and compared field by field. Each
// level passes over all below it, and each member takes room. Past that, a new order is a change.
func sortedLevels(definition []byte) int {
	if bytes.Count(definition, []byte(",")) > 100_000 {
		return 0
	}
	return 32
}

// canonical returns v in the one spelling that all equal values share: no space,
// sorted keys and sets, plain escapes and shortest numbers. A repeated key stays repeated.
// v must be valid JSON.
func canonical(v jsonrpc.Value, at place) []byte {
	s := speller{rest: v, out: make([]byte, 0, len(v))}
	s.value(at, sortedLevels(v))
	return s.out
}

// speller reads by tokens, so that it passes over each byte once at any depth.
type speller struct {
	rest jsonrpc.Value
	out  []byte
}

func (s *speller) next() (token jsonrpc.Value) {
	token, s.rest = s.rest.Token()
	return token
}

// value copies the next value, and sorts so many levels of objects. It reports false
// for the bracket that ends a list.
func (s *speller) value(at place, levels int) bool {
	token := s.next()
	switch said, isString := token.Text(); {
	case isString:
		s.out = append(s.out, jsonrpc.Quote(wellFormed(said))...)
	case token.IsArray():
		s.out = append(s.out, '[')
		for s.value(at, levels) {
			s.out = append(s.out, ',')
		}
		s.out = append(bytes.TrimSuffix(s.out, []byte(",")), ']')
	case token.IsObject():
		s.object(at, levels)
	case token[0] == ']':
		return false
	case token[0] <= '9':
		s.out = append(s.out, jsonrpc.CanonicalNumber(string(token))...)
	default:
		s.out = append(s.out, token...)
	}
	return true
}

func (s *speller) object(at place, levels int) {
	var members []member
	s.out = append(s.out, '{')
	start := len(s.out)
	for key := s.next(); key[0] != '}'; key = s.next() {
		name, _ := key.Text()
		name = wellFormed(name)
		s.name(name)
		from := len(s.out)
		s.value(at.member(name), levels-1)
		if levels > 0 {
			members = append(members, member{name, slices.Clone(s.out[from:])})
			s.out = s.out[:start]
		}
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	sets := []string{"required", "type", "enum"} // their order and repeats mean nothing
	if slices.ContainsFunc(members, member.labelsEnum) {
		sets = sets[:2]
	}
	for _, m := range members {
		if at == inSchema && m.value.IsArray() && slices.Contains(sets, m.name) {
			var elements []string
			for element := range m.value.Elements() {
				elements = append(elements, string(element))
			}
			slices.Sort(elements)
			m.value = []byte("[" + strings.Join(slices.Compact(elements), ",") + "]")
		}
		s.name(m.name)
		s.out = append(s.out, m.value...)
	}
	s.out = append(s.out, '}')
}

func (s *speller) name(name string) {
	s.out = append(append(text.Separate(s.out), jsonrpc.Quote(name)...), ':')
}

// wellFormed puts U+FFFD for each byte that is not UTF-8. Stored pins were made so,
// which rules out strings.ToValidUTF8: it puts one for a whole run.
func wellFormed(s string) string { return strings.Map(func(r rune) rune { return r }, s) }

type member struct {
	name  string
	value jsonrpc.Value
}
