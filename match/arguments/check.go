package arguments

import (
	"bytes"
	"cmp"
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

// maxDepth bounds the arguments under a glob or a path.
const maxDepth = 64

// Check returns nil if a call with these arguments may pass.
func (r *Restriction) Check(call jsonrpc.Value) *Violation { return cmp.Or(r.check(call, false)...) }

// Violations is Check for a config's tests, which must know of every rule that refuses a call.
func (r *Restriction) Violations(call jsonrpc.Value) []*Violation { return r.check(call, true) }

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
		const message = "the arguments must be an object"
		return []*Violation{{Rule: "arguments:notAnObject", Message: message, Problem: WrongType}}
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
		for _, c := range at {
			if c.Kind == Deny && c.hasArrived() && c.denial.refuses(c.denial.excuse(key), false) {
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
	for _, c := range at {
		if !w.isOver() && c.isRequired && !c.hasArrived() && !given[c.rest[0]] {
			_, member := n.member(c.rest[0])
			w.push(step{c.rest[0], isKey, true, member})
			var next []cursor
			if w.found == nil { // only the first refusal needs them
				next = w.enter(at, n, c.rest[0])
			}
			w.refuse(cursor{c.Condition, c.rest[1:], true}, Missing, next, member)
			w.pop()
		}
	}
	for _, f := range n.fields {
		if f.defaults != nil && !w.isOver() && !w.isDefault && (!given[f.name] || void[f.name]) {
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
	isEmptyList := token.IsArray() && w.isAtEnd()
	isFiller := (isBlank || isEmptyList) && !w.last().isNeeded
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
	// Most strings are told by their first byte, and are then not copied.
	if !takesNull || w.isDefault || token[0] != '"' || !bytes.ContainsAny(token[1:2], `n \`) {
		return false
	}
	said, _ := token.Text()
	return strings.TrimSpace(said) == "null"
}

func isEmptyString(v jsonrpc.Value) bool { return string(v) == `""` }

// looksLikeJSON reports whether a token is a string with brackets at its ends, space aside.
func looksLikeJSON(token jsonrpc.Value) bool {
	// The first byte tells of most strings, which are then not copied.
	if token[0] != '"' || token[1] > ' ' && token[1] < '\x7f' && !bytes.ContainsAny(token[1:2], `[{\`) {
		return false
	}
	said, _ := token.Text()
	said = strings.TrimSpace(said)
	return said != "" && strings.ContainsAny(said[:1], "[{") && strings.ContainsAny(said[len(said)-1:], "]}")
}

// judge holds a value's first token to one condition. It returns "" if that passes. A list or an
// object that passes here is judged further by what lies inside it.
func (w *walk) judge(c cursor, token jsonrpc.Value, n *node, isAbsent bool) Problem {
	if c.Kind == Forbid && w.isDefault {
		return "" // a default is the server's own choice
	}
	value, isScalar := readScalar(token)
	switch {
	case !c.hasArrived():
	case c.Kind == Forbid:
		return Forbidden
	case c.Kind == Deny && isScalar && !isAbsent:
		return c.judge(value, n)
	case c.Kind == Deny:
		return ""
	case len(w.place) == 1 && !n.fits(token):
		return WrongType
	}
	isElement := w.last().index != isKey
	isEmptyList := token.IsArray() && w.isAtEnd()
	switch {
	case isElement && token.IsNull(), isElement && token.IsArray():
		return WrongType
	case isAbsent && !c.isRequired:
		return ""
	case token.IsNull(), isEmptyList && c.isRequired, isEmptyList && c.hasArrived():
		return Missing // to a server, none may mean all
	case !c.hasArrived():
		return problemIf(isScalar, WrongType) // the name goes on, and a scalar has nothing below it
	case !isScalar:
		return problemIf(token.IsObject(), WrongType)
	}
	return c.judge(value, n)
}

// fits reports whether the schema takes a list, or a scalar, if the token starts one.
func (n *node) fits(token jsonrpc.Value) bool {
	if token.IsArray() {
		return n.takes(tArray)
	}
	return token.IsNull() || token.IsObject() || n.takes(tScalar)
}

// checkDefaults judges what the server would use for f, if the object at place left it out.
func (r *Restriction) checkDefaults(f *field, n *node, at []cursor, place []step) []*Violation {
	if len(place) == 0 && r.leftOut[f.name] != nil {
		// A glob lets the default be only if it alone leaves no value. Else one more rule could lift its refusal.
		letsBe := func(c cursor) bool {
			return c.matchesKey(loosen(f.name)) && !Argument{node: f.node}.HasValue(c.Condition)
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
	case !c.hasArrived():
		holder := map[bool]string{false: "an object", true: "a list of objects that is not empty,"}[isList]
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
