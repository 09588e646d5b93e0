//go:build !minimal

package config

import (
	"cmp"
	"errors"
	"flag"
	"regexp"
	"slices"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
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
		failure = cmp.Or(failure, err)
		return fill(before) + folder + fill(after)
	})
	return arguments, failure
}

var anyVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(variable().String()[len("^"):]) })

// OfRelay reads the settings that a client's entry gives the relay, in the entry's own folder and
// with its variables. It reads no secret, so what cannot be filled fails only in Endpoint.
func OfRelay(e *clientfile.Entry) (*Config, error) {
	args, runsRelay := e.RelayArgs()
	if !runsRelay {
		return nil, errors.New("it does not run the relay")
	}
	l := launch{env: map[string]string{}}
	fill := func(template, orElse string) string {
		value, err := resolver{secrets: new(secret.Set)}.expand(template)
		if l.err = cmp.Or(l.err, err); err != nil {
			return orElse
		}
		return value
	}
	for name, template := range e.Env {
		l.env[name] = fill(template, "")
	}
	args, cwd := slices.Clone(args), e.Cwd
	if e.Expand {
		for i, arg := range args {
			args[i] = fill(arg, arg)
		}
		cwd = fill(cwd, cwd)
	}
	l.dir = cmp.Or(under(e.Dir, cwd), e.Dir)
	c, err := l.parse(flag.NewFlagSet("proxy", flag.ContinueOnError), args)
	if errors.Is(err, flag.ErrHelp) {
		err = errors.New("it asks the relay for its help")
	}
	return c, err
}
