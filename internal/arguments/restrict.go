package arguments

import (
	"cmp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Restriction is all that the conditions demand of one tool. It is immutable.
type Restriction struct {
	schema *Schema
	paths  []cursor     // the names that start at the top
	globs  []*Condition // the names that may match anywhere
	extra  []string     // keys that clients add

	reached  []Argument            // what the conditions reach in the schema
	leftOut  map[string]*Condition // top-level arguments that a glob leaves no value for
	isStrict bool                  // a top-level argument is limited, so undeclared keys are refused
	isDeep   bool                  // there is a glob or a path
}

// cursor is a condition on its way along its name. With no steps left, it has arrived.
type cursor struct {
	*Condition
	rest       []string
	isRequired bool
}

// enter takes one step, into the member of an object that has the schema n. It serves
// both the search of the schema and the walk of a call.
func (r *Restriction) enter(at []cursor, n *node, key, loose string) (next []cursor) {
	for _, c := range at {
		switch {
		case len(c.rest) == 0 && c.Kind == Deny: // it looks at all that lies below
			next = append(next, c)
		case len(c.rest) == 0:
		// Two spellings that are both declared, such as id and _id, are two arguments.
		case key == c.rest[0], (n.byName[key] == nil || n.byName[c.rest[0]] == nil) && loose == loosen(c.rest[0]):
			next = append(next, cursor{c.Condition, c.rest[1:], c.isRequired})
		}
	}
	for _, c := range r.globs {
		if c.matchesKey(loose) {
			next = append(next, cursor{Condition: c})
		}
	}
	return next
}

// Argument is a place that a schema has for a value.
type Argument struct {
	Name       string       // the keys that lead to it, with dots; * stands for any key
	Conditions []*Condition // those that judge it

	top      string // the first of those keys
	node     *node
	arrived  []cursor // the conditions that name it, and not what it lies in
	isNeeded bool     // by the server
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
}

func (s *search) members(n *node, at []cursor, path []string) {
	s.above = append(s.above, n)
	for _, f := range n.fields {
		next, below := s.enter(at, n, f.name, loosen(f.name)), append(path, f.name)
		s.note(below, f.node, next, at, n.required[f.name])
		isOnPath := slices.ContainsFunc(next, func(c cursor) bool { return len(c.rest) > 0 })
		for _, inner := range slices.Compact([]*node{f.node, f.element(), f.element().element()}) {
			// A recursive schema is listed once, but a path is followed to its end.
			if isOnPath || (s.wantsAll || s.globs != nil) && s.nested < maxNested && !slices.Contains(s.above, inner) {
				s.nested += len(inner.fields)
				s.members(inner, next, below)
			}
		}
	}
	s.above = s.above[:len(s.above)-1]
	if path == nil || !n.isFreeForm() {
		return
	}
	for _, c := range at {
		if len(c.rest) > 0 && n.byName[c.rest[0]] == nil {
			s.note(append(path, c.rest...), n.others, []cursor{{c.Condition, nil, c.isRequired}}, nil, false)
		}
	}
	if n.names(tObject) {
		s.note(append(path, "*"), n.others, nil, nil, false)
	}
}

func (s *search) note(path []string, n *node, at, outside []cursor, isNeeded bool) {
	a := Argument{top: path[0], node: n, isNeeded: isNeeded}
	for _, c := range at {
		if len(c.rest) > 0 {
			continue
		}
		a.Conditions = append(a.Conditions, c.Condition)
		if !slices.ContainsFunc(outside, func(o cursor) bool { return o.Condition == c.Condition && len(o.rest) == 0 }) {
			a.arrived = append(a.arrived, c)
		}
	}
	if s.wantsAll || a.arrived != nil {
		a.Name = strings.Join(path, ".")
		s.found = append(s.found, a)
	}
}

// Arguments lists all that the schema declares, each with the conditions that judge it.
func (s *Schema) Arguments(conditions ...*Condition) []Argument {
	return s.locate(conditions, true).reached
}

// Reached lists only the arguments that a condition names.
func (s *Schema) Reached(c *Condition) []Argument { return s.locate([]*Condition{c}, false).reached }

func (s *Schema) locate(conditions []*Condition, wantsAll bool) *Restriction {
	r := &Restriction{schema: s, leftOut: map[string]*Condition{}}
	for _, c := range conditions {
		// A name that the tool declares just as it is written means that argument.
		switch {
		case s.declared[c.List] > 0:
			r.paths = append(r.paths, cursor{c, []string{c.List}, !c.MayBeAbsent()})
		case s.declared[c.Name] > 0:
			r.paths = append(r.paths, cursor{c, []string{c.Name}, !c.Optional && c.Kind != Forbid && c.Kind != Deny})
		case c.glob != nil:
			r.globs, r.isDeep = append(r.globs, c), true
		default:
			r.paths = append(r.paths, cursor{c, strings.Split(c.Name, "."), !c.MayBeAbsent()})
			r.isDeep = r.isDeep || strings.Contains(c.Name, ".")
		}
	}
	listing := search{Restriction: r, wantsAll: wantsAll}
	listing.members(s.root, r.paths, nil)
	r.reached = listing.found
	return r
}

// Unfit is why no call to a tool could meet a condition, so that the tool is hidden.
type Unfit struct {
	Condition *Condition
	Reason    string
}

const ambiguous = "ambiguous schema"

// Restrict applies the conditions that cover a tool. Even where they reach nothing in the
// schema, they judge its calls. The extra keys are never refused for being undeclared.
// serverDeclares reports whether any tool of the server has a name just as it is written.
func Restrict(s *Schema, conditions []*Condition, extra []string, serverDeclares func(name string) bool) (*Restriction, *Unfit) {
	r := s.locate(conditions, false)
	r.extra = extra
	if s.root.isUnclear {
		return nil, &Unfit{conditions[0], ambiguous}
	}
	for _, c := range r.paths {
		name := strings.Join(c.rest, ".")
		switch {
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
	for _, f := range s.root.fields {
		if c := r.forbiddenBy(f.name); c != nil && (s.root.required[f.name] || r.requiredBy(f) != nil) {
			return nil, &Unfit{c, "requires " + f.name}
		}
	}
	return r, nil
}

// admit takes note of an argument that is reached, unless it makes every call fail.
func (r *Restriction) admit(a Argument) *Unfit {
	isTop := a.Name == a.top
	r.isStrict = r.isStrict || r.schema.declared[a.top] > 0 && (isTop || slices.ContainsFunc(a.arrived, r.isNamed))
	_, unfit := a.values()
	switch {
	case unfit == nil:
	case unfit.Reason == ambiguous, slices.ContainsFunc(a.arrived, func(c cursor) bool { return c.isRequired }):
		return unfit
	case isTop && (a.isNeeded || r.isNamed(cursor{Condition: unfit.Condition})):
		return unfit
	case isTop:
		r.leftOut[a.top] = unfit.Condition
	}
	return nil
}

func (r *Restriction) isNamed(c cursor) bool { return !slices.Contains(r.globs, c.Condition) }

// values returns all that pass here, or nil if they cannot be listed. It fails if none can.
func (a Argument) values() (values []scalar, unfit *Unfit) {
	one, each := a.node, a.node.element()
	limits := slices.DeleteFunc(slices.Clone(a.arrived), func(c cursor) bool { return c.Kind == Forbid })
	if i := slices.IndexFunc(limits, func(c cursor) bool { return c.Kind == Allow }); i >= 0 {
		seen := map[scalar]int{}
		values = slices.DeleteFunc(slices.Clone(limits[i].scalars), func(v scalar) bool { seen[v]++; return seen[v] > 1 })
	} else if one.enum != nil && each.enum != nil && !each.takes(tObject&^tUnnamed) || len(one.enum) > 0 && one == each {
		values = slices.Compact(slices.Concat(one.choices(), each.choices()))
	}
	var prefixes []string
	for _, c := range limits {
		isListed := len(values) > 0
		values = slices.DeleteFunc(values, func(v scalar) bool { return c.judge(v, one) != "" && c.judge(v, each) != "" })
		needed := cmp.Or(map[Kind]types{Under: tString, Like: tString, Range: tNumber}[c.Kind], tScalar)
		hasValue := len(values) > 0 || !isListed && (c.Kind == Deny || one.takes(needed) || each.takes(needed))
		if c.Kind == Under {
			prefixes = commonPrefixes(prefixes, c.Prefixes)
			hasValue = hasValue && prefixes != nil
		}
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

// forbiddenBy returns the condition under which a top-level argument must be left out, or nil.
func (r *Restriction) forbiddenBy(name string) *Condition {
	for _, c := range r.enter(r.paths, r.schema.root, name, loosen(name)) {
		if c.Kind == Forbid && len(c.rest) == 0 {
			return c.Condition
		}
	}
	return r.leftOut[name]
}

// requiredBy returns the condition under which a top-level argument must be there, or nil.
func (r *Restriction) requiredBy(f *field) *Condition {
	for _, c := range r.paths {
		if c.isRequired && c.rest[0] == f.name {
			return c.Condition
		}
	}
	return (&walk{Restriction: r}).refusesDefault(f, r.schema.root, r.paths)
}

// Conditions lists those that narrow the tool, which are those that reach into its schema.
func (r *Restriction) Conditions() (conditions []*Condition) {
	if r == nil {
		return nil
	}
	for _, a := range r.reached {
		for _, c := range a.arrived {
			if !slices.Contains(conditions, c.Condition) {
				conditions = append(conditions, c.Condition)
			}
		}
	}
	return conditions
}

// Admits reports whether the schema has room here for one of an Allow's values.
func (a Argument) Admits(value jsonrpc.Value) bool {
	alone := &Condition{Kind: Allow, Values: []jsonrpc.Value{value}}
	_ = alone.compileValues() // its own condition has compiled
	_, unfit := Argument{node: a.node, arrived: []cursor{{Condition: alone}}}.values()
	return unfit == nil
}

// TakesText reports whether a string or a key can stand here, for a Deny to look at.
func (a Argument) TakesText() bool {
	return a.node.takes(tString|tObject) || a.node.element().takes(tString|tObject|tArray)
}

// Choices returns the strings that the schema's enum offers here.
func (a Argument) Choices() (choices []string) {
	for _, value := range a.node.element().choices() {
		if value.kind == tString {
			choices = append(choices, value.text)
		}
	}
	return choices
}

// IsNeeded reports whether the server requires the argument.
func (a Argument) IsNeeded() bool { return a.isNeeded }
