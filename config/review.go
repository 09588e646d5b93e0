//go:build !minimal

package config

import (
	"cmp"

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// This file has what list and check need to tell the truth about a policy.

// ArgumentsOf returns a test's arguments, with variables filled in as in a rule, or nil if it has
// none. A test must be able to send anything, so a ${ that is no variable stays.
func (c *Config) ArgumentsOf(t Test) (jsonrpc.Value, error) {
	return t.mapValues(func(said string) (string, error) {
		said = anyPlaceholder().ReplaceAllStringFunc(said, func(found string) string {
			if found == "${" {
				return "${$}{"
			}
			return found
		})
		spellings, err := c.spell(said, false, c.ruleVariable)
		return spellings[len(spellings)-1], err
	})
}

// mapValues returns a test's arguments with change applied to each string, or nil if it has none.
func (t Test) mapValues(change func(string) (string, error)) (arguments []byte, failure error) {
	if t.Arguments == nil {
		return nil, nil
	}
	arguments = text.RedactJSON(*t.Arguments, func(said string) string {
		value, err := change(said)
		failure = cmp.Or(failure, err)
		return value
	})
	return arguments, failure
}

// anyPlaceholder finds each ${, and the rest of it if it is a variable.
var anyPlaceholder = text.Pattern(`\$\{(?:([A-Za-z_]\w*)(?::-[^}]*)?\})?`)

// ClientLabels names the rules that stand for an entry's own lists of tools.
func (c *Config) ClientLabels(e *clientfile.Entry) []string {
	var lists Config
	lists.Filter.IgnoreCase = cmp.Or(c.Beside, c).Filter.IgnoreCase
	_ = lists.addClientRules(e)
	labels, _ := lists.Labels() // a fault shows when c is compiled
	return labels
}
