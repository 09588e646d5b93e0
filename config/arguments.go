package config

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// argumentFlags maps each flag that makes an argument rule to its form.
var argumentFlags = []struct{ name, form string }{
	{"allow-arg", "[GLOB:]NAME=A,B"}, {"arg-under", "[GLOB:]NAME=PREFIX"}, {"arg-like", "[GLOB:]NAME=A,B"},
	{"deny-arg", "[GLOB:]NAME=A,B"}, {"arg-range", "[GLOB:]NAME=MIN..MAX"}, {"forbid-arg", "[GLOB:]NAME"},
}

// argumentFlag is the flags of one kind that have the same globs and name.
type argumentFlag struct {
	kind     string
	tools    []string
	name     string
	optional bool
	values   []string
	written  string // the one flag that it comes from, or "" if there are several
}

// argumentRules makes the rules of the command line.
func (f *flags) argumentRules() (rules []match.ArgumentRule) {
	var merged []argumentFlag
	places := map[[3]string]int{} // in merged
	for _, kind := range argumentFlags {
		for _, written := range f.values[kind.name] {
			each, ok := parseArgumentFlag(kind.name, written)
			if !ok {
				f.fail(text.Errorf("--%s takes %s, not %q", kind.name, kind.form, written).
					WithHint("look for an unset shell variable or a stray comma"))
			}
			if countConfigDirs(written) > 0 {
				f.fail(text.Errorf("--%s cannot hold ${configDir}", kind.name).
					WithHint("it is the folder of the file that it stands in; give a full path"))
			}
			for _, given := range each {
				key := [3]string{given.kind, given.name, strings.Join(given.tools, "\x00")}
				if i, isKnown := places[key]; isKnown {
					merged[i].values, merged[i].written = append(merged[i].values, given.values...), ""
					merged[i].optional = merged[i].optional && given.optional // in doubt, the narrower
				} else {
					given.values = slices.Clip(given.values) // the names of one flag share them
					places[key], merged = len(merged), append(merged, given)
				}
			}
		}
	}
	// The names of one flag stay in one rule, unless another flag has added to their values.
	for len(merged) > 0 {
		count := 1
		for count < len(merged) && merged[0].written != "" && merged[count].written == merged[0].written {
			count++
		}
		rules, merged = append(rules, ruleOf(merged[:count])), merged[count:]
	}
	return rules
}

// parseArgumentFlag returns what a flag says of each of its names.
func parseArgumentFlag(kind, written string) (each []argumentFlag, ok bool) {
	target, value, hasValue := strings.Cut(written, "=")
	given := argumentFlag{kind: kind, tools: []string{"*"}, values: splitAtCommas(value), written: kind + written}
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
	ok = !slices.Contains(given.values, "") && utf8.ValidString(value)
	if kind == "forbid-arg" {
		ok = !hasValue
	}
	for _, name := range splitAtCommas(target) {
		given.name, given.optional = strings.CutSuffix(name, "?")
		each, ok = append(each, given), ok && given.name != "" && (kind != "forbid-arg" || !given.optional)
	}
	return each, ok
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

// ruleOf takes names that have the same kind, globs and values.
func ruleOf(each []argumentFlag) match.ArgumentRule {
	first := each[0]
	rule := match.ArgumentRule{Tools: first.tools}
	var names []string
	for _, given := range each {
		if names = append(names, given.name); given.optional {
			rule.Optional = append(rule.Optional, given.name)
		}
	}
	var values []json.RawMessage
	for _, value := range first.values {
		if first.kind != "arg-range" || !json.Valid([]byte(value)) {
			value = string(jsonrpc.Quote(value))
		}
		values = append(values, json.RawMessage(value))
	}
	switch list := strings.Join(names, ","); first.kind {
	case "allow-arg":
		rule.Allow = map[string][]json.RawMessage{list: values}
	case "arg-range":
		rule.Range = map[string][]json.RawMessage{list: values}
	case "arg-under":
		rule.Under = map[string][]string{list: first.values}
	case "arg-like":
		rule.Like = map[string][]string{list: first.values}
	case "deny-arg":
		rule.Deny = map[string][]string{list: first.values}
	default:
		rule.Forbid = []string{list}
	}
	return rule
}
