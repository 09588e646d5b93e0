package gate

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file judges a decoded call by the manual, one rule at a time. It shares no code with the gate.

// schema is as much of JSON Schema as the tests generate.
type schema struct {
	Type       string            `json:"type,omitempty"`
	Enum       []any             `json:"enum,omitempty"`
	Default    any               `json:"default,omitempty"`
	Items      *schema           `json:"items,omitempty"`
	AnyOf      []schema          `json:"anyOf,omitempty"` // a schema, and null
	Properties map[string]schema `json:"properties,omitempty"`
	Required   []string          `json:"required,omitempty"`
}

func (s schema) plain() schema {
	if s.AnyOf != nil {
		return s.AnyOf[0]
	}
	return s
}

func (s schema) element() schema {
	if items := s.plain().Items; items != nil {
		return *items
	}
	return s
}

func loosely(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "")) }

func (s schema) member(key string) (member schema, isNeeded bool) {
	for name, property := range s.plain().Properties {
		if loosely(name) == loosely(key) {
			return property, slices.Contains(s.plain().Required, name)
		}
	}
	return schema{}, false
}

func typeOf(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "string"
	case float64:
		return "integer"
	case bool:
		return "boolean"
	case []any:
		return "array"
	}
	return "object"
}

func (s schema) takes(value any) bool { return s.plain().Type == "" || s.plain().Type == typeOf(value) }

func (s schema) offers(value any) bool {
	return s.plain().Enum == nil || slices.Contains(s.plain().Enum, value)
}

func (s schema) declares(steps list) bool {
	if len(steps) == 0 {
		return true
	}
	s = s.element().plain()
	member, isDeclared := s.Properties[steps[0]]
	isFreeForm := len(s.Properties) == 0 && (s.Type == "" || s.Type == "object")
	return isFreeForm || isDeclared && member.declares(steps[1:])
}

func isAbsent(value any, s schema, isNeeded bool) bool {
	elements, isArray := value.([]any)
	return value == nil || !isNeeded && (isArray && len(elements) == 0 || value == "" && s.Default == "")
}

// demand is a condition. All but allow have fixed values, which fits knows.
type demand struct {
	kind, name string
	isOptional bool
	allowed    []any
}

func (d demand) isGlob() bool { return strings.Contains(d.name, "*") }

func (d demand) isRequired() bool {
	return !d.isOptional && !d.isGlob() && d.kind != "deny" && d.kind != "forbid"
}

func (d demand) globs(key string) bool {
	matches, _ := path.Match(loosely(d.name), loosely(key))
	return matches && d.isGlob()
}

var fitting = map[string]*regexp.Regexp{"under": regexp.MustCompile(`^d(/[a-z][a-z.]*)?$`), "like": regexp.MustCompile(`^d/[a-z.]+$`)}

func (d demand) fits(value any, s schema) bool {
	text, isText := value.(string)
	number, isNumber := value.(float64)
	switch d.kind {
	case "allow":
		return typeOf(value) != "object" && s.takes(value) && s.offers(value) && slices.Contains(d.allowed, value)
	case "range":
		return isNumber && s.takes(value) && 1 <= number && number <= 5
	case "deny":
		return !strings.Contains(text, "secret") && (!isNumber || s.plain().Type != "string")
	}
	return isText && fitting[d.kind].MatchString(text)
}

// spot is a value in a call.
type spot struct {
	value           any
	schema          schema
	isNeeded, isTop bool
	inDefault       bool
}

// members are those that a server would see, so defaults stand in for what is absent.
func (p spot) members(isRoot bool) (keys list, spots []spot) {
	object, _ := p.value.(map[string]any)
	isVoid := map[string]bool{}
	for key, value := range object {
		member, isNeeded := p.schema.member(key)
		keys, spots = append(keys, key), append(spots, spot{value, member, isNeeded, isRoot, p.inDefault})
		isVoid[loosely(key)] = isVoid[loosely(key)] || isAbsent(value, member, isNeeded)
	}
	for key, member := range p.schema.plain().Properties {
		if _, isGiven := object[key]; object != nil && !p.inDefault && member.Default != nil && (!isGiven || isVoid[loosely(key)]) {
			keys, spots = append(keys, key), append(spots, spot{member.Default, member, false, isRoot, true})
		}
	}
	return keys, spots
}

func (p spot) elements() (spots []spot) {
	elements, _ := p.value.([]any)
	for _, element := range elements {
		spots = append(spots, spot{element, p.schema.element(), true, false, p.inDefault})
	}
	return spots
}

func every(spots []spot, holds func(spot) bool) bool {
	return !slices.ContainsFunc(spots, func(p spot) bool { return !holds(p) })
}

// holdsAt judges a value that the name has reached.
func (d demand) holdsAt(p spot) bool {
	switch kind := typeOf(p.value); {
	case d.kind == "forbid":
		return p.inDefault
	case d.kind == "deny":
		keys, members := p.members(false)
		return d.fits(p.value, p.schema) && !slices.Contains(keys, "secret") && every(append(members, p.elements()...), d.holdsAt)
	case p.isTop && kind != "null" && p.schema.plain().Type != "" && p.schema.plain().Type != kind &&
		(kind == "array" || p.schema.plain().Type == "array" || p.schema.plain().Type == "object"):
		return false
	case isAbsent(p.value, p.schema, p.isNeeded) && !d.isRequired():
		return true
	case kind == "array":
		return p.elements() != nil && every(p.elements(), func(e spot) bool { return typeOf(e.value) != "array" && d.fits(e.value, e.schema) })
	}
	return d.fits(p.value, p.schema)
}

func (d demand) holdsAlong(p spot, steps list, isRoot bool) bool {
	switch kind := typeOf(p.value); {
	case len(steps) == 0:
		return d.holdsAt(p)
	case d.kind == "forbid" && p.inDefault:
		return true
	case isAbsent(p.value, p.schema, p.isNeeded):
		return !d.isRequired()
	case kind == "array":
		return (p.elements() != nil || !d.isRequired()) &&
			every(p.elements(), func(e spot) bool { return typeOf(e.value) == "object" && d.holdsAlong(e, steps, false) })
	case kind != "object":
		return false
	}
	keys, members := p.members(isRoot)
	for i, key := range keys {
		if loosely(key) == loosely(steps[0]) && !d.holdsAlong(members[i], steps[1:], false) {
			return false
		}
	}
	_, isGiven := p.value.(map[string]any)[steps[0]]
	return isGiven || !d.isRequired()
}

// holdsEverywhere is for a glob. It lets the defaults of the removed arguments be.
func (d demand) holdsEverywhere(p spot, removed list, isRoot bool) bool {
	keys, members := p.members(isRoot)
	for i, key := range keys {
		if !slices.Contains(removed, key) && (d.globs(key) && !d.holdsAt(members[i]) || !d.holdsEverywhere(members[i], nil, false)) {
			return false
		}
	}
	return every(p.elements(), func(e spot) bool { return d.holdsEverywhere(e, nil, false) })
}

// referencePasses is told which top-level arguments the listed tool lacks.
func referencePasses(demands []demand, server schema, removed list, call map[string]any) bool {
	root := spot{value: call, schema: server}
	for _, d := range demands {
		steps := strings.Split(d.name, ".")
		if d.isGlob() && !d.holdsEverywhere(root, removed, true) || !d.isGlob() && !d.holdsAlong(root, steps, true) {
			return false
		}
		// A glob requires its own word, unless that can have no value.
		word := demand{d.kind, strings.Trim(d.name, "*"), d.isOptional, d.allowed}
		_, isDeclared := server.Properties[word.name]
		needsWord := d.isGlob() && word.isRequired() && isDeclared && !slices.Contains(removed, word.name)
		if needsWord && !word.holdsAlong(root, list{word.name}, true) {
			return false
		}
		_, isStrict := server.Properties[steps[0]]
		isStrict = isStrict && server.declares(steps)
		for key := range server.Properties {
			isStrict = isStrict || d.globs(key)
		}
		for key, value := range call {
			member, _ := server.member(key)
			mayBeParsed := !slices.Contains(list{"string", "integer"}, member.plain().Type)
			if _, isDeclared := server.Properties[key]; isStrict && !isDeclared || slices.Contains(removed, key) ||
				value == `["d"]` && mayBeParsed && (d.isGlob() || loosely(key) == loosely(steps[0])) {
				return false
			}
		}
	}
	return true
}
