package gate

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// schema is as much of JSON Schema as these tests write and validate. It is read by
// encoding/json, so it shares no code with the gate.
type schema struct {
	Type       any               `json:"type,omitempty"` // a name, or a list of them
	Enum       []any             `json:"enum,omitempty"`
	Const      any               `json:"const,omitempty"`
	Default    any               `json:"default,omitempty"`
	Items      *schema           `json:"items,omitempty"`
	AnyOf      []schema          `json:"anyOf,omitempty"`
	Properties map[string]schema `json:"properties,omitempty"`
	Required   []string          `json:"required,omitempty"`
}

type definition struct {
	Name        string `json:"name"`
	InputSchema schema `json:"inputSchema"`
}

// values are a call's arguments.
type values map[string]any

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case float64:
		return "integer"
	case bool:
		return "boolean"
	}
	return "array"
}

func (s schema) fits(value any) bool {
	types, isList := s.Type.([]any)
	if !isList && s.Type != nil {
		types = []any{s.Type}
	}
	switch {
	case types != nil && !slices.Contains(types, any(typeOf(value))),
		s.Enum != nil && !slices.Contains(s.Enum, value),
		s.Const != nil && s.Const != value,
		s.AnyOf != nil && !slices.ContainsFunc(s.AnyOf, func(choice schema) bool { return choice.fits(value) }):
		return false
	}
	elements, _ := value.([]any)
	return s.Items == nil || !slices.ContainsFunc(elements, func(element any) bool { return !s.Items.fits(element) })
}

// admits counts a null as absent. It judges the values of the checked names only.
func (s schema) admits(call values, checked list) bool {
	for name, value := range call {
		property, isDeclared := s.Properties[name]
		if !isDeclared || value != nil && slices.Contains(checked, name) && !property.fits(value) {
			return false
		}
	}
	return !slices.ContainsFunc(s.Required, func(name string) bool { return call[name] == nil })
}

var (
	argumentNames = list{"x", "y", "z"}
	scalars       = []any{"a", "b", "7", "true", 7.0, 8.0, true, false}
)

type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

func (g generator) someScalars(most int) (some []any) {
	for range 1 + g.IntN(most) {
		some = append(some, pick(g, scalars))
	}
	return some
}

// value is never an empty array, which the gate refuses and the schema does not.
func (g generator) value() any {
	if g.oneIn(4) {
		return g.someScalars(2)
	}
	return pick(g, scalars)
}

func (g generator) property() schema {
	s := schema{Type: pick(g, []any{nil, "string", "string", "integer", "boolean"})}
	if g.oneIn(4) {
		s.Enum = g.someScalars(8)
	}
	if g.oneIn(10) {
		s.Const = pick(g, scalars)
	}
	if g.oneIn(4) {
		items := s
		s = schema{Type: "array", Items: &items}
	}
	switch {
	case g.oneIn(4):
		s = schema{AnyOf: []schema{s, {Type: "null"}}}
	case g.oneIn(4) && s.Type != nil:
		s.Type = []any{s.Type, "null"}
	}
	if g.oneIn(3) {
		s.Default = g.value()
	}
	return s
}

func (g generator) inputSchema() schema {
	s := schema{Type: "object", Properties: map[string]schema{}}
	for _, name := range argumentNames {
		s.Properties[name] = g.property()
		if g.oneIn(5) {
			s.Required = append(s.Required, name)
		}
	}
	return s
}

func (g generator) rule(t *testing.T) (rule match.ArgumentRule, name string) {
	t.Helper()
	name = pick(g, argumentNames)
	rule.Tools = list{"t"}
	if g.oneIn(3) {
		rule.Forbid = list{name}
		return rule, name
	}
	rule.Allow = map[string][]json.RawMessage{}
	for _, value := range g.someScalars(10) {
		rule.Allow[name] = append(rule.Allow[name], json.RawMessage(encode(t, value)))
	}
	if g.oneIn(2) {
		rule.Optional = list{name}
	}
	return rule, name
}

// call meets the server's own "required", which is the server's to enforce.
func (g generator) call(server schema) values {
	call := values{}
	for _, name := range argumentNames {
		switch {
		case slices.Contains(server.Required, name) || g.oneIn(2):
			call[name] = g.value()
		case g.oneIn(5):
			call[name] = nil
		}
	}
	if g.oneIn(20) {
		call["X"] = g.value()
	}
	return call
}

func encode(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

// scene is one tool under some rules.
type scene struct {
	server     schema
	rules      []match.ArgumentRule
	restricted list
}

func (g generator) scene(t *testing.T, rules int) scene {
	t.Helper()
	s := scene{server: g.inputSchema()}
	for range rules {
		rule, name := g.rule(t)
		s.rules = append(s.rules, rule)
		s.restricted = append(s.restricted, name)
	}
	return s
}

func (s scene) gate(t *testing.T) *Gate {
	t.Helper()
	return filled(t, match.Rules{Arguments: s.rules}, `{"tools":[`+encode(t, definition{"t", s.server})+`]}`, walked)
}

func TestTheListAndTheGateAgree(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	outcomes := map[bool]int{}
	for range 1500 {
		s := g.scene(t, 1+g.IntN(3))
		gate := s.gate(t)
		var listed struct{ Tools []definition }
		if err := json.Unmarshal(gate.catalog.Result(), &listed); err != nil && gate.catalog.report.Err == nil {
			t.Fatal(err)
		}
		for range 20 {
			call := g.call(s.server)
			passes := judge(gate, "t", encode(t, call)).Outcome == Allow
			fits := len(listed.Tools) == 1 && listed.Tools[0].InputSchema.admits(call, s.restricted)
			// A limit may be a sentence, so the schema can take more than the gate, but never less.
			if passes && !fits && len(listed.Tools) != 1 {
				t.Fatalf("%s passes: %t, and fits: %t\nrules  %s\nserver %s\nlisted %s",
					encode(t, call), passes, fits, encode(t, s.rules), encode(t, s.server), gate.catalog.Result())
			}
			outcomes[passes]++
		}
	}
	if outcomes[true] < 2000 || outcomes[false] < 2000 {
		t.Errorf("too few calls of one kind to show anything: %v", outcomes)
	}
}

func TestOneMoreRuleCanOnlyNarrow(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	for range 1500 {
		s := g.scene(t, 2+g.IntN(2))
		more := s.gate(t)
		fewer := scene{server: s.server, rules: s.rules[1:]}.gate(t)
		for range 10 {
			call := encode(t, g.call(s.server))
			if judge(more, "t", call).Outcome == Allow && judge(fewer, "t", call).Outcome != Allow {
				t.Fatalf("%s passes only with the first rule\nrules  %s\nserver %s", call, encode(t, s.rules), encode(t, s.server))
			}
		}
	}
}
