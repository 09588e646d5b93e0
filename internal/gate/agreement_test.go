package gate

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// definition is read and written by encoding/json, so it shares no code with the gate.
type definition struct {
	Name        string `json:"name"`
	InputSchema schema `json:"inputSchema"`
}

var (
	declaredKeys = list{"path", "file_path", "id", "opts"}
	otherKeys    = list{"Path", "filePath", "_id", "other", "secret"}
	ruleNames    = list{"path", "id", "file_path", "opts", "opts.path", "opts.id", "id.opts.path", "*path*", "*id", "op*"}
	texts        = []any{"d", "d/a", "d/a", "d/b.md", "d/secret", "d/../e", "e", "", `["d"]`}
	numbers      = []any{1.0, 5.0, 9.0}
	scalars      = slices.Concat(texts, numbers, []any{true})
)

type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

func some[T any](g generator, most int, next func() T) []T {
	all := []T{}
	for range g.IntN(most + 1) {
		all = append(all, next())
	}
	return all
}

func (g generator) object(depth int) schema {
	s := schema{Type: "object", Properties: map[string]schema{}}
	for _, key := range declaredKeys {
		if g.oneIn(5) {
			continue
		}
		if s.Properties[key] = g.property(key, depth); g.oneIn(8) {
			s.Required = append(s.Required, key)
		}
	}
	return s
}

func (g generator) property(key string, depth int) schema {
	s := schema{Type: pick(g, list{"", "string", "string", "string", "integer"})}
	if depth < 2 && (key == "opts" && !g.oneIn(4) || g.oneIn(12)) {
		s = g.object(depth + 1)
	} else if s.Type == "string" && g.oneIn(4) {
		s.Enum = append(some(g, 5, func() any { return pick(g, texts) }), "d/a")
	}
	if g.oneIn(4) {
		s = schema{Type: "array", Items: new(s)}
	}
	if g.oneIn(5) {
		s = schema{AnyOf: []schema{s, {Type: "null"}}}
	}
	if g.oneIn(6) {
		s.Default = g.value(s, depth+1)
	}
	return s
}

// value mostly has the schema's type, or few calls would pass.
func (g generator) value(s schema, depth int) any {
	kind := s.plain().Type
	if kind == "" || g.oneIn(12) {
		kind = pick(g, list{"string", "string", "integer", "boolean", "null", "array", "object"})
	}
	switch {
	case kind == "null", depth > 4:
		return nil
	case kind == "string":
		return pick(g, texts)
	case kind == "integer":
		return pick(g, numbers)
	case kind == "array":
		return some(g, 2, func() any { return g.value(s.element(), depth+1) })
	case kind == "object":
		return g.members(s, depth+1)
	}
	return true
}

func (g generator) members(s schema, depth int) map[string]any {
	members := map[string]any{}
	for _, key := range slices.Concat(declaredKeys, otherKeys) {
		if _, isDeclared := s.plain().Properties[key]; isDeclared && !g.oneIn(3) || g.oneIn(30) {
			member, _ := s.member(key)
			members[key] = g.value(member, depth)
		}
	}
	return members
}

func (g generator) demand() demand {
	d := demand{kind: pick(g, list{"allow", "under", "like", "deny", "range", "forbid"}), name: pick(g, ruleNames)}
	d.isOptional = d.kind != "forbid" && !g.oneIn(3)
	if d.kind == "allow" {
		d.allowed = append(some(g, 10, func() any { return pick(g, scalars) }), "d/a")
	}
	return d
}

func encode(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

// scene is one tool under some rules.
type scene struct {
	server, listed schema
	demands        []demand
	filter         string
	gate           *Gate
	isKept         bool
}

func newScene(t *testing.T, server schema, demands []demand) scene {
	t.Helper()
	var rules list
	for _, d := range demands {
		values := map[string]string{
			"allow": encode(t, d.allowed), "under": `["d"]`, "like": `["d/*"]`, "deny": `["secret"]`, "range": `[1,5]`,
		}
		rule := fmt.Sprintf(`%q:{%q:%s}`, d.kind, d.name, values[d.kind])
		if d.kind == "forbid" {
			rule = fmt.Sprintf(`"forbid":[%q]`, d.name)
		} else if d.isOptional {
			rule += fmt.Sprintf(`,"optional":[%q]`, d.name)
		}
		rules = append(rules, rule)
	}
	s := scene{server: server, demands: demands, filter: everyTool(rules...)}
	s.gate = narrowed(t, s.filter, encode(t, definition{"t", server}))
	var listed struct{ Tools []definition }
	if s.isKept = json.Unmarshal(s.gate.catalog.Result(), &listed) == nil && len(listed.Tools) == 1; s.isKept {
		s.listed = listed.Tools[0].InputSchema
	}
	return s
}

func (g generator) scene(t *testing.T, least int) scene {
	t.Helper()
	demands := some(g, 2, g.demand)
	for len(demands) < least {
		demands = append(demands, g.demand())
	}
	return newScene(t, g.object(0), demands)
}

func (s scene) fatal(t *testing.T, call any, fault string) {
	t.Helper()
	t.Fatalf("%s %s\nrules  %s\nserver %s\nlisted %s", encode(t, call), fault, s.filter, encode(t, s.server), s.gate.catalog.Result())
}

// removed lists the top-level arguments that the listed tool lacks.
func (s scene) removed() (keys list) {
	for key := range s.server.Properties {
		if _, isListed := s.listed.Properties[key]; !isListed {
			keys = append(keys, key)
		}
	}
	return keys
}

// listRefuses reports whether a call breaks an enum or a "required" that the rules wrote.
func (s scene) listRefuses(call map[string]any) bool {
	for key, listed := range s.listed.Properties {
		if call[key] == nil && slices.Contains(s.listed.Required, key) && !slices.Contains(s.server.Required, key) {
			return true
		}
		enum := listed.element().plain().Enum
		if len(listed.Enum) > 0 {
			enum = listed.Enum
		}
		elements, isArray := call[key].([]any)
		if !isArray && !isAbsent(call[key], s.server.Properties[key], false) {
			elements = []any{call[key]}
		}
		// What the server's own schema refuses is the server's to refuse.
		own := s.server.Properties[key].element()
		isOutside := func(element any) bool {
			return own.takes(element) && own.offers(element) && !slices.Contains(enum, element)
		}
		if enum != nil && slices.ContainsFunc(elements, isOutside) {
			return true
		}
	}
	return false
}

func TestTheGateAgreesWithAReferenceAndWithItsList(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	outcomes := map[string]int{}
	for range 2000 {
		s := g.scene(t, 1)
		for i := 0; i < 15 && s.isKept; i++ {
			sent := encode(t, g.members(s.server, 0))
			var call map[string]any
			if err := json.Unmarshal([]byte(sent), &call); err != nil {
				t.Fatal(err)
			}
			d := judge(s.gate, "t", sent)
			passes := d.Outcome == Allow
			if passes != referencePasses(s.demands, s.server, s.removed(), call) {
				s.fatal(t, call, fmt.Sprintf("differs from the reference: %+v", d.Violation))
			}
			if passes && s.listRefuses(call) {
				s.fatal(t, call, "passes, and the listed schema refuses it")
			}
			for _, demand := range s.demands {
				outcomes[fmt.Sprint(demand.kind, demand.isGlob(), strings.Contains(demand.name, "."), passes)]++
			}
		}
	}
	// Each of six kinds, on a name, a path and a glob, both passes and refuses.
	if len(outcomes) != 6*3*2 || slices.Min(slices.Collect(maps.Values(outcomes))) < 30 {
		t.Errorf("too few calls of one kind to show anything: %v", outcomes)
	}
}

func TestOneMoreRuleCanOnlyNarrow(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	for range 1500 {
		more := g.scene(t, 2)
		if !more.isKept {
			continue
		}
		fewer := newScene(t, more.server, more.demands[1:])
		for range 10 {
			call := g.members(more.server, 0)
			if sent := encode(t, call); judge(more.gate, "t", sent).Outcome == Allow && judge(fewer.gate, "t", sent).Outcome != Allow {
				more.fatal(t, call, "passes only with the first rule")
			}
		}
	}
}
