// This file guarantees that a listed definition tells the model of each condition that reaches
// into it, and that all else in it keeps its bytes. No check of a call depends on it.

package arguments

import (
	"bytes"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// advertise returns the tool's definition with its schema narrowed. Every value that
// needs no change keeps its bytes and its place.
func (r *Restriction) advertise(definition jsonrpc.Value) jsonrpc.Value {
	byTop := map[string][]Argument{}
	for _, a := range r.reached {
		byTop[a.top] = append(byTop[a.top], a)
	}
	listed := r.schema.object.Get("required")
	required, isListed := slices.Collect(listed.Elements()), among(listed).enum
	properties, targets, isChanged := jsonrpc.Value("{"), r.schema.targets(), false
	for key, schema := range r.schema.properties.Members() {
		name, _ := key.Text()
		f, narrowed := r.schema.root.byName[name], schema
		if isListed[scalar{tString, name}] == 0 && r.requires(f) {
			required, isChanged = append(required, key), true
		}
		// An edit beside a $ref is refused by some models' APIs, and one in its target
		// would narrow other arguments too. What is left in byTop goes on the tool.
		if schema.Get("$ref") == nil && !targets[name] && !targets[""] {
			narrowed = r.narrow(f, schema, byTop[name])
			delete(byTop, name)
		}
		isChanged = isChanged || !bytes.Equal(narrowed, schema)
		if narrowed != nil {
			properties = append(append(append(text.Separate(properties), key...), ':'), narrowed...)
		}
	}
	if isChanged {
		schema := r.schema.object.Replace("properties", append(properties, '}'))
		if required != nil {
			schema = schema.Replace("required", array(required))
		}
		definition = definition.Replace("inputSchema", schema)
	}
	var sentences []string
	for _, a := range r.reached {
		if byTop[a.top] != nil {
			sentences = append(sentences, a.sentences(`"`+a.Name+`" must `, false)...)
		}
	}
	return describe(definition, sentences)
}

// targets names the top-level properties that a $ref points to or into. The name "" is all.
func (s *flatSchema) targets() map[string]bool {
	targets := map[string]bool{}
	for token, rest := s.object.Token(); token != nil; token, rest = rest.Token() {
		if said, _ := token.Text(); said == "$ref" {
			ref, _ := rest.Token()
			steps := append(pointer(ref), "", "")
			holdsProperties := steps[1] == "" || steps[1] == "properties"
			if steps[0] == "#" && holdsProperties {
				targets[unescape(steps[2])] = true
			}
		}
	}
	return targets
}

// narrow edits one top-level property, for the arguments that it is or holds. It returns
// nil for one that must be left out.
func (r *Restriction) narrow(f *field, schema jsonrpc.Value, reached []Argument) jsonrpc.Value {
	if r.forbiddenBy(f.name) != nil {
		return nil
	}
	dropsDefault := r.checkDefaults(f, r.schema.root, r.paths, nil) != nil
	var sentences []string
	for _, a := range reached {
		if a.Name != f.name {
			sentences = append(sentences, a.sentences(`"`+a.Name+`" must `, false)...)
			continue
		}
		values, _ := a.values()
		isAllowed := slices.ContainsFunc(a.arrived, func(c cursor) bool { return c.Kind == Allow })
		edited, hasEnum := withEnum(schema, enumOf(values), isAllowed)
		hasEnum = hasEnum && values != nil
		if hasEnum {
			schema = edited
		}
		// Null and "" pass as absent, but the enum rules them out.
		isRuledOut := func(v jsonrpc.Value) bool {
			preset, _ := readScalar(v)
			return !slices.Contains(values, preset)
		}
		if hasEnum && f.items == nil && slices.ContainsFunc(f.defaults, isRuledOut) {
			dropsDefault = true
		}
		lead := "Must "
		if f.items != nil && !f.takes(tScalar) {
			lead = "Each must "
		}
		sentences = append(sentences, a.sentences(lead, hasEnum)...)
	}
	if dropsDefault {
		if this, replaceThis := thisOrNull(schema); this.Get("default") != nil {
			schema = replaceThis(this.Replace("default", nil))
		}
		schema = schema.Replace("default", nil)
	}
	return describe(schema, sentences)
}

// sentences has one for each condition on a, unless an enum says it already.
func (a Argument) sentences(lead string, hasEnum bool) (all []string) {
	values, unfit := a.values()
	for _, c := range a.arrived {
		switch {
		case unfit != nil:
			return []string{lead + "be left out."}
		case c.Kind == Allow && hasEnum, c.Kind == Deny && !a.TakesText():
		case a.Name != a.top && c.isRequired:
			all = append(all, `"`+a.Name+`" is required, and must `+c.words(values)+".")
		default:
			all = append(all, lead+c.words(values)+".")
		}
	}
	return all
}

// describe adds sentences to a description, each once.
func describe(described jsonrpc.Value, sentences []string) jsonrpc.Value {
	description, _ := described.Get("description").Text()
	sentences = slices.DeleteFunc(distinct(sentences), func(s string) bool { return strings.Contains(description, s) })
	limits := strings.Join(sentences, " ")
	switch {
	case limits == "":
		return described
	case description == "":
		description = limits
	case len(description)+len(limits) > shownBytes:
		description = limits + " " + description
	case strings.ContainsAny(description[len(description)-1:], ".!?:\n "):
		description += " " + limits
	default:
		description += ". " + limits
	}
	return described.Replace("description", jsonrpc.Quote(description))
}

// shownBytes is a little less than Claude Code shows the model of a description.
const shownBytes = 2000

// distinct drops repeats in place, and keeps the order.
func distinct[T comparable](list []T) []T {
	seen := map[T]int{}
	return slices.DeleteFunc(list, func(item T) bool { seen[item]++; return seen[item] > 1 })
}

// withEnum puts enum on a property or on its items, and reports whether there is a place
// for it. Some models' APIs refuse any enum but one of strings, so a new one goes only on a
// plain string, and only if mayAdd. One of strings that is already there is always cut down.
func withEnum(schema, enum jsonrpc.Value, mayAdd bool) (edited jsonrpc.Value, ok bool) {
	this, replaceThis := thisOrNull(schema)
	named := ownTypes(schema.Get("type")) & ownTypes(this.Get("type"))
	switch {
	case schema.Get("$ref") != nil || this.Get("$ref") != nil || !isAllStrings(enum):
		return nil, false
	case named == tArray && schema.Get("items") != nil:
		edited, ok = withEnum(schema.Get("items"), enum, mayAdd)
		return schema.Replace("items", edited), ok
	case named == tArray && this != nil:
		edited, ok = withEnum(this, enum, mayAdd)
		return replaceThis(edited), ok
	case isAllStrings(this.Get("enum")):
		return replaceThis(this.Replace("enum", enum)).Replace("enum", enum), true
	}
	takesNewEnum := mayAdd && named == tString
	return schema.Replace("enum", enum), takesNewEnum || isAllStrings(schema.Get("enum"))
}

// isAllStrings reports whether enum is a list of strings, but for null.
func isAllStrings(enum jsonrpc.Value) bool {
	return enum.IsArray() && !slices.ContainsFunc(slices.Collect(enum.Elements()), func(v jsonrpc.Value) bool {
		return v[0] != '"' && !v.IsNull()
	})
}

// thisOrNull returns the one choice of a union that is not null, and a way to replace it.
func thisOrNull(schema jsonrpc.Value) (this jsonrpc.Value, replace func(jsonrpc.Value) jsonrpc.Value) {
	isThis := func(choice jsonrpc.Value) bool { return ownTypes(choice.Get("type")) != 0 }
	for _, key := range []string{"anyOf", "oneOf"} {
		choices := slices.Collect(schema.Get(key).Elements())
		if i := slices.IndexFunc(choices, isThis); i >= 0 && !slices.ContainsFunc(choices[i+1:], isThis) {
			return choices[i], func(edited jsonrpc.Value) jsonrpc.Value {
				return schema.Replace(key, array(slices.Replace(choices, i, i+1, edited)))
			}
		}
	}
	return nil, nil
}

func enumOf(values []scalar) jsonrpc.Value {
	var elements []jsonrpc.Value
	for _, value := range values {
		elements = append(elements, value.json())
	}
	return array(elements)
}
