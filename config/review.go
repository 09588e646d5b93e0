//go:build !minimal

package config

import (
	"cmp"
	"errors"
	"flag"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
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

// OfRelay reads the settings that a client's entry gives the relay, in the entry's own folder and
// with its variables. It needs no secret, so what cannot be filled fails only in AsLaunched.
func OfRelay(e *clientfile.Entry) (*Config, error) {
	if !e.RunsRelay() {
		return nil, errors.New("it does not run the relay")
	}
	l, args, _ := launchOf(e, new(secret.Set))
	c, err := l.parse(flag.NewFlagSet("proxy", flag.ContinueOnError), args)
	if errors.Is(err, flag.ErrHelp) {
		err = errors.New("it asks the relay for its help")
	}
	return c, err
}

// AsLaunched gives the server of an OfRelay config the folder and variables that it would inherit
// from the entry's relay. It adds what the entry takes from variables to secrets.
func AsLaunched(e *clientfile.Entry, endpoint transport.Endpoint, secrets *secret.Set) (transport.Endpoint, error) {
	l, _, err := launchOf(e, secrets)
	if child, ok := endpoint.(transport.Command); ok {
		child.Dir, child.Env = cmp.Or(under(l.dir, child.Dir), l.dir), append(l.environ(), child.Env...)
		return child, err
	}
	return endpoint, err
}

func (l launch) environ() (pairs []string) {
	for name, value := range l.env {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// launchOf fills an entry in, as its client would. What cannot be filled stays, or in env is empty.
func launchOf(e *clientfile.Entry, secrets *secret.Set) (l launch, args []string, failure error) {
	r := resolver{secrets: secrets}
	l.env = map[string]string{}
	for name, template := range e.Env {
		value, err := r.childVariable(name, template)
		l.env[name], failure = value, cmp.Or(failure, err)
	}
	args, _ = e.RelayArgs()
	words := append([]string{e.Cwd}, args...)
	for i := 0; e.Expand && i < len(words); i++ {
		value, err := r.expand(words[i])
		if failure = cmp.Or(failure, err); err == nil {
			words[i] = value
		}
	}
	l.dir = cmp.Or(under(e.Dir, words[0]), e.Dir)
	return l, words[1:], failure
}

// ClientLabels names the rules that stand for an entry's own lists of tools.
func (c *Config) ClientLabels(e *clientfile.Entry) []string {
	lists := &Config{Filter: match.Rules{IgnoreCase: c.Filter.IgnoreCase}}
	new(flags).addClientRules(lists, e)
	labels, _ := lists.Labels() // a fault shows when c is compiled
	return labels
}
