// This file guarantees that a condition reaches every key that a server could read as its name,
// by the same steps in a schema and in a call.

package arguments

import (
	"slices"
	"strings"
)

// cursor is a condition on its way along its name. With no steps left, it has arrived.
type cursor struct {
	*Condition
	rest       []string
	isRequired bool
	isGlob     bool
}

func (c cursor) hasArrived() bool { return len(c.rest) == 0 }

func (c cursor) isOnTheWay() bool { return len(c.rest) > 0 }

// after returns the cursor so many steps on.
func (c cursor) after(steps int) cursor {
	c.rest = c.rest[min(steps, len(c.rest)):]
	return c
}

// enter takes one step, into the member of an object that has the schema n. It serves
// both the search of the schema and the walk of a call.
func (r *Restriction) enter(at []cursor, n *node, key string) (next []cursor) {
	loose := loosen(key)
	for _, c := range at {
		switch {
		case c.hasArrived() && c.Kind == Deny: // it looks at all that lies below
			next = append(next, c)
		case c.hasArrived():
		case key == c.rest[0], loose == loosen(c.rest[0]) && !n.tellsApart(key, c.rest[0]):
			next = append(next, c.after(1))
		// MongoDB and its like take several steps in one key, as in {"user.ssn": 1}.
		case strings.Contains(key, ".") && strings.HasPrefix(loosen(strings.Join(c.rest, "."))+".", loose+"."):
			next = append(next, c.after(strings.Count(loose, ".")+1))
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

// tellsApart reports whether two spellings are both declared, such as id and _id, and so are two arguments.
func (n *node) tellsApart(a, b string) bool { return n.byName[a] != nil && n.byName[b] != nil }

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

	top string // the first of those keys
	*node
	arrived []cursor // the conditions that name it, and not what it lies in
}

// maxNested bounds a listing of nested arguments. No check of a call depends on it.
const maxNested = 2000

// search lists the arguments of a schema: all of them, or only those that a name reaches.
type search struct {
	*Restriction
	wantsAll bool
	above    []*node
	nested   int
	spent    int // of the schema's budget
}

// isOver ends a search. A listing goes no deeper past the budget, which leaves as much again for the paths.
func (s *search) isOver() bool { return s.spent > 2*s.schema.budget }

func (s *search) members(n *node, at []cursor, path []string) {
	looksEverywhere := s.wantsAll || s.globs != nil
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
			isWanted := hasRoom && looksEverywhere && !slices.Contains(s.above, inner)
			if isWanted || slices.ContainsFunc(next, cursor.isOnTheWay) {
				s.nested += len(inner.fields)
				s.members(inner, next, below)
			}
		}
	}
	s.above = s.above[:len(s.above)-1]
	isBareObject := n.takes(tObject) && len(n.fields)+len(n.enum) == 0
	isFreeForm := n.isOpen || n.isUnclear || isBareObject
	if path == nil || !isFreeForm { // the top level never is
		return
	}
	for _, c := range at {
		if c.isOnTheWay() && n.byName[c.rest[0]] == nil {
			s.note(append(path, c.rest...), n.others, []cursor{c.after(len(c.rest))}, nil, false)
		}
	}
	if n.names(tObject) {
		s.note(append(path, "*"), n.others, nil, nil, false)
	}
}

// note keeps an argument. A Deny that came from outside it judges it, but does not name it.
func (s *search) note(path []string, n *node, at, outside []cursor, isNeeded bool) {
	a := Argument{Name: strings.Join(path, "."), top: path[0], node: n, IsNeeded: isNeeded}
	s.spent += 2*partCost + 3*len(a.Name)
	isOutside := arrivals(outside)
	for _, c := range at {
		if c.isOnTheWay() {
			continue
		}
		a.Conditions = append(a.Conditions, c.Condition)
		if !isOutside[c.Condition] {
			a.arrived = append(a.arrived, c)
			s.spent += len(n.enum) + len(n.element().enum)
		}
	}
	if s.wantsAll || a.arrived != nil {
		a.Holder = strings.Join(path[:len(path)-1], ".")
		s.reached = append(s.reached, a)
	}
}

// Arguments lists all that the schema declares, each with the conditions that judge it.
func (s *Schema) Arguments(conditions ...*Condition) []Argument {
	return s.list(conditions, true)
}

func (s *Schema) list(conditions []*Condition, wantsAll bool) []Argument {
	found := s.flatten().locate(conditions, wantsAll)
	if found.isOver() {
		return Unlisted()
	}
	return found.reached
}

// Unlisted stands for arguments that are too many to list: any key, with no limit shown.
func Unlisted() []Argument {
	return []Argument{{Name: "*", node: &node{shape: shape{types: tAny}}}}
}

// Reached lists only the arguments that a condition names. A schema that was not read may have them.
func (s *Schema) Reached(c *Condition) []Argument {
	return s.list([]*Condition{c}, false)
}

// locate searches the schema. A search that is over may have missed an argument.
func (s *flatSchema) locate(conditions []*Condition, wantsAll bool) *search {
	r := &Restriction{schema: s, leftOut: map[string]*Condition{}, entered: map[string][]cursor{}}
	for _, c := range conditions {
		steps := strings.Split(c.Name, ".")
		// A name that the tool declares just as it is written means that argument.
		switch {
		case s.declares(c.List):
			steps = []string{c.List}
		case s.declares(c.Name):
			steps = []string{c.Name}
		case c.glob != nil:
			r.globs, r.isDeep = append(r.globs, cursor{Condition: c, isGlob: true}), true
			r.paths = append(r.paths, s.ownWords(c)...)
			continue
		}
		r.paths = append(r.paths, cursor{c, steps, c.needsValue(), false})
		r.isDeep = r.isDeep || len(steps) > 1
	}
	found := &search{Restriction: r, wantsAll: wantsAll}
	found.members(s.root, r.paths, nil)
	return found
}

// ownWords requires the top-level argument that a glob spells without its stars, such as namespace
// for *namespace: left out, it would be the server's to pick. One that can have no value stays out.
func (s *flatSchema) ownWords(c *Condition) (required []cursor) {
	if !c.needsValue() {
		return nil
	}
	word := strings.Join(c.glob, "")
	for _, f := range s.root.fields {
		if s.declares(f.name) && loosen(f.name) == word && f.HasValue(c) {
			required = append(required, cursor{c, []string{f.name}, true, true})
		}
	}
	return required
}
