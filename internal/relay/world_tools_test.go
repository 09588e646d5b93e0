//go:build !minimal

package relay

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

const hiddenMark = "HIDDEN"

var verbs, nouns = []string{"get", "put", "delete"}, []string{"repo", "user", "key", "file"}

func randomName(rng *rand.Rand) string { return verbs[rng.IntN(3)] + "_" + nouns[rng.IntN(4)] }

// randomPolicy knows what it keeps without asking the code under test.
type randomPolicy struct {
	match.Policy
	includes, excludes []func(name string) bool
}

func newRandomPolicy(rng *rand.Rand) randomPolicy {
	var p randomPolicy
	rules := &p.Rules
	for range rng.IntN(4) {
		p.includes = append(p.includes, addRule(rng, &rules.Include, &rules.IncludeGlob, &rules.IncludeRegex))
	}
	for range 1 + rng.IntN(2) {
		p.excludes = append(p.excludes, addRule(rng, &rules.Exclude, &rules.ExcludeGlob, &rules.ExcludeRegex))
	}
	rules.ReadOnly = rng.IntN(4) == 0
	p.AllowEmpty = rng.IntN(2) == 0
	return p
}

func addRule(rng *rand.Rand, exact, glob, regex *[]string) (matches func(name string) bool) {
	name := randomName(rng)
	verb, noun, _ := strings.Cut(name, "_")
	switch rng.IntN(3) {
	case 0:
		*exact = append(*exact, name)
		return func(other string) bool { return other == name }
	case 1:
		*glob = append(*glob, verb+"_*")
		return func(other string) bool { return strings.HasPrefix(other, verb) }
	default:
		*regex = append(*regex, noun+"$")
		return func(other string) bool { return strings.HasSuffix(other, noun) }
	}
}

func (p randomPolicy) keeps(name string, readOnly bool) bool {
	matches := func(rule func(string) bool) bool { return rule(name) }
	included := p.includes == nil || slices.ContainsFunc(p.includes, matches)
	return included && !slices.ContainsFunc(p.excludes, matches) && (readOnly || !p.Rules.ReadOnly)
}

// edition is a server's tools from one change to the next.
type edition struct {
	definitions     []string
	keptDefinitions []string
	keptNames       []string
	listed          bool // the server has sent a page of it
}

func newEdition(rng *rand.Rand, policy randomPolicy) *edition {
	const format = `{ "description":"%s", "name":%q,"annotations":{"readOnlyHint":%t}}`
	e := new(edition)
	for _, n := range rng.Perm(12)[:6+rng.IntN(7)] {
		name := verbs[n%3] + "_" + nouns[n/3]
		readOnly := rng.IntN(3) > 0
		definition := fmt.Sprintf(format, hiddenMark, name, readOnly)
		if policy.keeps(name, readOnly) {
			definition = fmt.Sprintf(format, `\u00e9`, name, readOnly)
			e.keptDefinitions = append(e.keptDefinitions, definition)
			e.keptNames = append(e.keptNames, name)
		}
		e.definitions = append(e.definitions, definition)
	}
	return e
}

func (e *edition) keeps(name string) bool { return slices.Contains(e.keptNames, name) }

// editionIn reads the number that lists and list_changed carry, so that a client
// knows which tools it has been told of.
func editionIn(object json.RawMessage) int {
	var numbered struct{ Edition int }
	_ = json.Unmarshal(object, &numbered) // the caller compares the bytes
	return numbered.Edition
}
