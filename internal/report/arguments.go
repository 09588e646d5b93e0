//go:build !minimal

package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/arguments"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// This file shows a reviewer what the rules limit in each tool, and what they leave free.

// argumentsOf lists a tool's arguments by name. One that only holds others is left out,
// unless it is limited as a whole, and then those are.
func argumentsOf(v match.Verdict) (listed []arguments.Argument) {
	all := arguments.ReadSchema(v.Definition).Arguments(v.Restriction.Conditions()...)
	isLimited, isHolder := map[string]bool{}, map[string]bool{}
	for _, a := range all {
		isLimited[a.Name], isHolder[a.Holder] = isLimited[a.Name] || isLimited[a.Holder] || a.Conditions != nil, true
	}
	for _, a := range all {
		if !isLimited[a.Holder] && (isLimited[a.Name] || !isHolder[a.Name]) {
			listed = append(listed, a)
		}
	}
	slices.SortStableFunc(listed, func(a, b arguments.Argument) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(listed, func(a, b arguments.Argument) bool { return a.Name == b.Name })
}

// brief says what a condition asks, with its values.
func brief(c *arguments.Condition) string {
	values := slices.Concat(c.Prefixes, c.Patterns)
	for _, value := range c.Values {
		said, isString := value.Text()
		if !isString || said == "" || strings.ContainsAny(said, ` ,;"`) {
			said = string(value)
		}
		values = append(values, said)
	}
	verb, separator := cmp.Or(verbs[c.Kind], string(c.Kind)), ", "
	if c.Kind == arguments.Range {
		separator = ".."
	}
	words := strings.TrimSpace(verb + " " + strings.Join(values, separator))
	if c.Resolve != nil {
		words += " (on disk)"
	}
	if c.Optional {
		words += " (optional)"
	}
	return words
}

var verbs = map[arguments.Kind]string{
	arguments.Allow: "=", arguments.Deny: "without", arguments.Range: "in", arguments.Forbid: "forbidden",
}

func printArguments(s *sheet.Sheet, tools []row, safe func(string) string) {
	if len(tools) > 0 {
		s.Line(sheet.Plain, "")
	}
	for _, v := range tools {
		var limits, free []string
		for _, a := range argumentsOf(v.Verdict) {
			for _, c := range a.Conditions {
				limits = append(limits, safe(a.Name)+" "+text.Escape(brief(c)))
			}
			if a.Conditions == nil {
				free = append(free, safe(a.Name))
			}
		}
		s.Flow(text.Escape(v.Name)+gap, gap+gap, "; ", limits)
		if free != nil {
			s.Flow(gap+"free: ", gap+gap, " ", free)
		}
	}
}

// nearLimits names the free arguments that may do what a limited one may not, such as
// remoteBranch beside branch.
func nearLimits(s *sheet.Sheet, kept []match.Verdict, rules []*arguments.Condition) {
	limited, free := map[string]bool{}, map[string][]string{}
	note := func(name string) {
		for _, word := range wordsOf(name) {
			limited[word] = true
		}
	}
	for _, c := range rules { // the tools that it narrows may all be hidden
		note(c.Name)
	}
	for i := 0; i < len(kept) && rules != nil; i++ {
		for _, a := range argumentsOf(kept[i]) {
			if a.Conditions != nil {
				note(a.Name)
			} else {
				free[a.Name] = append(free[a.Name], text.Escape(kept[i].Name))
			}
		}
	}
	maps.DeleteFunc(free, func(name string, _ []string) bool {
		return !slices.ContainsFunc(wordsOf(name), func(word string) bool { return limited[word] })
	})
	if len(free) == 0 {
		return
	}
	s.Line(sheet.Yellow, text.Plural(len(free), "free argument")+" with a name near a limited one:")
	for _, name := range slices.Sorted(maps.Keys(free)) {
		tools := free[name]
		if len(tools) > 4 {
			tools = append(tools[:3], fmt.Sprintf("and %d more", len(tools)-3))
		}
		s.Flow(gap+text.Escape(name)+": ", gap+gap, ", ", tools)
	}
	s.Line(sheet.Dim, gap+"This is a guess by name. To see every free argument, pass --args.")
}

var (
	wordBreak = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
	plural    = regexp.MustCompile(`(ch|sh|ss|x)es$|([^s])s$`)
)

// wordsOf returns a name's last part, and the words of that which say what it is about.
func wordsOf(name string) []string {
	name = strings.TrimSuffix(name, ".*")
	last := name[strings.LastIndexByte(name, '.')+1:]
	words := []string{"=" + last}
	spaced := strings.ToLower(wordBreak.ReplaceAllString(last, "$1${3}_$2$4"))
	for word := range strings.FieldsFuncSeq(spaced, func(r rune) bool { return r == '_' || r == '-' || r == '*' }) {
		if stem, ok := strings.CutSuffix(word, "ies"); ok {
			word = stem + "y"
		}
		if word = plural.ReplaceAllString(word, "$1$2"); !slices.Contains([]string{"id", "name", "key", "number", "type"}, word) {
			words = append(words, word)
		}
	}
	return words
}
