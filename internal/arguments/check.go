package arguments

import (
	"fmt"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Violation is why a call is refused. It holds none of the call's values.
type Violation struct {
	Rule     string // a condition's label, or a reason of the form "arguments:…"
	Argument string // "" if the fault is in none
	Message  string // tells the model what would pass
}

// Check returns nil if a call with these arguments may pass.
func (r *Restriction) Check(arguments jsonrpc.Value) *Violation {
	if !arguments.IsNull() && !arguments.IsObject() {
		return &Violation{Rule: "arguments:notAnObject", Message: "the arguments must be an object"}
	}
	var room [16]jsonrpc.Value // enough for most tools, with no allocation
	given := append(room[:0], make([]jsonrpc.Value, len(r.schema.properties))...)
	// A server may take the last of two keys, or read "Owner" as "owner". With each key
	// declared and single, it can only read what is checked here.
	for key, value := range arguments.Members() {
		name, _ := key.Text()
		i, isDeclared := r.declared[name]
		if !isDeclared {
			return violation("arguments:undeclared", name, "is not one of this tool's, which are "+r.offered())
		}
		if given[i] != nil {
			return violation("arguments:repeated", name, "must be given only once")
		}
		given[i] = value
	}
	for _, a := range r.arguments {
		if c := a.refusedBy(given[r.declared[a.name]]); c != nil {
			return violation(c.Label, a.name, a.demand(r.schema.Requires(a.name)))
		}
	}
	return nil
}

// refusedBy returns the condition that a value, which may be absent, fails.
func (a *argument) refusedBy(value jsonrpc.Value) *Condition {
	if value != nil && a.forbiddenBy != nil {
		return a.forbiddenBy
	}
	return a.refusesValue(value)
}

// refusesValue asks the Allow and Under conditions alone.
func (a *argument) refusesValue(value jsonrpc.Value) *Condition {
	switch {
	case value.IsNull():
		return a.requiredBy
	case a.property.items == nil:
		return a.refusesScalar(value)
	}
	refusedBy := a.tests[0].Condition // unless it is an array with elements: to a server, none may mean all
	for element := range value.Elements() {
		refusedBy = a.refusesScalar(element)
		if refusedBy != nil {
			break
		}
	}
	return refusedBy
}

func (a *argument) refusesScalar(v jsonrpc.Value) *Condition {
	value, ok := readScalar(v)
	if !ok {
		return a.tests[0].Condition
	}
	return a.failedBy(value)
}

func (a *argument) failedBy(value scalar) *Condition {
	for _, t := range a.tests {
		if !t.passes(value) {
			return t.Condition
		}
	}
	return nil
}

func violation(rule, name, demand string) *Violation {
	// The name may be anything that a client wrote. It stays whole in Argument, so that
	// a secret in it can be redacted before it is cut.
	return &Violation{rule, name, fmt.Sprintf("the argument %q %s", text.Shorten(name, 100), demand)}
}

// demand says what would pass.
func (a *argument) demand(serverRequires bool) string {
	if a.forbiddenBy != nil {
		return "must be left out"
	}
	allowed := a.underWords() + ", with no . or .. segment"
	if a.values != nil {
		allowed = "one of " + string(a.enum())
	}
	if a.property.items != nil {
		allowed = "a list that is not empty, with each element " + allowed
	}
	if a.requiredBy == nil && !serverRequires {
		return "must be left out, or be " + allowed
	}
	return "is required, and must be " + allowed
}

func (a *argument) underWords() string {
	var quoted []string
	for _, prefix := range a.prefixes {
		quoted = append(quoted, `"`+prefix+`"`)
	}
	return "at or under " + strings.Join(quoted, " or ")
}

// offered lists the arguments that the advertised schema has.
func (r *Restriction) offered() string {
	var names []jsonrpc.Value
	for _, property := range r.schema.properties {
		if a := r.argument(property.name); a == nil || a.forbiddenBy == nil {
			names = append(names, property.key)
		}
	}
	return string(array(names))
}
