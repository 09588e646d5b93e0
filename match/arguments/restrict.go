package arguments

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Restriction is all that the conditions demand of one tool. It is immutable.
type Restriction struct {
	// One that Restrict returns has only these two. The rest is worked out at the tool's first call.
	conditions []*Condition
	whole      func() *Restriction

	schema *flatSchema
	paths  []cursor // the names that start at the top
	globs  []cursor // the names that may match anywhere
	extra  []string // keys that clients add

	isGlob   map[*Condition]bool   // for those in globs
	reached  []Argument            // what the conditions reach in the schema
	entered  map[string][]cursor   // each top-level argument's first step, which every call would take anew
	leftOut  map[string]*Condition // top-level arguments that a glob leaves no value for
	isStrict bool                  // a top-level argument is limited, so undeclared keys are refused
	isCut    bool                  // the search ran out of its budget, and so may have missed an argument
	isDeep   bool                  // there is a glob or a path
}

// cursor is a condition on its way along its name. With no steps left, it has arrived.
type cursor struct {
	*Condition
	rest       []string
	isRequired bool
}

func (c cursor) hasArrived() bool { return len(c.rest) == 0 }
func (c cursor) isOnTheWay() bool { return len(c.rest) > 0 }

// enter takes one step, into the member of an object that has the schema n. It serves
// both the search of the schema and the walk of a call.
func (r *Restriction) enter(at []cursor, n *node, key string) (next []cursor) {
	loose := loosen(key)
	for _, c := range at {
		switch {
		case c.hasArrived() && c.Kind == Deny: // it looks at all that lies below
			next = append(next, c)
		case c.hasArrived():
		// Two spellings that are both declared, such as id and _id, are two arguments.
		case key == c.rest[0], (n.byName[key] == nil || n.byName[c.rest[0]] == nil) && loose == loosen(c.rest[0]):
			next = append(next, cursor{c.Condition, c.rest[1:], c.isRequired})
		// MongoDB and its like take several steps in one key, as in {"user.ssn": 1}.
		case strings.Contains(key, ".") && strings.HasPrefix(loosen(strings.Join(c.rest, "."))+".", loose+"."):
			next = append(next, cursor{c.Condition, c.rest[min(strings.Count(loose, ".")+1, len(c.rest)):], c.isRequired})
		}
	}
	isThere := arrivals(next)
	for _, c := range r.globs {
		if c.matchesKey(loose) && !isThere[c.Condition] {
			next = append(next, c)
		}
	}
	return next
}

// arrivals holds the conditions that have arrived.
func arrivals(at []cursor) map[*Condition]bool {
	arrived := map[*Condition]bool{}
	for _, c := range at {
		if c.hasArrived() {
			arrived[c.Condition] = true
		}
	}
	return arrived
}

// Argument is a place that a schema has for a value.
type Argument struct {
	Name       string       // the keys that lead to it, with dots; * stands for any key
	Holder     string       // the Name of the argument that it lies in; "" at the top
	Conditions []*Condition // those that judge it
	IsNeeded   bool         // by the server

	top     string // the first of those keys
	node    *node
	arrived []cursor // the conditions that name it, and not what it lies in
}

// maxNested bounds a listing of nested arguments. No check of a call depends on it.
const maxNested = 2000

// search lists the arguments of a schema: all of them, or only those that a name reaches.
type search struct {
	*Restriction
	wantsAll bool
	found    []Argument
	above    []*node
	nested   int
	spent    int // of the schema's budget
}

// isOver ends a search. A listing goes no deeper past the budget, which leaves as much again for the paths.
func (s *search) isOver() bool { return s.spent > 2*s.schema.budget }

func (s *search) members(n *node, at []cursor, path []string) {
	s.above = append(s.above, n)
	for _, f := range n.fields {
		if s.isOver() {
			break
		}
		next, below := s.enter(at, n, f.name), append(path, f.name)
		s.note(below, f.node, next, at, n.required[f.name])
		for _, inner := range slices.Compact([]*node{f.node, f.element(), f.element().element()}) {
			// A recursive schema is listed once, but a path is followed to its end.
			hasRoom := s.nested < maxNested && s.spent < s.schema.budget
			isWanted := hasRoom && (s.wantsAll || s.globs != nil) && !slices.Contains(s.above, inner)
			if isWanted || slices.ContainsFunc(next, cursor.isOnTheWay) {
				s.nested += len(inner.fields)
				s.members(inner, next, below)
			}
		}
	}
	s.above = s.above[:len(s.above)-1]
	isFreeForm := n.isOpen || n.isUnclear || n.takes(tObject) && len(n.fields)+len(n.enum) == 0
	if path == nil || !isFreeForm { // the top level never is
		return
	}
	for _, c := range at {
		if c.isOnTheWay() && n.byName[c.rest[0]] == nil {
			s.note(append(path, c.rest...), n.others, []cursor{{c.Condition, nil, c.isRequired}}, nil, false)
		}
	}
	if n.names(tObject) {
		s.note(append(path, "*"), n.others, nil, nil, false)
	}
}

// note keeps an argument. A Deny that came from outside it judges it, but does not name it.
func (s *search) note(path []string, n *node, at, outside []cursor, isNeeded bool) {
	a := Argument{top: path[0], node: n, IsNeeded: isNeeded}
	a.Name = strings.Join(path, ".")
	s.spent += 2*partCost + 3*len(a.Name)
	isOutside := arrivals(outside)
	for _, c := range at {
		if c.hasArrived() {
			a.Conditions = append(a.Conditions, c.Condition)
		}
		if c.hasArrived() && (len(path) == 1 || !isOutside[c.Condition]) {
			a.arrived = append(a.arrived, c)
			s.spent += len(n.enum) + len(n.element().enum)
		}
	}
	if s.wantsAll || a.arrived != nil {
		a.Holder = strings.Join(path[:len(path)-1], ".")
		s.found = append(s.found, a)
	}
}

// Arguments lists all that the schema declares, each with the conditions that judge it.
func (s *Schema) Arguments(conditions ...*Condition) []Argument {
	r := s.flatten().locate(conditions, true)
	if r.isCut {
		return Unlisted()
	}
	return r.reached
}

// Unlisted stands for arguments that are too many to list: any key, with no limit shown.
func Unlisted() []Argument {
	return []Argument{{Name: "*", node: &node{}}}
}

// Reached lists only the arguments that a condition names.
func (s *Schema) Reached(c *Condition) []Argument {
	return s.flatten().locate([]*Condition{c}, false).reached
}

func (s *flatSchema) locate(conditions []*Condition, wantsAll bool) *Restriction {
	r := &Restriction{schema: s, leftOut: map[string]*Condition{}}
	for _, c := range conditions {
		steps := strings.Split(c.Name, ".")
		// A name that the tool declares just as it is written means that argument.
		switch {
		case s.declares(c.List):
			steps = []string{c.List}
		case s.declares(c.Name):
			steps = []string{c.Name}
		case c.glob != nil:
			r.globs, r.isDeep = append(r.globs, cursor{Condition: c}), true
			r.paths = append(r.paths, s.ownWords(c)...)
			continue
		}
		r.paths = append(r.paths, cursor{c, steps, !c.Optional && c.Kind != Forbid && c.Kind != Deny})
		r.isDeep = r.isDeep || len(steps) > 1
	}
	r.isGlob = arrivals(r.globs)
	listing := search{Restriction: r, wantsAll: wantsAll}
	listing.members(s.root, r.paths, nil)
	r.reached, r.isCut = listing.found, listing.isOver()
	return r
}

// ownWords requires the top-level argument that a glob spells without its stars, such as namespace
// for *namespace: left out, it would be the server's to pick. One that can have no value stays out.
func (s *flatSchema) ownWords(c *Condition) (required []cursor) {
	if c.Optional || c.Kind == Forbid || c.Kind == Deny {
		return nil
	}
	word := strings.Join(c.glob, "")
	for _, f := range s.root.fields {
		if !s.declares(f.name) || loosen(f.name) != word {
			continue
		}
		if (Argument{node: f.node}).HasValue(c) {
			required = append(required, cursor{c, []string{f.name}, true})
		}
	}
	return required
}

// Unfit is why no call to a tool could meet a condition, so that the tool is hidden.
type Unfit struct {
	Condition *Condition
	Reason    string
}

const ambiguous = "ambiguous schema"

// Restrict applies the conditions that cover a tool. Even where they reach nothing in the
// schema, they judge its calls. The extra keys are never refused for being undeclared.
// The function serverDeclares reports whether any tool of the server has a name just as it is written.
// It also returns the definition that a client gets.
func Restrict(s *Schema, definition jsonrpc.Value, conditions []*Condition, extra []string,
	serverDeclares func(string) bool) (*Restriction, jsonrpc.Value, *Unfit) {
	r, unfit := s.flatten().restrict(conditions, extra, serverDeclares)
	if unfit != nil {
		return nil, nil, unfit
	}
	var narrowing []*Condition
	for _, a := range r.reached {
		for _, c := range a.arrived {
			narrowing = append(narrowing, c.Condition)
		}
	}
	whole := sync.OnceValue(func() *Restriction {
		// It has fitted once, and the other tools could only make it unfit.
		again, _ := s.flatten().restrict(conditions, extra, func(string) bool { return false })
		return again
	})
	return &Restriction{conditions: slices.Clone(distinct(narrowing)), whole: whole}, r.advertise(definition), nil
}

func (s *flatSchema) restrict(conditions []*Condition, extra []string, serverDeclares func(string) bool) (*Restriction, *Unfit) {
	r := s.locate(conditions, false)
	r.extra = extra
	if r.isCut {
		return nil, &Unfit{conditions[0], "schema too large"}
	}
	if s.root.isUnclear {
		return nil, &Unfit{conditions[0], ambiguous}
	}
	for _, c := range r.paths {
		name := strings.Join(c.rest, ".")
		switch {
		case r.isGlob[c.Condition]: // the glob finds every spelling of its own word
		case len(c.rest) == 1 && s.isAmbiguous(name, serverDeclares):
			return nil, &Unfit{c.Condition, ambiguous}
		case len(c.rest) == 1 && c.Kind == Forbid && s.root.required[name]:
			return nil, &Unfit{c.Condition, "requires " + name}
		case c.isRequired && !slices.ContainsFunc(r.reached, func(a Argument) bool { return a.Name == name }):
			return nil, &Unfit{c.Condition, "no " + name}
		}
	}
	for _, a := range r.reached {
		if unfit := r.admit(a); unfit != nil {
			return nil, unfit
		}
	}
	r.entered = make(map[string][]cursor, len(s.root.fields))
	for _, f := range s.root.fields {
		r.entered[f.name] = r.enter(r.paths, s.root, f.name)
		if c := r.forbiddenBy(f.name); c != nil && (s.root.required[f.name] || r.requires(f)) {
			return nil, &Unfit{c, "requires " + f.name}
		}
	}
	return r, nil
}

// admit takes note of an argument that is reached, unless it makes every call fail.
func (r *Restriction) admit(a Argument) *Unfit {
	isTop, named := a.Name == a.top, a
	named.arrived = slices.DeleteFunc(slices.Clone(a.arrived), func(c cursor) bool { return r.isGlob[c.Condition] })
	// A glob that matches only deep down finds its keys under any top-level name, so it needs no such guard.
	r.isStrict = r.isStrict || r.schema.declares(a.top) && (isTop || len(named.arrived) > 0)
	_, unfit := a.values()
	isRequired := isTop && a.IsNeeded || slices.ContainsFunc(a.arrived, func(c cursor) bool { return c.isRequired })
	if unfit == nil || unfit.Reason == ambiguous || isRequired {
		return unfit
	}
	// A call can do without a nested argument, or one for which only a glob leaves no value.
	if !isTop {
		return nil
	}
	r.leftOut[a.top] = unfit.Condition
	_, unfit = named.values()
	return unfit
}

var typesFor = map[Kind]types{Under: tString, Like: tString, Range: tNumber}

// values returns all that pass here, or nil if they cannot be listed. It fails if none can.
func (a Argument) values() (values []scalar, unfit *Unfit) {
	one, each := a.node, a.node.element()
	limits := slices.DeleteFunc(slices.Clone(a.arrived), func(c cursor) bool { return c.Kind == Forbid || c.isOnTheWay() })
	// The candidates are the first Allow's values, or else those of the schema's own enum.
	if i := slices.IndexFunc(limits, func(c cursor) bool { return c.Kind == Allow }); i >= 0 {
		values = distinct(slices.Clone(limits[i].scalars))
	} else if one.enum != nil && each.enum != nil && len(one.enum)+len(each.enum) > 0 {
		values = distinct(slices.Concat(one.choices(), each.choices()))
	}
	clash := firstClash(limits)
	for i, c := range limits {
		isListed := len(values) > 0
		values = slices.DeleteFunc(values, func(v scalar) bool { return !a.passes(c.Condition, v) })
		needed := cmp.Or(typesFor[c.Kind], tScalar)
		hasValue := len(values) > 0 || !isListed && (c.Kind == Deny || one.takes(needed) || each.takes(needed))
		hasValue = hasValue && i != clash
		switch {
		case one.isUnclear || each.isUnclear:
			return nil, &Unfit{c.Condition, ambiguous}
		case !hasValue && each.types == tObject:
			return nil, &Unfit{c.Condition, "objects in " + a.Name}
		case !hasValue:
			return nil, &Unfit{c.Condition, "no value for " + a.Name}
		}
	}
	return values, nil
}

// HasValue reports whether a condition, by itself, leaves a value that can stand here.
func (a Argument) HasValue(c *Condition) bool {
	a.arrived = []cursor{{Condition: c}}
	_, unfit := a.values()
	return unfit == nil
}

// firstClash returns the index of the first Under that leaves no value with those before it, or -1.
func firstClash(limits []cursor) int {
	var prefixes []string
	for _, c := range limits {
		prefixes = append(prefixes, c.Prefixes...)
	}
	// If any value lies under several lists, one of their prefixes does.
	clash := -1
	for _, prefix := range distinct(prefixes) {
		i := slices.IndexFunc(limits, func(c cursor) bool { return c.Kind == Under && !c.tests.pass(prefix) })
		if i < 0 {
			return -1
		}
		clash = max(clash, i)
	}
	return clash
}

// forbiddenBy returns the condition under which a top-level argument must be left out, or nil.
func (r *Restriction) forbiddenBy(name string) *Condition {
	for _, c := range r.entered[name] {
		if c.Kind == Forbid && c.hasArrived() {
			return c.Condition
		}
	}
	return r.leftOut[name]
}

// requires reports whether a condition needs a top-level argument to be there.
func (r *Restriction) requires(f *field) bool {
	return slices.ContainsFunc(r.paths, func(c cursor) bool { return c.isRequired && c.rest[0] == f.name }) ||
		r.checkDefaults(f, r.schema.root, r.paths, nil) != nil
}

// Conditions lists those that narrow the tool, which are those that reach into its schema.
func (r *Restriction) Conditions() []*Condition {
	if r == nil {
		return nil
	}
	return slices.Clone(r.conditions)
}

// Admits reports whether the schema has room here for one of an Allow's values.
func (a Argument) Admits(value jsonrpc.Value) bool {
	alone := &Condition{Kind: Allow, Values: []jsonrpc.Value{value}}
	_ = alone.compileValues() // its own condition has compiled
	return slices.ContainsFunc(alone.scalars, func(v scalar) bool { return a.passes(alone, v) })
}

// passes reports whether a value meets a condition here, alone or in a list.
func (a Argument) passes(c *Condition, value scalar) bool {
	return c.judge(value, a.node) == "" || c.judge(value, a.node.element()) == ""
}

// TakesText reports whether a string or a key can stand here, for a Deny to look at.
func (a Argument) TakesText() bool {
	return a.node.takes(tString|tObject) || a.node.element().takes(tString|tObject|tArray)
}

// Choices returns the strings that the schema's enum offers here, and that the conditions leave.
func (a Argument) Choices() (choices []string) {
	for _, value := range a.node.element().choices() {
		refuses := func(c *Condition) bool { return c.Kind == Forbid || !a.passes(c, value) }
		if value.kind == tString && !slices.ContainsFunc(a.Conditions, refuses) {
			choices = append(choices, value.text)
		}
	}
	return choices
}

// AddedByClients are keys that no schema declares: Gemini CLI's, and that of GitHub's forms.
var AddedByClients = []string{"wait_for_previous", "_ui_submitted"}
