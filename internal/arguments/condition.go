// Package arguments narrows a tool by conditions on its arguments. One Restriction
// gives both the definition that the model is shown and the check that a call must
// pass, so the two cannot disagree. It does no I/O.
package arguments

import (
	"encoding/json"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/number"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Kind is what a Condition asks of its argument. Its value is the key in a rule.
type Kind string

// The kinds.
const (
	Allow  Kind = "allow"
	Under  Kind = "under"
	Forbid Kind = "forbid"
)

// Condition is one demand on one argument.
type Condition struct {
	Label    string // it names no value, since the audit log has it
	Kind     Kind
	Name     string
	Optional bool
	Values   []jsonrpc.Value // for Allow: strings, numbers and booleans
	Prefixes []string        // for Under
}

// MayBeAbsent reports whether the condition leaves alone a tool without its argument.
func (c *Condition) MayBeAbsent() bool { return c.Optional || c.Kind == Forbid }

// scalar is a string, number or boolean, in a form that equal values share.
type scalar struct {
	kind string // as a schema's "type" has it, but for "integer"
	text string
}

// readScalar gives false for null, an array and an object.
func readScalar(v jsonrpc.Value) (scalar, bool) {
	if said, ok := v.Text(); ok {
		return scalar{"string", said}, true
	}
	switch {
	case v.IsNull() || v.IsArray() || v.IsObject():
		return scalar{}, false
	case v[0] == 't' || v[0] == 'f':
		return scalar{"boolean", string(v)}, true
	}
	return scalar{"number", number.Canonical(string(v))}, true
}

// IsScalar reports whether v is a valid string, number or boolean, with no space around it.
func IsScalar(v jsonrpc.Value) bool {
	if !json.Valid(v) || v[0] <= ' ' || v[len(v)-1] <= ' ' {
		return false
	}
	_, ok := readScalar(v)
	return ok
}

func (s scalar) json() jsonrpc.Value {
	if s.kind == "string" {
		return jsonrpc.Quote(s.text)
	}
	return jsonrpc.Value(s.text)
}
