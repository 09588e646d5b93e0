//go:build !minimal

package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// This file shows a reviewer what the rules limit in each tool, and what they leave free.

// listingRoom bounds the arguments that are listed for a catalog, in bytes. Each counts as 64 more than its name.
const listingRoom = 16 << 20

// indent starts the further lines of a list.
const indent = "    "

// argumentsOf lists a tool's arguments by name, each with the conditions that it does not inherit.
// One with none is free, and is left out if it only holds others or lies in a limited one.
func argumentsOf(v match.Verdict, room *int) (listed []arguments.Argument) {
	if *room < 0 {
		return arguments.Unlisted()
	}
	all := arguments.ReadSchema(v.Definition, v.ReadOnly).Arguments(v.Restriction.Conditions()...)
	limits, isHolder := map[string][]*arguments.Condition{}, map[string]bool{}
	for _, a := range all {
		*room -= 64 + len(a.Name)
		limits[a.Name], isHolder[a.Holder] = slices.Concat(limits[a.Name], limits[a.Holder], a.Conditions), true
	}
	for _, a := range all {
		isInherited := text.Set(limits[a.Holder])
		a.Conditions = slices.DeleteFunc(a.Conditions, func(c *arguments.Condition) bool { return isInherited[c] })
		if len(a.Conditions) > 0 || limits[a.Name] == nil && !isHolder[a.Name] {
			listed = append(listed, a)
		}
	}
	sort.SliceStable(listed, func(i, j int) bool { return listed[i].Name < listed[j].Name })
	return slices.CompactFunc(listed, func(a, b arguments.Argument) bool { return a.Name == b.Name })
}

// brief gives a condition's values after a verb.
func brief(verb string, c *arguments.Condition) string {
	values := slices.Concat(c.Prefixes, c.Patterns)
	for _, value := range c.Values {
		said, isString := value.Text()
		if !isString || said == "" || strings.ContainsAny(said, ` ,;"`) {
			said = string(value)
		}
		values = append(values, said)
	}
	between := ", "
	if c.Kind == arguments.Range {
		between = ".."
	}
	words := verb + " " + strings.Join(values, between)
	if c.OnDisk {
		words += " (on disk)"
	}
	if c.Optional {
		words += " (optional)"
	}
	return strings.TrimSpace(words)
}

var verbs = map[arguments.Kind]string{
	arguments.Allow: "=", arguments.Deny: "without", arguments.Range: "in", arguments.Forbid: "forbidden",
}

func (l *listing) printArguments(tools []row) {
	if tools != nil {
		l.Row()
	}
	for _, v := range tools {
		var limits, free []string
		for _, a := range v.arguments() {
			name := l.Safe(a.Name)
			for _, c := range a.Conditions {
				limits = append(limits, name+" "+brief(cmp.Or(verbs[c.Kind], string(c.Kind)), c))
			}
			if a.Conditions == nil {
				free = append(free, name)
			}
		}
		l.Flow(v.Name+gap, indent, "; ", limits)
		if free != nil {
			l.Flow("  free: ", indent, " ", free)
		}
	}
}

// nearLimits names the free arguments that may do what a limited one may not, such as
// remoteBranch beside branch.
func (l *listing) nearLimits() {
	free := map[string][]string{}
	var limited []string
	for _, c := range l.Conditions { // the tools that it narrows may all be hidden
		limited = append(limited, wordsOf(c.Name)...)
	}
	for _, v := range l.kept {
		for _, a := range v.arguments() {
			if a.Conditions != nil {
				limited = append(limited, wordsOf(a.Name)...)
			} else {
				free[a.Name] = append(free[a.Name], v.Name)
			}
		}
	}
	isLimited := text.Set(limited)
	maps.DeleteFunc(free, func(name string, _ []string) bool {
		return !slices.ContainsFunc(wordsOf(name), func(word string) bool { return isLimited[word] })
	})
	if len(free) == 0 {
		return
	}
	l.Line(yellow, "%s with a name near a limited one:", text.Plural(len(free), "free argument"))
	for _, name := range slices.Sorted(maps.Keys(free)) {
		tools := free[name]
		if len(tools) > 4 {
			tools = append(tools[:3], fmt.Sprintf("and %d more", len(tools)-3))
		}
		l.Flow(gap+name+": ", indent, ", ", tools)
	}
	l.Line(dim, "  This is a guess by name. To see every free argument, pass --args.")
}

var wordBreak = text.Pattern(`([\p{Ll}\d])(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})|[-*]`)

// wordsOf returns a name's last part, and the stems of the words in that which say what it is about.
func wordsOf(name string) []string {
	name = strings.TrimSuffix(name, ".*")
	last := name[strings.LastIndexByte(name, '.')+1:]
	words := []string{"=" + last}
	for word := range strings.SplitSeq(strings.ToLower(wordBreak().ReplaceAllString(last, "$1${3}_$2$4")), "_") {
		// A word and its plural have one stem: branch and branches, cache and caches, entry and entries.
		stem := strings.ReplaceAll(strings.TrimRight(word, "es"), "y", "i")
		if !slices.Contains([]string{"", "id", "nam", "kei", "number", "tip"}, stem) {
			words = append(words, stem)
		}
	}
	return words
}
