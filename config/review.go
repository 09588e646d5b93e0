//go:build !minimal

package config

import (
	"cmp"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// This file has what list and check need to tell the truth about a policy.

// ArgumentsOf returns a test's arguments, with variables filled in as in a rule, or nil if it has
// none. A test must be able to send anything, so a ${ that is no variable stays.
func (c *Config) ArgumentsOf(t Test) (arguments jsonrpc.Value, failure error) {
	if t.Arguments == nil {
		return nil, nil
	}
	fill := func(part string) string {
		return anyVariable().ReplaceAllStringFunc(part, func(reference string) string {
			value, err := substitute(reference, c.ruleVariable)
			failure = cmp.Or(failure, err)
			return value
		})
	}
	arguments = text.RedactJSON(*t.Arguments, func(said string) string {
		before, folder, after, err := c.cutConfigDir(said)
		if failure = cmp.Or(failure, err); folder != "" && before == "" {
			after = filepath.FromSlash(after)
		}
		return fill(before) + folder + fill(after)
	})
	return arguments, failure
}

var anyVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(variable().String()[len("^"):]) })

// ClientLabels names the rules that stand for an entry's own lists of tools.
func (c *Config) ClientLabels(e *clientfile.Entry) []string {
	lists := &Config{Filter: match.Rules{IgnoreCase: cmp.Or(c.Beside, c).Filter.IgnoreCase}}
	new(flags).addClientRules(lists, e)
	labels, _ := lists.Labels() // a fault shows when c is compiled
	return labels
}
