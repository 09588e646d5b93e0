// This file guarantees that a variable in a rule is filled with a value that is not empty, or is an error.

package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// countConfigDirs counts the references to ${configDir}, which in the value of an
// argument rule is the config file's folder.
func countConfigDirs(template string) int {
	return strings.Count(template, "${configDir}") + strings.Count(template, "${configDir:")
}

// Rules returns the filter with the variables in its argument rules filled in. Their
// values are not secrets: the model is shown them.
func (c *Config) Rules() (match.Rules, error) { return c.fillRules(c.ruleVariable) }

func (c *Config) ruleVariable(ref reference) (string, error) {
	value, _ := c.launch.lookup(ref.name)
	switch value = cmp.Or(value, ref.fallback); {
	case value == "": // an empty part would make a prefix shorter, and so wider
		return "", text.Errorf("the variable %s is not set, or is empty", ref.name).WithHint(exportHint(ref.name))
	case !utf8.ValidString(value):
		return "", fmt.Errorf("the variable %s is not UTF-8", ref.name)
	}
	return value, nil
}

func (c *Config) fillRules(fill filler) (match.Rules, error) {
	return mapValues(c.Filter, func(template string, isDeny bool) ([]string, error) {
		return c.spell(template, isDeny, fill)
	})
}

// spell fills in a value once for each spelling of its ${configDir}. A server may know that
// folder by its real path, and the model by the link, which comes last.
func (c *Config) spell(template string, isDeny bool, fill filler) (spellings []string, err error) {
	before, folder, after, err := c.cutConfigDir(template)
	before, beforeErr := fill.substitute(before)
	after, afterErr := fill.substitute(after)
	if folder == "" {
		return []string{before}, cmp.Or(err, beforeErr)
	}
	if before == "" {
		after = filepath.FromSlash(after)
	}
	resolved, _ := filepath.EvalSymlinks(folder)
	for _, folder := range slices.Compact([]string{cmp.Or(resolved, folder), folder}) {
		if after != "" {
			folder = strings.TrimSuffix(folder, string(filepath.Separator)) // the root has one
		}
		if isDeny {
			folder = arguments.Literal(folder)
		}
		spellings = append(spellings, before+folder+after)
	}
	return spellings, cmp.Or(beforeErr, afterErr)
}

var configDir = text.Pattern(`(?s)^(.*)\$\{configDir\}((?:[/\\]\.\.)*)([/\\].*)?$`)

// cutConfigDir finds ${configDir} with the /.. steps after it, and resolves them to a
// folder. If there is none, before is the whole template.
func (c *Config) cutConfigDir(template string) (before, folder, after string, err error) {
	count := countConfigDirs(template)
	if count == 0 {
		return template, "", "", nil
	}
	parts := configDir().FindStringSubmatch(template)
	if parts == nil || c.dir == "" || count > 1 {
		return "", "", "", text.Errorf("%q cannot be filled", template).
			WithHint("${configDir} may stand once in a value of a config file, at its end or before a /")
	}
	return parts[1], filepath.Join(c.dir, strings.Repeat("../", len(parts[2])/len("/.."))), parts[3], nil
}

// mapValues returns a copy of rules with change applied to each string that an argument is
// compared with. A prefix or pattern takes all the spellings that it gives, and a value the last.
func mapValues(rules match.Rules, change func(value string, isDeny bool) ([]string, error)) (_ match.Rules, failure error) {
	speller := func(isDeny bool) func(name, value string) []string {
		return func(name, value string) []string {
			spellings, err := change(value, isDeny)
			failure = cmp.Or(failure, in("the rule on the argument "+name, err))
			return spellings
		}
	}
	spell := speller(false)
	spellJSON := func(name string, value json.RawMessage) []json.RawMessage {
		if said, ok := jsonrpc.Value(value).Text(); ok {
			spellings := spell(name, said)
			value = json.RawMessage(jsonrpc.Quote(spellings[len(spellings)-1]))
		}
		return []json.RawMessage{value}
	}
	if rules.Resources != nil {
		rules.Resources = mapLists(map[string][]string{"uri": rules.Resources}, spell)["uri"]
	}
	rules.Arguments = slices.Clone(rules.Arguments)
	for i := range rules.Arguments {
		r := &rules.Arguments[i]
		r.Allow, r.Range = mapLists(r.Allow, spellJSON), mapLists(r.Range, spellJSON)
		r.Under, r.Like, r.Deny = mapLists(r.Under, spell), mapLists(r.Like, spell), mapLists(r.Deny, speller(true))
	}
	return rules, failure
}

func mapLists[T any](lists map[string][]T, change func(name string, value T) []T) map[string][]T {
	changed := maps.Clone(lists)
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		changed[name] = []T{}
		for _, value := range lists[name] {
			changed[name] = append(changed[name], change(name, value)...)
		}
	}
	return changed
}

// reference is ${name} or ${name:-fallback}.
type reference struct {
	name, fallback string
	hasFallback    bool
}

// filler gives the value of a reference.
type filler func(reference) (string, error)

var variableName = text.Pattern(`^[A-Za-z_]\w*$`)

func isVariableName(name string) bool { return variableName().MatchString(name) }

// substitute replaces each reference with its value, and ${$} with a dollar sign.
func (fill filler) substitute(template string) (filled string, err error) {
	for {
		before, rest, isFound := strings.Cut(template, "${")
		if !isFound {
			return filled + template, nil
		}
		inner, after, isClosed := strings.Cut(rest, "}")
		name, fallback, hasFallback := strings.Cut(inner, ":-")
		value := "$"
		switch {
		case !isClosed:
			err = unfillable("…")
		case isVariableName(name):
			value, err = fill(reference{name, fallback, hasFallback})
		case inner != "$":
			err = unfillable(inner)
		}
		if err != nil {
			return "", err
		}
		filled, template = filled+before+value, after
	}
}

func unfillable(inner string) error {
	return text.Errorf("the placeholder ${%.58s} cannot be filled", inner).
		WithHint("write ${VAR} or ${VAR:-default}, and set that variable")
}
