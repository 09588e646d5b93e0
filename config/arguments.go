// This file guarantees that each argument flag becomes the rule that it says, or is an error.

package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// argumentForms has the form of each argument flag that takes no list of values.
var argumentForms = map[string]string{"arg-under": "NAME=PREFIX", "arg-range": "NAME=MIN..MAX", "forbid-arg": "NAME"}

// argumentFlag is what the flags of one kind say of one name under the same globs.
type argumentFlag struct {
	tools    []string
	name     string
	optional bool
	values   []string
	written  string // the one flag that it comes from, or "" if there are several
}

// argumentRules makes the rules that the flags of one kind stand for.
func (f *flags) argumentRules(kind string) (rules []match.ArgumentRule) {
	var merged []*argumentFlag
	byTarget := map[string]*argumentFlag{}
	for _, written := range f.values[kind] {
		for _, given := range f.parseArgumentFlag(kind, written) {
			target := fmt.Sprintf("%q%q", given.tools, given.name)
			if earlier := byTarget[target]; earlier != nil {
				earlier.values, earlier.written = slices.Concat(earlier.values, given.values), ""
				earlier.optional = earlier.optional && given.optional // in doubt, the narrower
			} else {
				byTarget[target], merged = &given, append(merged, &given)
			}
		}
	}
	// The names of one flag stay in one rule, unless another flag has added to their values.
	var names, optional []string
	for i, given := range merged {
		names = append(names, given.name)
		if given.optional {
			optional = append(optional, given.name)
		}
		if i+1 == len(merged) || given.written == "" || merged[i+1].written != given.written {
			rule := ruleOf(kind, strings.Join(names, ","), given.values)
			rule.Tools, rule.Optional = given.tools, optional
			rules, names, optional = append(rules, rule), nil, nil
		}
	}
	return rules
}

// parseArgumentFlag returns what a flag says of each of its names.
func (f *flags) parseArgumentFlag(kind, written string) (each []argumentFlag) {
	target, value, hasValue := strings.Cut(written, "=")
	given := argumentFlag{tools: []string{"*"}, values: splitAtCommas(value), written: written}
	if colon := strings.LastIndexByte(target, ':'); colon >= 0 {
		given.tools, target = splitAtCommas(target[:colon]), target[colon+1:]
	}
	switch kind {
	case "arg-under":
		given.values = []string{value}
	case "deny-arg":
		// Nested braces run to the last one: a pattern is split again at the commas that it holds.
		const braces = `\{[^{}]*\}|\{.*\}`
		// Brackets may hold a class, as in [a,b].txt, or a list, as in [main,master].
		given.values = splitOutside(braces, value)
		isGiven := text.Set(given.values)
		for _, withClass := range splitOutside(braces+`|\[[^]]*\]`, value) {
			if !isGiven[withClass] {
				given.values = append(given.values, withClass)
			}
		}
	case "arg-range":
		least, greatest, _ := strings.Cut(value, "..")
		given.values = []string{strings.TrimSpace(least), strings.TrimSpace(greatest)}
	}
	isSound := !slices.Contains(given.values, "") && utf8.ValidString(written)
	for _, name := range splitAtCommas(target) {
		given.name, given.optional = strings.CutSuffix(name, "?")
		each = append(each, given)
		if kind == "forbid-arg" {
			isSound = !hasValue && !given.optional
		}
		if !isSound || given.name == "" {
			f.fail(text.Errorf("--%s takes [GLOB:]%s, not %q", kind, cmp.Or(argumentForms[kind], "NAME=A,B"), written).
				WithHint("look for an unset shell variable or a stray comma"))
		}
	}
	if countConfigDirs(written) > 0 {
		f.fail(text.Errorf("--%s cannot hold ${configDir}", kind).
			WithHint("it is the folder of the file that it stands in; give a full path"))
	}
	return each
}

// splitAtCommas leaves whole a ${VAR:-default} that has one.
func splitAtCommas(list string) []string { return splitOutside(`\$\{[^}]*\}`, list) }

// splitOutside splits a list at the commas that lie in no match of the regex group.
func splitOutside(group, list string) (words []string) {
	for _, word := range regexp.MustCompile(`(`+group+`|[^,])*,`).FindAllString(list+",", -1) {
		words = append(words, strings.TrimSpace(strings.TrimSuffix(word, ",")))
	}
	return words
}

// ruleOf returns a rule with one condition.
func ruleOf(kind, names string, words []string) (rule match.ArgumentRule) {
	texts, values := map[string][]string{names: words}, map[string][]json.RawMessage{}
	for _, word := range words {
		value := []byte(word)
		if kind != "arg-range" || !json.Valid(value) {
			value = jsonrpc.Quote(word)
		}
		values[names] = append(values[names], value)
	}
	switch kind {
	case "allow-arg":
		rule.Allow = values
	case "arg-range":
		rule.Range = values
	case "arg-under":
		rule.Under = texts
	case "arg-like":
		rule.Like = texts
	case "deny-arg":
		rule.Deny = texts
	default:
		rule.Forbid = []string{names}
	}
	return rule
}
