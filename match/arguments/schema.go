// This file guarantees that a schema is read within a bound on time and memory, and that a part
// which is over it, or which parsers could read differently, is marked as unclear.

package arguments

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

// types is a set of JSON's types.
type types uint8

const (
	tString types = 1 << iota
	tInteger
	tFraction
	tBoolean
	tArray
	tObject
	tUnnamed // the schema names no type, and takes all

	tNumber = tInteger | tFraction
	tScalar = tString | tNumber | tBoolean
	tAny    = tScalar | tArray | tObject | tUnnamed
)

var typeNames = map[string]types{
	"string": tString, "integer": tInteger, "number": tNumber, "boolean": tBoolean, "array": tArray, "object": tObject,
}

// ownTypes reads a "type", which may be absent. Null counts for nothing.
func ownTypes(written jsonrpc.Value) (named types) {
	if written == nil {
		return tAny
	}
	for _, name := range mcp.Texts(written) {
		named |= typeNames[name]
	}
	return named
}

// shape is the values that a schema takes.
type shape struct {
	types types
	enum  map[scalar]int // each scalar's place, from 1; nil if any will do
}

func (s shape) takes(kind types) bool { return s.types&kind != 0 }
func (s shape) names(kind types) bool { return s.takes(kind) && !s.takes(tUnnamed) }

func (s shape) choices() []scalar {
	values := slices.Collect(maps.Keys(s.enum))
	sort.Slice(values, func(i, j int) bool { return s.enum[values[i]] < s.enum[values[j]] })
	return values
}

func (s shape) and(other shape) shape {
	s.types &= other.types
	if s.enum == nil {
		s.enum = other.enum
	} else if other.enum != nil {
		maps.DeleteFunc(s.enum, func(value scalar, _ int) bool { return other.enum[value] == 0 })
	}
	return s
}

func (s shape) add(value scalar) {
	if s.enum != nil && s.enum[value] == 0 {
		s.enum[value] = len(s.enum) + 1
	}
}

// among is the shape of an enum, which may be absent.
func among(enum jsonrpc.Value) shape {
	s := shape{types: tAny}
	if enum.IsArray() {
		s.enum = map[scalar]int{}
	}
	for v := range enum.Elements() {
		if value, ok := readScalar(v); ok {
			s.add(value)
		}
	}
	return s
}

// node is all that a schema says of one place in a call, with its $ref, anyOf, oneOf and
// allOf flattened. A recursive schema gives a cycle of nodes.
type node struct {
	shape
	defaults  []jsonrpc.Value // each choice of a union may have one, and a server may use any
	fields    []*field
	byName    map[string]*field
	byLoose   map[string]*field
	required  map[string]bool
	items     *node // nil unless the schema speaks of an array
	others    *node // for a key that is not among the fields
	isOpen    bool  // it takes such keys
	isUnclear bool  // it has a keyword twice or in another case, or is over the bound

	isNullable bool
	isReadOnly bool // its tool is marked so

	speaksOfCommas bool // a description has the word, so that the server may split a value

	schemas, itemSchemas, otherSchemas []jsonrpc.Value
}

// hasWordComma looks for "comma" or "commas" in a description.
func hasWordComma(description jsonrpc.Value) bool {
	said, _ := description.Text()
	for word := range strings.FieldsFuncSeq(strings.ToLower(said), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if word == "comma" || word == "commas" {
			return true
		}
	}
	return false
}

type field struct {
	name    string
	schemas []jsonrpc.Value
	*node
}

// element is the schema of each element, if an array is given.
func (n *node) element() *node { return cmp.Or(n.items, n) }

// member is the schema under a key. One that is not declared may be read as one that is.
func (n *node) member(key string) (name string, schema *node) {
	if f := n.byName[key]; f != nil {
		return key, f.node
	}
	if f := n.byLoose[loosen(key)]; f != nil {
		return f.name, f.node
	}
	return key, n.others
}

// Schema is a tool's input schema. It holds only a span of the catalog, as the nodes of
// every tool would take many times that room. They are read anew for each question.
type Schema struct {
	definition jsonrpc.Value
	isReadOnly bool
}

// ReadSchema takes a tool's definition. A fault shows when a condition needs the schema.
func ReadSchema(definition jsonrpc.Value, isReadOnly bool) *Schema {
	return &Schema{definition, isReadOnly}
}

// Declares reports whether the schema's own properties have exactly this name.
func (s *Schema) Declares(name string) bool {
	for key := range s.definition.Get("inputSchema", "properties").Members() {
		if said, _ := key.Text(); said == name {
			return true
		}
	}
	return false
}

// flatSchema is a Schema that has been read.
type flatSchema struct {
	object     jsonrpc.Value
	properties jsonrpc.Value  // its own, which alone are narrowed
	declared   map[string]int // how often each of those stands
	isComposed bool
	root       *node
	budget     int // for reading it, and again for searching it
}

// A budget stands for time and memory alike. It counts the bytes that are read or kept, as
// references and depth multiply both.
const (
	partCost  = 128     // of a property; a schema costs four times as much
	maxCommas = 100_000 // they bound the length of every list in a schema
)

func (s *Schema) flatten() *flatSchema {
	// Keys are read with Fields, never with Get, which would take a key that stands twice
	// or in another case for one that is absent.
	outer, outerErr := s.definition.Fields("inputSchema")
	object := outer[0]
	if bytes.Count(object, []byte(",")) > maxCommas {
		return &flatSchema{root: &node{}, budget: -1}
	}
	inner, innerErr := object.Fields("properties", "$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas")
	flat := &flatSchema{object: object, properties: inner[0], declared: map[string]int{}}
	flat.budget = min(8<<10+32*len(object), 8<<20+3*len(object))
	flat.isComposed = slices.ContainsFunc(inner[1:], func(v jsonrpc.Value) bool { return v != nil })
	for key := range flat.properties.Members() {
		name, _ := key.Text()
		flat.declared[name]++
	}
	// The nodes are read level by level, so that only the deepest can be over the budget.
	r := &reader{root: object, room: flat.budget, nodes: map[uint64]*node{}, inside: map[*byte]map[string]jsonrpc.Value{}}
	flat.root = r.nodeOf([]jsonrpc.Value{object})
	for ; len(r.queue) > 0; r.queue = r.queue[1:] {
		r.fill(r.queue[0])
		r.queue[0].isReadOnly = s.isReadOnly
	}
	flat.root.isUnclear = flat.root.isUnclear || outerErr != nil || innerErr != nil
	return flat
}

// reader flattens one schema.
type reader struct {
	root  jsonrpc.Value
	room  int              // what is left of the budget
	nodes map[uint64]*node // by the hash of their text, which is what ends a recursion
	queue []*node

	inside map[*byte]map[string]jsonrpc.Value // each value's children, so that many references read it once
}

// seed is random, so that no server can write two schemas with one hash.
var seed = maphash.MakeSeed()

// nodeOf returns the node for a place that any of these schemas may describe.
func (r *reader) nodeOf(schemas []jsonrpc.Value) *node {
	var key uint64
	for _, schema := range schemas {
		key = maphash.Comparable(seed, [2]uint64{key, maphash.Bytes(seed, schema)})
	}
	if r.nodes[key] == nil {
		r.nodes[key] = &node{schemas: schemas}
		r.queue = append(r.queue, r.nodes[key])
	}
	return r.nodes[key]
}

func (r *reader) fill(n *node) {
	n.byName, n.byLoose, n.required = map[string]*field{}, map[string]*field{}, map[string]bool{}
	n.shape = r.union(n, n.schemas, 0)
	for _, f := range n.fields {
		f.node, n.byLoose[loosen(f.name)] = r.nodeOf(f.schemas), f
	}
	n.others = r.nodeOf(n.otherSchemas)
	if n.isUnclear {
		n.others = n // what was not read may declare any key, with any default
	}
	if n.names(tArray) || n.itemSchemas != nil {
		n.items = r.nodeOf(n.itemSchemas)
	}
}

// union is read for a list of choices. No choices at all say nothing.
func (r *reader) union(n *node, choices []jsonrpc.Value, depth int) shape {
	if len(choices) == 0 {
		return shape{types: tAny}
	}
	all := shape{enum: map[scalar]int{}}
	for _, choice := range choices {
		s := r.read(n, choice, depth)
		all.types |= s.types
		if s.enum == nil && s.takes(tScalar) {
			all.enum = nil
		}
		for _, value := range s.choices() {
			all.add(value)
		}
		r.room -= 32 * len(s.enum)
	}
	return all
}

// read adds to n what one schema says of defaults, members and elements, and returns its shape.
func (r *reader) read(n *node, schema jsonrpc.Value, depth int) shape {
	// Text is passed over quickly, and small values are not.
	values := bytes.Count(schema, []byte(",")) + bytes.Count(schema, []byte("["))
	r.room -= 4*partCost + len(schema) + 8*values
	if r.room < 0 || depth > 32 {
		n.isUnclear = true
		return shape{types: tAny}
	}
	if string(schema) == "false" || schema.IsArray() { // a tuple has no one type
		r.union(n, slices.Collect(schema.Elements()), depth+1)
		return shape{}
	}
	f, err := schema.Fields("type", "enum", "const", "default", "items", "properties", "required", "additionalProperties",
		"$ref", "allOf", "anyOf", "oneOf", "description", "not")
	typeName, enum, constant, preset, items, properties, required, others := f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7]
	ref, allOf, unions, description, not := f[8], f[9], f[10:12], f[12], f[13]
	n.isUnclear = n.isUnclear || err != nil
	n.isNullable = n.isNullable || slices.Contains(mcp.Texts(typeName), "null")
	n.speaksOfCommas = n.speaksOfCommas || hasWordComma(description)
	r.room -= 12 * (len(enum) + len(required))
	n.defaults, n.itemSchemas = appendGiven(n.defaults, preset), appendGiven(n.itemSchemas, items)
	if others.IsObject() || string(others) == "true" {
		n.isOpen, n.otherSchemas = true, append(n.otherSchemas, others)
	}
	for key, value := range properties.Members() {
		name, _ := key.Text()
		r.room -= partCost + len(name)
		if n.byName[name] == nil {
			n.byName[name] = &field{name: name}
			n.fields = append(n.fields, n.byName[name])
		}
		n.byName[name].schemas = append(n.byName[name].schemas, value)
	}
	for _, name := range mcp.Texts(required) {
		n.required[name] = true
	}
	s := shape{types: ownTypes(typeName)}.and(among(enum))
	if not.IsObject() && len(bytes.TrimSpace(not[1:])) == 1 {
		s.types = 0 // nothing is "not anything", which is how zod writes a value that is left out
	}
	if constant != nil {
		s = s.and(among(array([]jsonrpc.Value{constant})))
	}
	for _, part := range appendGiven(slices.Collect(allOf.Elements()), r.target(ref)) {
		s = s.and(r.read(n, part, depth+1))
	}
	for _, choices := range unions {
		s = s.and(r.union(n, slices.Collect(choices.Elements()), depth+1))
	}
	return s
}

func appendGiven(list []jsonrpc.Value, v jsonrpc.Value) []jsonrpc.Value {
	if v == nil {
		return list
	}
	return append(list, v)
}

var unescape = strings.NewReplacer("~1", "/", "~0", "~").Replace

// pointer returns the steps of a $ref. The first is # for one within its own schema.
func pointer(ref jsonrpc.Value) []string {
	said, _ := ref.Text()
	return strings.SplitN(percentDecode(said), "/", jsonrpc.MaxDepth)
}

// target returns what a $ref points to, or nil.
func (r *reader) target(ref jsonrpc.Value) jsonrpc.Value {
	steps, found := pointer(ref), r.root
	if steps[0] != "#" {
		return nil
	}
	for i := 1; i < len(steps) && found != nil; i++ {
		parent := &found[0]
		if r.inside[parent] == nil {
			r.room, r.inside[parent] = r.room-len(found), map[string]jsonrpc.Value{}
			for key, value := range found.Members() {
				name, _ := key.Text()
				r.inside[parent][name] = value
			}
			for index, element := range slices.Collect(found.Elements()) {
				r.inside[parent][strconv.Itoa(index)] = element
			}
		}
		found = r.inside[parent][unescape(steps[i])]
	}
	return found
}

func (s *flatSchema) declares(name string) bool { return s.declared[name] > 0 }

// isAmbiguous reports whether a server could have a top-level name that is not simply one of
// the schema's own properties: twice, by way of allOf or the like, or in two cases.
func (s *flatSchema) isAmbiguous(name string, serverDeclares func(name string) bool) bool {
	// Where another tool has the name as written, this tool's spelling is not what the rule meant.
	for _, f := range s.root.fields {
		spelling, _, _ := strings.Cut(f.name, "\x00")
		if f.name != name && strings.EqualFold(spelling, name) && serverDeclares(name) {
			return true
		}
	}
	if s.declares(name) || !s.isComposed {
		return s.declared[name] > 1
	}
	// A branch such as "if" is not read, so the name anywhere counts, and so does an escape that may hide it.
	all := bytes.ToLower(s.object)
	return bytes.Contains(all, bytes.ToLower(jsonrpc.Quote(name))) || bytes.Contains(all, []byte(`\u00`))
}
