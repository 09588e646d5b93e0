// This file guarantees that a tool is hidden if no call could meet its conditions, or if its schema
// leaves in doubt which argument one names. Every other tool gets one Restriction, for its list and its calls.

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

	reached  []Argument            // what the conditions reach in the schema
	entered  map[string][]cursor   // each top-level argument's first step, which every call would take anew
	leftOut  map[string]*Condition // top-level arguments that a glob leaves no value for
	isStrict bool                  // a top-level argument is limited, so undeclared keys are refused
	isDeep   bool                  // there is a glob or a path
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
		narrowing = append(narrowing, a.Conditions...)
	}
	whole := sync.OnceValue(func() *Restriction {
		// It has fitted once, and the other tools could only make it unfit.
		again, _ := s.flatten().restrict(conditions, extra, func(string) bool { return false })
		return again
	})
	return &Restriction{conditions: slices.Clone(distinct(narrowing)), whole: whole}, r.advertise(definition), nil
}

func (s *flatSchema) restrict(conditions []*Condition, extra []string, serverDeclares func(string) bool) (*Restriction, *Unfit) {
	found := s.locate(conditions, false)
	r := found.Restriction
	r.extra = extra
	if found.isOver() {
		return nil, &Unfit{conditions[0], "schema too large"}
	}
	if s.root.isUnclear {
		return nil, &Unfit{conditions[0], ambiguous}
	}
	for _, c := range r.paths {
		name := strings.Join(c.rest, ".")
		switch {
		case c.isGlob: // the glob finds every spelling of its own word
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
		r.entered[f.name] = r.enter(r.paths, s.root, f.name)
		c := r.forbiddenBy(f.name)
		if c == nil {
			continue
		}
		if s.root.required[f.name] || r.requires(f) {
			return nil, &Unfit{c, "requires " + f.name}
		}
	}
	return r, nil
}

// admit takes note of an argument that is reached, unless it makes every call fail.
func (r *Restriction) admit(a Argument) *Unfit {
	isTop, named := a.Name == a.top, a
	named.arrived = slices.DeleteFunc(slices.Clone(a.arrived), func(c cursor) bool { return c.isGlob })
	// A glob that matches only deep down finds its keys under any top-level name, so it needs no such guard.
	isNamed := isTop || len(named.arrived) > 0
	if isNamed && r.schema.declares(a.top) {
		r.isStrict = true
	}
	_, unfit := a.values()
	serverNeedsIt := isTop && a.IsNeeded
	isRequired := serverNeedsIt || slices.ContainsFunc(a.arrived, func(c cursor) bool { return c.isRequired })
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
	each := a.element()
	limits := slices.DeleteFunc(slices.Clone(a.arrived), func(c cursor) bool { return c.Kind == Forbid || c.isOnTheWay() })
	// The candidates are the first Allow's values, or else those of the schema's own enum.
	if i := slices.IndexFunc(limits, func(c cursor) bool { return c.Kind == Allow }); i >= 0 {
		values = distinct(slices.Clone(limits[i].scalars))
	} else if a.enum != nil && each.enum != nil && len(a.enum)+len(each.enum) > 0 {
		values = distinct(slices.Concat(a.choices(), each.choices()))
	}
	clash := firstClash(limits)
	for i, c := range limits {
		isListed := len(values) > 0
		values = slices.DeleteFunc(values, func(v scalar) bool { return !a.passes(c.Condition, v) })
		needed := cmp.Or(typesFor[c.Kind], tScalar)
		typeFits := c.Kind == Deny || a.takes(needed) || each.takes(needed)
		hasUnlisted := !isListed && typeFits
		hasValue := len(values) > 0 || hasUnlisted
		switch {
		case a.isUnclear || each.isUnclear:
			return nil, &Unfit{c.Condition, ambiguous}
		case hasValue && i != clash:
		case each.types == tObject:
			return nil, &Unfit{c.Condition, "objects in " + a.Name}
		default:
			return nil, &Unfit{c.Condition, "no value for " + a.Name}
		}
	}
	return values, nil
}

// HasValue reports whether a condition, by itself, leaves a value that can stand here.
func (n *node) HasValue(c *Condition) bool {
	_, unfit := Argument{node: n, arrived: []cursor{{Condition: c}}}.values()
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
		i := slices.IndexFunc(limits, func(c cursor) bool { return c.Kind == Under && !c.Takes(prefix) })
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
	return r.conditions
}

// Admits reports whether the schema has room here for one of an Allow's values.
func (a Argument) Admits(value jsonrpc.Value) bool {
	alone := &Condition{Kind: Allow, Values: []jsonrpc.Value{value}}
	_ = alone.compileValues() // its own condition has compiled
	return slices.ContainsFunc(alone.scalars, func(v scalar) bool { return a.passes(alone, v) })
}

// passes reports whether a value meets a condition here, alone or in a list.
func (a Argument) passes(c *Condition, value scalar) bool {
	return c.judge(value, a.node) == "" || c.judge(value, a.element()) == ""
}

// TakesText reports whether a string or a key can stand here, for a Deny to look at.
func (a Argument) TakesText() bool {
	return a.takes(tString|tObject) || a.element().takes(tString|tObject|tArray)
}

// AddedByClients are keys that no schema declares: Gemini CLI's, and that of GitHub's forms.
var AddedByClients = []string{"wait_for_previous", "_ui_submitted"}
