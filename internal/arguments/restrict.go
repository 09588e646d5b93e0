package arguments

import (
	"errors"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Restriction is all that the conditions demand of one tool. It is immutable.
type Restriction struct {
	schema    *Schema
	arguments []*argument
	declared  map[string]int // each key that a call may have, and a number for it
}

// argument is what the conditions on one name come to.
type argument struct {
	name     string
	schema   jsonrpc.Value
	property *property
	tests    []test

	forbiddenBy *Condition
	requiredBy  *Condition
	values      []scalar // that pass every test; nil with no Allow
	prefixes    []string // likewise; nil with no Under
}

// test is an Allow or Under, with its values in the property's type.
type test struct {
	*Condition
	values map[scalar]bool
}

func (t test) passes(value scalar) bool {
	if t.Kind == Allow {
		return t.values[value]
	}
	return value.kind == "string" && isUnderAny(value.text, t.Prefixes)
}

// Unfit is why no call to a tool could meet a condition, so that the tool is hidden.
type Unfit struct {
	Condition *Condition
	Reason    string
}

// Restrict applies the conditions that cover a tool. Both results are nil if they
// leave it alone.
func Restrict(schema *Schema, conditions []*Condition) (*Restriction, *Unfit) {
	r := &Restriction{schema: schema}
	for _, c := range conditions {
		if err := r.add(c); err != nil {
			return nil, &Unfit{c, err.Error()}
		}
	}
	if r.arguments == nil {
		return nil, nil
	}
	// Only now is it known which defaults would be refused.
	for _, a := range r.arguments {
		if a.requiredBy == nil {
			a.requiredBy = a.refusesDefault()
		}
		if a.forbiddenBy != nil && a.requiredBy != nil {
			return nil, &Unfit{a.forbiddenBy, "requires " + a.name}
		}
	}
	r.declared = make(map[string]int, len(schema.properties))
	for i, property := range schema.properties {
		r.declared[property.name] = i
	}
	return r, nil
}

func (r *Restriction) add(c *Condition) error {
	schema, err := r.schema.find(c.Name)
	switch {
	case err != nil:
		return err
	case c.Kind == Forbid && r.schema.Requires(c.Name):
		return errors.New("requires " + c.Name)
	case schema == nil && c.MayBeAbsent():
		return nil
	case schema == nil:
		return errors.New("no " + c.Name)
	}
	a := r.argument(c.Name)
	if a == nil {
		a = &argument{name: c.Name, schema: schema}
		r.arguments = append(r.arguments, a)
	}
	if c.Kind == Forbid {
		a.forbiddenBy = c
		return nil
	}
	return a.add(c)
}

func (r *Restriction) argument(name string) *argument {
	for _, a := range r.arguments {
		if a.name == name {
			return a
		}
	}
	return nil
}

func (a *argument) add(c *Condition) (err error) {
	if a.property == nil {
		if a.property, err = readProperty(a.schema); err != nil {
			return err
		}
	}
	element := a.property.element()
	if slices.Equal(element.types, []string{"object"}) {
		return errors.New("objects in " + a.name)
	}
	if !c.Optional && a.requiredBy == nil {
		a.requiredBy = c
	}
	t := test{c, map[scalar]bool{}}
	var values []scalar
	for _, written := range c.Values {
		if value, fits := element.convert(written); fits && !t.values[value] {
			t.values[value], values = true, append(values, value)
		}
	}
	a.tests = append(a.tests, t)
	switch {
	case c.Kind == Allow:
		a.values = append([]scalar{}, values...)
	case a.prefixes == nil:
		a.prefixes = c.Prefixes
	default:
		a.prefixes = append([]string{}, commonPrefixes(a.prefixes, c.Prefixes)...)
	}
	a.values = slices.DeleteFunc(a.values, func(value scalar) bool { return a.failedBy(value) != nil })
	if !a.hasValue() {
		return errors.New("no value for " + a.name)
	}
	return nil
}

// hasValue reports whether any value would both fit the schema and pass.
func (a *argument) hasValue() bool {
	element := a.property.element()
	switch {
	case a.values != nil:
		return len(a.values) > 0
	case element.inEnum != nil:
		return slices.ContainsFunc(element.enum, func(value scalar) bool { return a.failedBy(value) == nil })
	}
	return len(a.prefixes) > 0 && (len(element.types) == 0 || element.hasType("string"))
}

// refusesDefault returns the condition that the schema's default would fail, if any.
func (a *argument) refusesDefault() *Condition {
	if a.property == nil {
		return nil
	}
	for _, value := range a.property.defaults {
		if c := a.refusesValue(value); c != nil {
			return c
		}
	}
	return nil
}

// Conditions lists those that narrow the tool.
func (r *Restriction) Conditions() (conditions []*Condition) {
	if r == nil {
		return nil
	}
	for _, a := range r.arguments {
		for _, t := range a.tests {
			conditions = append(conditions, t.Condition)
		}
		if a.forbiddenBy != nil {
			conditions = append(conditions, a.forbiddenBy)
		}
	}
	return conditions
}
