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

func (c *Config) ruleVariable(name string, fallback *string) (string, error) {
	value, _ := c.launch.lookup(name)
	if value == "" && fallback != nil {
		value = *fallback
	}
	if value == "" {
		// An empty part would make a prefix shorter, and so wider.
		return "", text.Errorf("the variable %s is not set, or is empty", name).WithHint(exportHint(name))
	}
	if !utf8.ValidString(value) {
		return "", fmt.Errorf("the variable %s is not UTF-8", name)
	}
	return value, nil
}

func (c *Config) fillRules(fill func(name string, fallback *string) (string, error)) (match.Rules, error) {
	return mapValues(c.Filter, func(template string, isDeny bool) (spellings []string, err error) {
		before, folder, after, err := c.cutConfigDir(template)
		before, beforeErr := substitute(before, fill)
		after, afterErr := substitute(after, fill)
		if folder != "" && before == "" {
			after = filepath.FromSlash(after)
		}
		// A server may know the folder by its real path, and the model by the link.
		resolved, _ := filepath.EvalSymlinks(folder)
		if folder == "" || resolved == "" {
			resolved = folder
		}
		for _, folder := range slices.Compact([]string{resolved, folder}) {
			if after != "" {
				folder = strings.TrimSuffix(folder, string(filepath.Separator)) // the root has one
			}
			if isDeny {
				folder = arguments.Literal(folder)
			}
			spellings = append(spellings, before+folder+after)
		}
		return spellings, cmp.Or(err, beforeErr, afterErr)
	})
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
func mapValues(rules match.Rules, change func(value string, isDeny bool) ([]string, error)) (match.Rules, error) {
	var failure error
	speller := func(isDeny bool) func(name, value string) []string {
		return func(name, value string) []string {
			spellings, err := change(value, isDeny)
			if err != nil && failure == nil {
				failure = fmt.Errorf("the rule on the argument %s: %w", name, err)
			}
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

var variable = text.Pattern(`^\$\{([A-Za-z_][A-Za-z0-9_]*)(:-([^}]*))?\}`)

// substitute replaces each ${VAR} and ${VAR:-default} with what fill returns, and ${$} with a dollar sign.
func substitute(template string, fill func(name string, fallback *string) (string, error)) (string, error) {
	var b strings.Builder
	for {
		start := strings.Index(template, "${")
		if start < 0 {
			return b.String() + template, nil
		}
		if rest, isDollar := strings.CutPrefix(template[start:], "${$}"); isDollar {
			b.WriteString(template[:start] + "$")
			template = rest
			continue
		}
		parts := variable().FindStringSubmatch(template[start:])
		if parts == nil {
			name, _, closed := strings.Cut(template[start:], "}")
			if !closed {
				name = "${…"
			}
			return "", text.Errorf("the placeholder %.60s} cannot be filled", name).
				WithHint("write ${VAR} or ${VAR:-default}, and set that variable")
		}
		var fallback *string
		if parts[2] != "" {
			fallback = &parts[3]
		}
		value, err := fill(parts[1], fallback)
		if err != nil {
			return "", err
		}
		b.WriteString(template[:start] + value)
		template = template[start+len(parts[0]):]
	}
}
