package match

import (
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/number"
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
	inSet                  // an array whose order and repeats mean nothing
)

// member returns the place of an object's member, among the others.
func (p place) member(name string, among []member) place {
	if p == inSchemas || p == inTool && (name == "inputSchema" || name == "outputSchema") {
		return inSchema
	}
	if p == inSchema {
		switch name {
		case "required", "type":
			return inSet
		case "enum":
			// An array such as enumNames labels the values by their order.
			if !slices.ContainsFunc(among, func(m member) bool { return m.name != name && strings.Contains(strings.ToLower(m.name), name) }) {
				return inSet
			}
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

// canonical appends v in the one spelling that all equal values share: no space,
// sorted keys and sets, plain escapes and shortest numbers. A repeated key stays repeated.
// v must be valid JSON.
func canonical(out []byte, v jsonrpc.Value, at place) []byte {
	switch said, isString := v.Text(); {
	case isString:
		return append(out, jsonrpc.Quote(wellFormed(said))...)
	case v.IsArray() && at == inSet:
		var elements []string
		for element := range v.Elements() {
			elements = append(elements, string(canonical(nil, element, inData)))
		}
		slices.Sort(elements)
		return append(out, "["+strings.Join(slices.Compact(elements), ",")+"]"...)
	case v.IsArray():
		out = append(out, '[')
		for element := range v.Elements() {
			out = canonical(text.Separate(out), element, at)
		}
		return append(out, ']')
	case v.IsObject():
		out = append(out, '{')
		members := sortedMembers(v)
		for _, m := range members {
			out = append(append(text.Separate(out), jsonrpc.Quote(m.name)...), ':')
			out = canonical(out, m.value, at.member(m.name, members))
		}
		return append(out, '}')
	case v[0] == '-' || v[0] <= '9':
		return append(out, number.Canonical(string(v))...)
	}
	return append(out, v...)
}

// wellFormed puts U+FFFD for each byte that is not UTF-8. Stored pins were made so,
// which rules out strings.ToValidUTF8: it puts one for a whole run.
func wellFormed(s string) string { return strings.Map(func(r rune) rune { return r }, s) }

type member struct {
	name  string
	value jsonrpc.Value
}

func sortedMembers(object jsonrpc.Value) (members []member) {
	for key, value := range object.Members() {
		name, _ := key.Text()
		members = append(members, member{wellFormed(name), value})
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	return members
}
