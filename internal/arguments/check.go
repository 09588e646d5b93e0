package arguments

import (
	"bytes"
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

	condition *Condition
}

// Undeclared is the Rule for a key that the schema does not have.
const Undeclared = "arguments:undeclared"

// maxDepth bounds the arguments under a glob or a path.
const maxDepth = 64

// Check returns nil if a call with these arguments may pass.
func (r *Restriction) Check(arguments jsonrpc.Value) *Violation {
	w := walk{Restriction: r, rest: arguments}
	switch {
	case arguments.IsNull():
		w.rest = jsonrpc.Value("{}")
	case !arguments.IsObject() && r.reached == nil && r.globs == nil:
		return nil // the rules leave this tool alone
	case !arguments.IsObject():
		return &Violation{Rule: "arguments:notAnObject", Message: "the arguments must be an object", Problem: WrongType}
	}
	w.next()
	w.object(r.schema.root, r.paths)
	return w.violation
}

// walk reads a call once, a token at a time, so its time is linear at any depth. It checks
// the keys that the call has. The schema gives it only types and defaults.
type walk struct {
	*Restriction
	rest      jsonrpc.Value
	place     []step
	isDefault bool // it reads a default of the schema's, as if that had been sent
	violation *Violation
}

// step is a key, or else an index.
type step struct {
	key   string
	index int
}

const isKey = -1

// next returns nil after the last token, or once the call is refused.
func (w *walk) next() (token jsonrpc.Value) {
	if w.violation == nil {
		token, w.rest = w.rest.Token()
	}
	return token
}

func isEnd(token jsonrpc.Value) bool { return token == nil || token[0] == '}' || token[0] == ']' }

// object reads the members of an object whose brace has been read.
func (w *walk) object(n *node, at []cursor) {
	isTop := len(w.place) == 0
	// A name is there if it stands in its exact spelling, and no spelling of it is null.
	given, void := map[string]bool{}, map[string]bool{}
	for token := w.next(); !isEnd(token); token = w.next() {
		key, _ := token.Text()
		loose := loosen(key)
		f, next := n.member(key, loose), w.enter(at, n, key, loose)
		w.place = append(w.place, step{key, isKey})
		if isTop {
			w.topLevelKey(key, f, given[key])
		}
		for _, c := range at {
			if len(c.rest) == 0 && c.Kind == Deny && c.judgeText(key) != "" {
				w.refuse(c, Denied, next, f.node)
			}
		}
		if !w.value(f.node, next, n.required[f.name]) {
			void[f.name] = true
		}
		given[key], w.place = true, w.place[:len(w.place)-1]
	}
	for _, c := range at {
		if c.isRequired && len(c.rest) > 0 && !given[c.rest[0]] {
			w.missing(c, n.member(c.rest[0], ""), n, at)
		}
	}
	for i := 0; i < len(n.fields) && !w.isDefault; i++ {
		if f := n.fields[i]; f.defaults != nil && (!given[f.name] || void[f.name]) {
			if c := w.refusesDefault(f, n, at); c != nil {
				w.missing(cursor{c, []string{f.name}, true}, f, n, at)
			}
		}
	}
}

// topLevelKey refuses what a server could read as another argument: it may take the last
// of two keys, or have a name for a limited argument that its schema does not show.
func (w *walk) topLevelKey(key string, f *field, isRepeated bool) {
	switch isDeclared := w.schema.declared[key] > 0; {
	case w.leftOut[f.name] != nil:
		w.fail(w.leftOut[f.name].Label, Forbidden, "must be left out", w.leftOut[f.name])
	case !w.isStrict:
	case !isDeclared && !slices.Contains(w.extra, key):
		w.fail(Undeclared, Forbidden, "is not one of this tool's, which are "+w.offered(), nil)
	case isRepeated:
		w.fail("arguments:repeated", Forbidden, "must be given only once", nil)
	}
}

// value reads one value, and reports whether it counts as being there.
func (w *walk) value(n *node, at []cursor, isNeeded bool) (isThere bool) {
	token := w.next()
	if token == nil {
		return false
	}
	isEmpty := token[0] == '[' && bytes.HasPrefix(bytes.TrimSpace(w.rest), []byte("]"))
	isBlank := string(token) == `""` && slices.ContainsFunc(n.defaults, func(v jsonrpc.Value) bool { return string(v) == `""` })
	isAbsent := token.IsNull() || (isEmpty || isBlank) && !isNeeded
	for _, c := range at {
		if problem := w.judge(c, token, n, isEmpty, isAbsent); problem != "" {
			w.refuse(c, problem, at, n)
		}
	}
	if len(w.place) == 1 && !w.isDefault && n.takes(tArray|tObject) {
		w.refuseJSONText(token, at)
	}
	switch {
	case token[0] != '{' && token[0] != '[':
	case w.isDeep && len(w.place) >= maxDepth:
		w.fail("arguments:tooDeep", WrongType, fmt.Sprintf("is nested more than %d deep", maxDepth), nil)
	case token[0] == '{':
		w.object(n, at)
	default:
		// Each element stands for the array itself. The last token read is its closing bracket.
		for i := 0; !bytes.HasPrefix(bytes.TrimSpace(w.rest), []byte("]")) && w.violation == nil && len(w.rest) > 0; i++ {
			w.place = append(w.place, step{index: i})
			w.value(n.element(), at, true)
			w.place = w.place[:len(w.place)-1]
		}
		w.next()
	}
	return !isAbsent
}

// judge holds a value's first token to one condition. It returns "" if that passes.
func (w *walk) judge(c cursor, token jsonrpc.Value, n *node, isEmpty, isAbsent bool) Problem {
	isOnTheWay, isTop := len(c.rest) > 0, len(w.place) == 1
	isElement := w.place[len(w.place)-1].index != isKey
	isScalar := !token.IsNull() && !token.IsArray() && !token.IsObject()
	switch {
	case c.Kind == Forbid && (w.isDefault || !isOnTheWay):
		return problemIf(!w.isDefault, Forbidden)
	case c.Kind == Deny && !isOnTheWay && (!isScalar || isAbsent):
		return ""
	case c.Kind == Deny && !isOnTheWay:
	case isElement && (token.IsNull() || token.IsArray()):
		return WrongType
	case isTop && !isOnTheWay && (token.IsArray() && !n.takes(tArray) || isScalar && !n.takes(tScalar)):
		return WrongType
	case isAbsent && !c.isRequired:
		return ""
	case token.IsNull() || isEmpty && (c.isRequired || !isOnTheWay): // to a server, none may mean all
		return Missing
	case !isScalar:
		return problemIf(token.IsObject() && !isOnTheWay, WrongType)
	case isOnTheWay:
		return WrongType
	}
	value, _ := readScalar(token)
	return c.judge(value, n)
}

// refuseJSONText is for a top-level argument that may be a list or an object. Python's
// servers parse a string there, and would get values that no rule has seen.
func (w *walk) refuseJSONText(token jsonrpc.Value, at []cursor) {
	if len(at)+len(w.globs) == 0 || token[0] != '"' || token[1] > ' ' && token[1] < 0x7f && !strings.Contains(`[{\`, string(token[1])) {
		return
	}
	said, _ := token.Text()
	if said = strings.TrimSpace(said); said != "" && strings.Contains("[{", said[:1]) && strings.Contains("]}", said[len(said)-1:]) {
		c := slices.Concat(Argument{arrived: at}.conditions(), w.globs)[0]
		w.fail(c.Label, WrongType, "must be given as a list or an object, not as JSON in a string", c)
	}
}

func (a Argument) conditions() (all []*Condition) {
	for _, c := range a.arrived {
		all = append(all, c.Condition)
	}
	return all
}

// refusesDefault returns the condition that a default of f would fail, or nil. The server
// would use that default for a call that leaves f out.
func (w *walk) refusesDefault(f *field, n *node, at []cursor) *Condition {
	if len(w.place) == 0 && w.leftOut[f.name] != nil {
		return nil
	}
	for _, preset := range f.defaults {
		sent := walk{Restriction: w.Restriction, rest: preset, place: append(w.place, step{f.name, isKey}), isDefault: true}
		if sent.value(f.node, w.enter(at, n, f.name, loosen(f.name)), false); sent.violation != nil {
			return sent.violation.condition
		}
	}
	return nil
}

// missing refuses an object that lacks f, which is the next step of c.
func (w *walk) missing(c cursor, f *field, n *node, at []cursor) {
	w.place = append(w.place, step{f.name, isKey})
	w.refuse(cursor{c.Condition, c.rest[1:], true}, Missing, w.enter(at, n, f.name, loosen(f.name)), f.node)
	w.place = w.place[:len(w.place)-1]
}

// refuse says what would pass at the present place, which has the schema n.
func (w *walk) refuse(c cursor, problem Problem, at []cursor, n *node) {
	here := Argument{node: n, arrived: slices.DeleteFunc(slices.Clone(at), func(c cursor) bool { return len(c.rest) > 0 })}
	values, _ := here.values()
	demand := c.wordsFor(values)
	switch {
	case len(c.rest) > 0:
		demand = fmt.Sprintf("be an object, or a list of objects, whose %q must %s", strings.Join(c.rest, "."), c.Words())
	case c.Kind == Forbid:
	case c.Kind != Deny && n.names(tArray) && !n.takes(tScalar):
		demand = "be a list that is not empty, and each element must " + demand
	case problem == WrongType && c.Kind != Range && c.Kind != Allow:
		demand = "be a string, and " + demand
	case problem == WrongType && len(values) > 0:
		demand += ", as a " + typeWords[values[0].kind]
	}
	if c.Kind == Under || problem == DotSegment {
		demand += ", with no . or .. segment"
	}
	lead := "must "
	if c.isRequired {
		lead = "is required, and must "
	}
	w.fail(c.Label, problem, lead+demand, c.Condition)
}

var typeWords = map[types]string{tString: "string", tInteger: "number", tFraction: "number", tBoolean: "boolean"}

// wordsFor is Words, with only those of an Allow's values that can pass, if they are known.
func (c *Condition) wordsFor(values []scalar) string {
	if c.Kind == Allow && values != nil {
		return "be one of " + string(enumOf(values))
	}
	return c.Words()
}

func (w *walk) fail(rule string, problem Problem, demand string, c *Condition) {
	if w.violation != nil {
		return
	}
	var place strings.Builder
	argument := 0 // the argument is the array, and not one of its elements
	for i, s := range w.place {
		if s.index != isKey {
			fmt.Fprintf(&place, "[%d]", s.index)
			continue
		}
		place.WriteString("."[:min(i, 1)] + s.key)
		argument = place.Len()
	}
	// The keys may be anything that a client wrote. They stay whole in Argument, so that
	// a secret in them can be redacted before they are cut.
	message := fmt.Sprintf("the argument %q %s", text.Shorten(place.String(), 100), demand)
	w.violation = &Violation{rule, place.String()[:argument], message, problem, c}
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
