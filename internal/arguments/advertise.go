package arguments

import (
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Advertise returns the tool's definition with its schema narrowed. Every value that
// needs no change keeps its bytes and its place.
func (r *Restriction) Advertise(definition jsonrpc.Value) jsonrpc.Value {
	properties := jsonrpc.Value("{")
	var newlyRequired []jsonrpc.Value
	for _, property := range r.schema.properties {
		if a := r.argument(property.name); a != nil {
			if a.forbiddenBy != nil {
				continue
			}
			property.value = a.advertise()
			if a.requiredBy != nil && !r.schema.Requires(a.name) {
				newlyRequired = append(newlyRequired, property.key)
			}
		}
		if len(properties) > 1 {
			properties = append(properties, ',')
		}
		properties = append(append(append(properties, property.key...), ':'), property.value...)
	}
	schema := r.schema.object.Replace("properties", append(properties, '}'))
	if newlyRequired != nil {
		required := slices.Collect(schema.Get("required").Elements())
		schema = schema.Replace("required", array(append(required, newlyRequired...)))
	}
	return definition.Replace("inputSchema", schema)
}

func (a *argument) advertise() jsonrpc.Value {
	schema := a.schema
	if a.refusesDefault() != nil {
		schema = editChoice(schema.Replace("default", nil), a.property, func(this jsonrpc.Value) jsonrpc.Value {
			return this.Replace("default", nil)
		})
	}
	if a.values != nil {
		schema = withEnum(schema, a.property, a.enum())
	}
	if a.prefixes != nil {
		sentence := "Must be " + a.underWords() + "."
		if a.property.items != nil {
			sentence = "Each must be " + a.underWords() + "."
		}
		description, _ := schema.Get("description").Text()
		schema = schema.Replace("description", jsonrpc.Quote(addSentence(description, sentence)))
	}
	return schema
}

func addSentence(description, sentence string) string {
	switch {
	case description == "":
		return sentence
	case strings.ContainsAny(description[len(description)-1:], ".!?:\n "):
		return description + " " + sentence
	}
	return description + ". " + sentence
}

// withEnum puts enum on a property, or on its items.
func withEnum(schema jsonrpc.Value, p *property, enum jsonrpc.Value) jsonrpc.Value {
	if p.items == nil {
		return editChoice(schema.Replace("enum", enum), p, func(this jsonrpc.Value) jsonrpc.Value {
			if this.Get("enum") == nil {
				return this
			}
			return this.Replace("enum", enum) // or the model would still be offered the others
		})
	}
	onItems := func(array jsonrpc.Value) jsonrpc.Value {
		return array.Replace("items", withEnum(array.Get("items"), p.items, enum))
	}
	if p.choice == nil || schema.Get("items") != nil {
		return onItems(schema)
	}
	return editChoice(schema, p, onItems)
}

// editChoice edits the "this" of a property that is "this or null".
func editChoice(schema jsonrpc.Value, p *property, edit func(this jsonrpc.Value) jsonrpc.Value) jsonrpc.Value {
	if p.choice == nil {
		return schema
	}
	choices := schema.Get(p.choiceKey)
	this := besideNull(choices)
	edited := edit(this)
	if slices.Equal(edited, this) {
		return schema
	}
	all := slices.Collect(choices.Elements())
	all[slices.IndexFunc(all, func(choice jsonrpc.Value) bool { return slices.Equal(choice, this) })] = edited
	return schema.Replace(p.choiceKey, array(all))
}

func (a *argument) enum() jsonrpc.Value {
	var values []jsonrpc.Value
	for _, value := range a.values {
		values = append(values, value.json())
	}
	return array(values)
}

func array(elements []jsonrpc.Value) jsonrpc.Value {
	out := jsonrpc.Value("[")
	for i, element := range elements {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, element...)
	}
	return append(out, ']')
}
