//go:build !minimal

// This file guarantees that each old condition on a tool is reported, unless new ones of the same
// name and kind refuse all that it refused, whatever the variables hold.

package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// condition is a condition as it was written.
type condition struct {
	*arguments.Condition
	values     []string // as JSON, so that "7" is not 7
	texts      []string // the values without their quotes
	demand     string   // all that it asks of its argument
	exceptions []string // of a Deny

	// What a condition with a variable lets through is unknown. It is compiled as an Allow that
	// leaves a value only where any text may stand.
	isUnknown bool
	compiled  *arguments.Condition
}

const wordLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

func conditionsOf(rule match.ArgumentRule) (all []*condition) {
	for _, written := range rule.Conditions(strings.Join(rule.Tools, ","), nil) {
		c := &condition{Condition: written, compiled: written}
		values := c.Values
		for _, said := range slices.Concat(c.Prefixes, c.Patterns) {
			values = append(values, jsonrpc.Quote(said))
		}
		for _, value := range values {
			said, isText := value.Text()
			if isText {
				value = jsonrpc.Quote(said) // with no needless escape
			}
			c.values, c.texts = append(c.values, string(value)), append(c.texts, cmp.Or(said, string(value)))
		}
		c.demand = fmt.Sprint(c.Optional, c.OnDisk, slices.Sorted(slices.Values(c.values)))
		c.isUnknown = strings.Contains(c.demand, "${") || c.Compile() != nil
		if c.isUnknown {
			c.compiled = &arguments.Condition{Kind: arguments.Allow, Name: c.Name, List: c.List, Values: []jsonrpc.Value{jsonrpc.Quote("\x00")}}
			_ = c.compiled.Compile() // with a bad name, the relay refuses everything
		} else {
			c.exceptions = c.Exceptions
		}
		// An exception also refuses its words. If it is one word, so does the pattern that it excuses.
		for _, name := range c.exceptions {
			if strings.Trim(name, wordLetters) == "" {
				c.values = text.Without(c.values, `"!`+name+`"`)
			}
		}
		all = append(all, c)
	}
	return all
}

// subject is what a condition is about, for one tool. With a demand, it is all of the condition.
type subject struct {
	kind         arguments.Kind
	name, demand string
}

func (c *condition) subject(schema *arguments.Schema, demand string) subject {
	// A tool may declare a name that has a comma.
	if c.List != c.Name && schema.Declares(c.List) {
		return subject{c.Kind, c.List, demand}
	}
	return subject{c.Kind, c.Name, demand}
}

// maxHeirs bounds the new conditions of its name and kind that an old one is compared with. They
// are those nearest to its place. To leave one out can only add a report.
const maxHeirs = 32

// losses says how each old condition on a tool is no longer kept.
func losses(schema *arguments.Schema, old, now []*condition) (messages []string) {
	heirs := map[subject][]*condition{}
	for _, c := range now {
		for _, demand := range []string{"", c.demand} {
			key := c.subject(schema, demand)
			heirs[key] = append(heirs[key], c)
		}
	}
	places := map[subject]int{}
	for _, c := range old {
		key := c.subject(schema, "")
		places[key]++
		if heirs[c.subject(schema, c.demand)] != nil {
			continue
		}
		near := heirs[key]
		near = near[:min(len(near), places[key]+maxHeirs/2)]
		if loss := c.loss(schema, near[max(0, len(near)-maxHeirs):]); loss != "" {
			messages = append(messages, key.name+loss)
		}
	}
	return messages
}

// A message says these of a condition that is gone.
var gone = map[arguments.Kind]string{
	arguments.Allow: " = %s: no longer limited", arguments.Under: " under %s: no longer limited",
	arguments.Like: " like %s: no longer limited", arguments.Range: " in %s: no longer limited",
	arguments.Deny: ": no longer denies %s", arguments.Forbid: "%s: no longer forbidden",
}

// loss follows a name, and is "" if the heirs keep the condition. Several may share the patterns of a Deny.
func (c *condition) loss(schema *arguments.Schema, heirs []*condition) string {
	message, undenied := fmt.Sprintf(gone[c.Kind], strings.Join(c.texts, ", ")), c.values
	for i, heir := range heirs {
		weakness := c.weakness(heir, schema)
		if weakness == "" && c.Kind == arguments.Deny {
			if undenied = text.Without(undenied, heir.values...); undenied != nil {
				weakness = "no longer denies " + strings.Join(undenied, ", ")
			}
		}
		if weakness == "" {
			return ""
		}
		// An heir for the same tools is the one that the user changed.
		if i == 0 || heir.Label == c.Label {
			message = ": " + weakness
		}
	}
	return message
}

// weakness says how an heir may let through what c refuses, but for the patterns that a Deny has lost.
func (c *condition) weakness(heir *condition, schema *arguments.Schema) string {
	added := strings.Join(text.Without(heir.values, c.values...), ", ")
	isAbove := func(prefix string) bool {
		folder := `"` + strings.TrimRight(prefix, "/") + "/"
		return strings.Contains(added, folder) && !strings.Contains(added, folder+"..")
	}
	switch c.Kind {
	case arguments.Deny:
		// One more pattern can turn a plain !name into an exception, and a variable can hold either.
		if excused := text.Without(heir.exceptions, c.exceptions...); excused != nil {
			return "now has an exception for " + quoted(excused)
		}
		if heir.isUnknown && strings.ContainsAny(strings.ReplaceAll(heir.demand, "${configDir}", ""), "$!") {
			return "may now have an exception, as a deny list with a variable changed"
		}
	case arguments.Range:
		if c.isUnknown || heir.isUnknown || !jsonrpc.AreOrdered(c.texts[0], heir.texts[0], heir.texts[1], c.texts[1]) {
			return fmt.Sprintf("the range %s is now %s", strings.Join(c.texts, ".."), strings.Join(heir.texts, ".."))
		}
	default:
		if slices.ContainsFunc(c.Prefixes, isAbove) {
			added += ", as a prefix below an old one may be a link"
		}
		if added != "" {
			return "now also allows " + added
		}
	}
	switch {
	case heir.Optional && !c.Optional:
		return "is now optional"
	case c.OnDisk && !heir.OnDisk:
		return "is no longer onDisk"
	case !strings.Contains(c.Name, "*"):
		return ""
	}
	// A glob that leaves a top-level argument no value neither requires it nor judges its default.
	for _, a := range schema.Reached(c.compiled) {
		hadValue := c.isUnknown || a.HasValue(c.compiled)
		if a.Holder == "" && hadValue && !a.HasValue(heir.compiled) {
			return "may now leave no value for " + a.Name + ", which the server then picks"
		}
	}
	return ""
}
