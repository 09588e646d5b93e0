// This file guarantees that a call passes only if each value that a condition reaches meets it, in
// every way that a server may read the call, and so does each default that the server would fill in.

package arguments

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// maxDepth bounds the arguments under a glob or a path.
const maxDepth = 64

// Check returns nil if a call with these arguments may pass.
func (r *Restriction) Check(call jsonrpc.Value) *Violation { return cmp.Or(r.check(call, false)...) }

func (r *Restriction) check(arguments jsonrpc.Value, wantsAll bool) []*Violation {
	if r == nil {
		return nil
	}
	r = r.whole()
	w := walk{Restriction: r, rest: arguments, wantsAll: wantsAll}
	switch {
	case arguments.IsNull():
		w.rest = jsonrpc.Value("{}")
	case !arguments.IsObject() && r.reached == nil && r.globs == nil:
		return nil // the rules leave this tool alone
	case !arguments.IsObject():
		return []*Violation{{Rule: "arguments:notAnObject", Message: "the arguments must be an object", Problem: WrongType}}
	}
	w.next()
	w.object(r.schema.root, r.paths)
	return w.found
}

// walk reads a call once, a token at a time, so its time is linear at any depth. It checks
// the keys that the call has. The schema gives it only types and defaults.
type walk struct {
	*Restriction
	rest      jsonrpc.Value
	place     []step
	isDefault bool          // it reads a default of the schema's, as if that had been sent
	from      jsonrpc.Value // rest, as it was before the present value
	found     []*Violation
	wantsAll  bool   // it goes on after the first of those
	lookup    Lookup // nil until a value needs the disk
}

// step is a key, or else an index.
type step struct {
	key      string
	index    int
	isNeeded bool  // the server requires the key; an element is always needed
	argument *node // the schema under the key, or of the list that the element is in
}

const isKey = -1

func (w *walk) isOver() bool { return w.found != nil && !w.wantsAll }

// next returns nil after the last token, or once the call is refused.
func (w *walk) next() (token jsonrpc.Value) {
	if !w.isOver() {
		token, w.rest = w.rest.Token()
	}
	return token
}

// isAtEnd reports whether the open array or object has nothing more to read.
func (w *walk) isAtEnd() bool {
	rest := bytes.TrimSpace(w.rest)
	return w.isOver() || len(rest) == 0 || rest[0] == ']' || rest[0] == '}'
}

func (w *walk) push(s step) { w.place = append(w.place, s) }
func (w *walk) pop()        { w.place = w.place[:len(w.place)-1] }
func (w *walk) last() step  { return w.place[len(w.place)-1] }

// object reads the members of an object whose brace has been read.
func (w *walk) object(n *node, at []cursor) {
	// A name is there if it stands in its exact spelling, and no spelling of it is null.
	given, void := map[string]bool{}, map[string]bool{}
	for ; !w.isAtEnd(); w.pop() {
		key, _ := w.next().Text()
		name, member := n.member(key)
		w.from = w.rest
		w.push(step{key, isKey, n.required[name], member})
		if len(w.place) == 1 {
			w.topLevelKey(key, name, given[key])
		}
		for _, c := range at { // a Deny looks at the keys below it too
			if c.Kind == Deny && c.hasArrived() && c.refuses(c.excuse(key), false) {
				w.refuse(c, Denied, nil, member)
			}
		}
		next, isKnown := w.entered[key]
		if !isKnown || len(w.place) > 1 {
			next = w.enter(at, n, key)
		}
		given[key] = true
		if !w.value(member, next) {
			void[name] = true
		}
	}
	w.next()

	// What a condition requires must be there.
	for _, c := range at {
		if !w.isOver() && c.isRequired && c.isOnTheWay() && !given[c.rest[0]] {
			w.refuseMissing(c, at, n)
		}
	}
	// What is not there has its default.
	for _, f := range n.fields {
		isUnset := !given[f.name] || void[f.name]
		if f.defaults != nil && isUnset && !w.isOver() && !w.isDefault {
			w.found = append(w.found, w.checkDefaults(f, n, at, w.place)...)
		}
	}
}

// topLevelKey refuses what a server could read as another argument: it may take the last
// of two keys, or have a name for a limited argument that its schema does not show.
func (w *walk) topLevelKey(key, name string, isRepeated bool) {
	switch {
	case w.leftOut[name] != nil:
		w.fail(w.leftOut[name].Label, Forbidden, "must be left out").Condition = w.leftOut[name]
	case w.isStrict && !w.schema.declares(key) && !slices.Contains(w.extra, key):
		w.fail(Undeclared, Forbidden, "is not one of this tool's, which are "+w.offered())
	case w.isStrict && isRepeated:
		w.fail("arguments:repeated", Forbidden, "must be given only once")
	}
}

// value reads one value, and reports whether it counts as being there.
func (w *walk) value(n *node, at []cursor) (isThere bool) {
	w.from = w.rest
	token := w.next()
	if token == nil {
		return false
	}
	// Clients fill in [] or the default "" for an argument that they mean to leave out.
	isBlank := isEmptyString(token) && slices.ContainsFunc(n.defaults, isEmptyString)
	isEmpty := isBlank || w.isEmptyList(token)
	isFiller := isEmpty && !w.last().isNeeded
	isAbsent := token.IsNull() || isFiller
	mayBeNull := w.mayBeReadAsNull(token, n)
	for _, c := range at {
		problem, reason := w.judge(c, token, n, isAbsent), ""
		if problem == "" && mayBeNull {
			problem = w.judge(c, jsonrpc.Value("null"), n, true)
		}
		if problem == "" && c.judgesText() && c.hasArrived() && token[0] == '"' && !isAbsent {
			said, _ := token.Text()
			problem, reason = w.judgeReadings(c, said, n)
		}
		if problem != "" {
			w.refuse(c, problem, at, n).Message += reason
		}
	}
	// Python's servers parse a string where they expect a list or an object, and would
	// get values that no rule has seen.
	mayBeParsed := len(w.place) == 1 && !w.isDefault && n.takes(tArray|tObject)
	if mayBeParsed && len(at)+len(w.globs) > 0 && looksLikeJSON(token) {
		w.fail(slices.Concat(at, w.globs)[0].Label, WrongType, "must be given as a list or an object, not as JSON in a string")
	}
	switch {
	case !token.IsObject() && !token.IsArray():
	case w.isDeep && len(w.place) >= maxDepth:
		w.fail("arguments:tooDeep", WrongType, fmt.Sprintf("is nested more than %d deep", maxDepth))
	case token.IsObject():
		w.object(n, at)
	default: // each element stands for the array itself
		for i := 0; !w.isAtEnd(); i++ {
			w.push(step{index: i, isNeeded: true, argument: w.last().argument})
			w.value(n.element(), at)
			w.pop()
		}
		w.next()
	}
	return !isAbsent && !mayBeNull
}

// mayBeReadAsNull finds the string "null" where the schema takes null. Python's servers parse it.
func (w *walk) mayBeReadAsNull(token jsonrpc.Value, n *node) bool {
	isUntypedArgument := len(w.place) == 1 && n.takes(tUnnamed)
	takesNull := n.isNullable || isUntypedArgument
	return takesNull && !w.isDefault && textIfItMayStart(token, "n") == "null"
}

func (w *walk) isEmptyList(token jsonrpc.Value) bool { return token.IsArray() && w.isAtEnd() }

func isEmptyString(v jsonrpc.Value) bool { return string(v) == `""` }

// looksLikeJSON reports whether a token is a string with brackets at its ends, space aside.
func looksLikeJSON(token jsonrpc.Value) bool {
	said := textIfItMayStart(token, "[{")
	return said != "" && strings.ContainsAny(said[:1], "[{") && strings.ContainsAny(said[len(said)-1:], "]}")
}

// textIfItMayStart returns what a string says, without the space around it. It returns "" if
// the first byte shows that it starts with none of these letters, so most strings are not copied.
func textIfItMayStart(token jsonrpc.Value, letters string) string {
	if token[0] != '"' {
		return ""
	}
	isVisible := token[1] > ' ' && token[1] < '\x7f'
	if isVisible && !bytes.ContainsAny(token[1:2], letters+`\`) {
		return ""
	}
	said, _ := token.Text()
	return strings.TrimSpace(said)
}

// judge holds a value's first token to one condition. It returns "" if that passes. A list or an
// object that passes here is judged further by what lies inside it.
func (w *walk) judge(c cursor, token jsonrpc.Value, n *node, isAbsent bool) Problem {
	if c.Kind == Forbid && w.isDefault {
		return "" // a default is the server's own choice
	}
	value, isScalar := readScalar(token)

	// A Forbid takes no value at all, and a Deny takes any shape.
	switch {
	case c.isOnTheWay():
	case c.Kind == Forbid:
		return Forbidden
	case c.Kind == Deny && isScalar && !isAbsent:
		return c.judge(value, n)
	case c.Kind == Deny:
		return ""
	case len(w.place) > 1:
	case token.IsArray() && !n.takes(tArray), isScalar && !n.takes(tScalar):
		return WrongType
	}

	// The other kinds need scalars at the end of the name, alone or in one flat list.
	isElement := w.last().index != isKey
	needsElements := c.isRequired || c.hasArrived()
	switch {
	case isElement && token.IsNull(), isElement && token.IsArray():
		return WrongType
	case isAbsent && !c.isRequired:
		return ""
	case token.IsNull(), needsElements && w.isEmptyList(token):
		return Missing // to a server, none may mean all
	case c.isOnTheWay():
		return problemIf(isScalar, WrongType) // a scalar has nothing below it
	case !isScalar:
		return problemIf(token.IsObject(), WrongType)
	}
	return c.judge(value, n)
}

// checkDefaults judges what the server would use for f, if the object at place left it out.
func (r *Restriction) checkDefaults(f *field, n *node, at []cursor, place []step) []*Violation {
	if len(place) == 0 && r.leftOut[f.name] != nil {
		// A glob lets the default be only if it alone leaves no value. Else one more rule could lift its refusal.
		letsBe := func(c cursor) bool {
			return c.matchesKey(loosen(f.name)) && !f.HasValue(c.Condition)
		}
		r = &Restriction{globs: slices.DeleteFunc(slices.Clone(r.globs), letsBe), isDeep: true}
	}
	for _, preset := range f.defaults {
		sent := walk{Restriction: r, rest: preset, place: append(place, step{key: f.name, index: isKey, argument: f.node}), isDefault: true}
		if sent.value(f.node, r.enter(at, n, f.name)); sent.found != nil {
			sent.found[0].Problem = Missing
			return sent.found[:1]
		}
	}
	return nil
}
