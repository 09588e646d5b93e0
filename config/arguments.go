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
	{"allow-arg", "[GLOB:]NAME=A,B"}, {"arg-under", "[GLOB:]NAME=PREFIX"}, {"forbid-arg", "[GLOB:]NAME"},
}

// argumentFlag is the flags of one kind that have the same globs and name.
type argumentFlag struct {
	kind     string
	tools    []string
	name     string
	optional bool
	values   []string
}

// argumentRules makes a rule for each kind, glob and name on the command line.
func (f *flags) argumentRules() (rules []match.ArgumentRule) {
	var merged []argumentFlag
	for _, kind := range argumentFlags {
		for _, written := range f.all(kind.name) {
			given, ok := parseArgumentFlag(kind.name, written)
			if !ok {
				f.fail(text.Errorf("--%s takes %s, not %q", kind.name, kind.form, written).
					WithHint("look for an unset shell variable or a stray comma"))
			}
			if countConfigDirs(written) > 0 {
				f.fail(text.Errorf("--%s cannot hold ${configDir}", kind.name).
					WithHint("it is the folder of the file that it stands in; give a full path"))
			}
			i := slices.IndexFunc(merged, func(other argumentFlag) bool {
				return other.kind == given.kind && other.name == given.name && slices.Equal(other.tools, given.tools)
			})
			if i < 0 {
				merged = append(merged, given)
				continue
			}
			merged[i].values = append(merged[i].values, given.values...)
			merged[i].optional = merged[i].optional && given.optional // in doubt, the narrower
		}
	}
	for _, given := range merged {
		rules = append(rules, given.rule())
	}
	return rules
}

func parseArgumentFlag(kind, written string) (given argumentFlag, ok bool) {
	target, value, hasValue := strings.Cut(written, "=")
	given = argumentFlag{kind: kind, tools: []string{"*"}, values: []string{value}}
	if colon := strings.LastIndexByte(target, ':'); colon >= 0 {
		given.tools, target = splitAtCommas(target[:colon]), target[colon+1:]
	}
	given.name, given.optional = strings.CutSuffix(strings.TrimSpace(target), "?")
	if kind == "forbid-arg" {
		return given, given.name != "" && !hasValue && !given.optional
	}
	if kind == "allow-arg" {
		given.values = splitAtCommas(value)
	}
	return given, given.name != "" && !slices.Contains(given.values, "") && utf8.ValidString(value)
}

// splitAtCommas leaves whole a ${VAR:-default} that has one.
func splitAtCommas(list string) (words []string) {
	for _, word := range regexp.MustCompile(`(\$\{[^}]*\}|[^,])*,`).FindAllString(list+",", -1) {
		words = append(words, strings.TrimSpace(strings.TrimSuffix(word, ",")))
	}
	return words
}

func (given argumentFlag) rule() match.ArgumentRule {
	rule := match.ArgumentRule{Tools: given.tools}
	if given.optional {
		rule.Optional = []string{given.name}
	}
	switch given.kind {
	case "allow-arg":
		rule.Allow = map[string][]json.RawMessage{}
		for _, value := range given.values {
			rule.Allow[given.name] = append(rule.Allow[given.name], json.RawMessage(jsonrpc.Quote(value)))
		}
	case "arg-under":
		rule.Under = map[string][]string{given.name: given.values}
	default:
		rule.Forbid = []string{given.name}
	}
	return rule
}
