// This file guarantees that a refusal says what would pass, and that its message holds none of the
// call's values. It decides nothing: whatever reaches it is refused.

package arguments

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Violation is why a call is refused. Its Message holds none of the call's values.
type Violation struct {
	Rule     string // a condition's label, or a reason of the form "arguments:…"
	Argument string // the place, as in events[1].calendarId; "" if the fault is in none
	Message  string // tells the model what would pass
	Problem  Problem

	// Condition is the one that refuses, or nil if the fault is in the call's form. Labels can repeat.
	Condition *Condition

	from jsonrpc.Value // the call, from the refused value on
}

// Value returns the one value that was refused, as text, or nil if the fault is that there is none.
func (v *Violation) Value() *string {
	var raw json.RawMessage
	if v.Problem == Missing || json.NewDecoder(bytes.NewReader(bytes.TrimLeft(v.from, " \t\r\n,:"))).Decode(&raw) != nil {
		return nil
	}
	if said, isString := jsonrpc.Value(raw).Text(); isString {
		return &said
	}
	return new(string(raw))
}

// Undeclared is the Rule for a key that the schema does not have.
const Undeclared = "arguments:undeclared"

// refuse records that c refuses the present place, which has the schema n, and says what would pass.
func (w *walk) refuse(c cursor, problem Problem, at []cursor, n *node) *Violation {
	words := "is refused"
	if w.found == nil { // only the first is shown, and its words take a look at every condition
		words = w.lead(c, problem, n) + demand(c, problem, at, n)
	}
	violation := w.fail(c.Label, problem, words)
	violation.Condition = c.Condition
	return violation
}

// refuseMissing is for a key that c requires of the present object, which has the schema n.
func (w *walk) refuseMissing(c cursor, at []cursor, n *node) {
	key := c.rest[0]
	_, member := n.member(key)
	if w.found == nil { // only the first refusal needs the conditions on the key
		at = w.enter(at, n, key)
	}
	w.push(step{key, isKey, true, member})
	w.refuse(c.after(1), Missing, at, member)
	w.pop()
}

// lead opens a demand, and says whether the argument may be left out.
func (w *walk) lead(c cursor, problem Problem, n *node) string {
	isNeeded := c.isRequired || w.last().isNeeded
	switch {
	case w.isDefault, problem == Missing && isNeeded && w.last().index == isKey:
		return "is required, and must "
	case c.Optional && c.Kind != Deny && !isNeeded && n.defaults == nil:
		return "must be left out, or "
	}
	return "must "
}

// demand completes "must" with all that the model needs to mend its call.
func demand(c cursor, problem Problem, at []cursor, n *node) string {
	values, _ := Argument{node: n, arrived: at}.values()
	words, isList := c.words(values), n.names(tArray) && !n.takes(tScalar)
	switch {
	case c.isOnTheWay():
		holder := "an object"
		if isList {
			holder = "a list of objects that is not empty,"
		}
		words = fmt.Sprintf("be %s whose %q must %s", holder, strings.Join(c.rest, "."), c.words(nil))
	case c.Kind == Forbid:
	case isList && c.Kind == Like:
		words = "be a list that is not empty, and each element must " + words
	case isList && c.Kind != Deny:
		words = "be a list that is not empty, with each element " + strings.TrimPrefix(words, "be ")
	case problem == WrongType && c.judgesText():
		words = "be a string, and " + words
	case problem == WrongType && c.Kind == Allow && len(values) > 0:
		words += ", as a " + typeWords[values[0].kind]
	}
	switch {
	case c.Kind == Under, problem == DotSegment:
		words += ", with no . or .. segment"
	case c.Kind == Like && !strings.Contains(words, "**"):
		words += ", where * stands only for letters, digits, _, - and ."
	}
	return words
}

// words completes "must", for the model. Of an Allow's values it names only those that
// can pass, if they are known.
func (c *Condition) words(passing []scalar) string {
	quoted := func(texts []string) string { return `"` + strings.Join(texts, `" or "`) + `"` }
	texts, besides := slices.Concat(c.Prefixes, c.Patterns), ""
	if c.Exceptions != nil {
		isExcused := text.Set(c.Exceptions)
		texts = slices.DeleteFunc(texts, func(t string) bool { return t[0] == '!' && isExcused[t[1:]] })
		besides = ", but for the name " + quoted(c.Exceptions)
	}
	if c.OnDisk {
		besides += " (give an absolute path; its symlinks are followed)"
	}
	choices := quoted(texts) + besides
	switch c.Kind {
	case Allow:
		if passing != nil {
			return "be one of " + string(enumOf(passing))
		}
		return "be one of " + string(array(c.Values))
	case Under:
		return "be at or under " + choices
	case Like:
		return "match " + choices
	case Deny:
		return "not mention " + choices
	case Range:
		return "be a number from " + c.scalars[0].text + " to " + c.scalars[1].text
	}
	return "be left out"
}

var typeWords = map[types]string{tString: "string", tInteger: "number", tFraction: "number", tBoolean: "boolean"}

func (w *walk) fail(rule string, problem Problem, demand string) *Violation {
	var place []byte
	argument := 0 // the argument is the array, and not one of its elements
	for i, s := range w.place {
		if s.index == isKey {
			place = append(place, "."[:min(i, 1)]+s.key...)
			argument = len(place)
		} else if !w.isDefault { // the call has no such element
			place = fmt.Appendf(place, "[%d]", s.index)
		}
	}
	// The keys may be anything that a client wrote. They stay whole in Argument, so that
	// a secret in them can be redacted before they are cut.
	message := fmt.Sprintf("the argument %q %s", text.Shorten(string(place), 100), demand)
	w.found = append(w.found, &Violation{rule, string(place[:argument]), message, problem, nil, w.from})
	return w.found[len(w.found)-1]
}

// offered lists the arguments that the advertised schema has.
func (r *Restriction) offered() string {
	var keys []jsonrpc.Value
	for key := range r.schema.properties.Members() {
		if name, _ := key.Text(); r.forbiddenBy(name) == nil {
			keys = append(keys, key)
		}
	}
	return string(array(keys))
}
