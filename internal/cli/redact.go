package cli

import (
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// redactDefinition applies redact to each string of a tool. The name is left
// alone: rules need it, and a header's value may be a plain word in it.
func redactDefinition(definition jsonrpc.Value, redact func(string) string) jsonrpc.Value {
	clean := jsonrpc.Value(text.RedactJSON(definition, redact))
	return clean.Replace("name", definition.Get("name"))
}

// findPin returns the form in which pins hold a definition, or nil and false.
// Every command compares by it.
func findPin(pins *match.Pins, masks secret.Masks, definition jsonrpc.Value) (jsonrpc.Value, bool) {
	name, _ := definition.Get("name").Text()
	if pins.Has(match.Tool{Name: name, Definition: definition}) {
		return definition, true
	}
	for _, mask := range []secret.Mask{masks.Keys, masks.Settings} {
		masked := redactDefinition(definition, mask)
		if pins.Has(match.Tool{Name: name, Definition: masked}) {
			return masked, true
		}
	}
	return nil, false
}

// withoutKeys returns a definition as the pins file holds it.
func (a *app) withoutKeys(definition jsonrpc.Value, masks secret.Masks) jsonrpc.Value {
	return redactDefinition(definition, func(said string) string {
		clean := a.secrets.RedactKeys(said)
		// Only the masked form can match later, but it may leave a token in.
		if masked := masks.Keys(said); secret.SameButForRuns(masked, clean) {
			return masked
		}
		return clean
	})
}
