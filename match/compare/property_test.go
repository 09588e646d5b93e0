//go:build !minimal

package compare

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

var pairs = flag.Int("pairs", 1000, "how many pairs of policies each property test tries")

func TestAnAddedRuleLetsNothingNewThrough(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 2))}
	for tried := 0; tried < *pairs; {
		g.newServer()
		old := g.draft()
		now := g.withRule(old)
		before, after := g.gate(t, old), g.gate(t, now)
		if before == nil || after == nil {
			continue
		}
		tried++
		if news := g.news(t, before, after); len(news) > 0 {
			t.Fatalf("only the added rule lets through %v\n%s", news, g.show(t, old, now))
		}
	}
}

func TestEveryLooserPolicyIsReported(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(3, 4))}
	looser, falseAlarms := 0, 0
	for tried := 0; tried < *pairs; {
		g.newServer()
		old := g.draft()
		now := g.mutate(old)
		if g.oneIn(4) {
			now = g.mutate(now)
		}
		if g.oneIn(2) {
			old, now = now, old
		}
		before, after := g.gate(t, old), g.gate(t, now)
		if before == nil || after == nil {
			continue
		}
		tried++
		changes, err := Widenings(old.policy(t), now.policy(t))
		if err != nil {
			t.Fatal(err)
		}
		news := g.news(t, before, after)
		for tool, request := range news {
			explains := func(c Change) bool {
				if tool == "" {
					return c.Kind == "resources"
				}
				return slices.Contains(c.Tools, tool) || len(c.Tools) == 0 && c.Kind != "resources"
			}
			if !slices.ContainsFunc(changes, explains) {
				t.Fatalf("%s now passes, and the changes are %v\n%s", request, changes, g.show(t, old, now))
			}
		}
		if len(news) > 0 {
			looser++
		} else if changes != nil {
			falseAlarms++
		}
	}
	t.Logf("of %d pairs, %d are looser, and %d more are reported though nothing new was seen to pass", *pairs, looser, falseAlarms)
	if quiet := *pairs - looser - falseAlarms; looser < *pairs/10 || quiet < *pairs/3 {
		t.Errorf("only %d pairs are looser, and %d are quiet", looser, quiet)
	}
}

// What the policies, servers and calls are made of. The lists are short, so that their parts meet.
var (
	toolNames = []string{"get", "put", "drop"}
	toolGlobs = []string{"*", "*", "*t", "get", "put", "drop", "PUT", "d*"}
	names     = []string{"mode", "mode", "*mode", "*mode", "*mode", "path", "*path", "*path", "opts.path", "mode,path", "*"}
	schemas   = []string{
		`{"type":"string"}`, `{"type":"string"}`, `{}`, `{"type":"string","default":"force"}`,
		`{"enum":["safe","force"],"default":"force"}`, `{"enum":["safe","force","d/a"],"default":"force"}`,
		`{"type":"integer","default":9}`, `{"enum":[1,7,9],"default":9}`, `{"type":"boolean","default":true}`,
		`{"type":"array","items":{"type":"string"}}`, `{"type":["string","null"],"default":null}`,
	}
	objects = []string{
		`{"type":"object"}`, `{"type":"object","properties":{"path":{"type":"string","default":"e"}}}`,
		`{"type":"object","properties":{"mode":{"enum":["safe","force"]}},"default":{"mode":"force","path":"e"}}`,
	}
	kinds   = []string{"allow", "allow", "under", "like", "deny", "deny", "range", "forbid"}
	written = map[string][]string{
		"allow": {`"safe"`, `"safe"`, `"force"`, `"e"`, `7`, `"7"`, `false`, `"true"`, `"${A}"`},
		"under": {`"d"`, `"d/a"`, `"e"`, `"safe"`, `"${A}"`, `"${configDir}/d"`},
		"like":  {`"*"`, `"s*"`, `"d/*"`, `"**"`, `"e"`, `"${A}"`},
		"deny":  {`"safe"`, `"force"`, `"f*"`, `"*e"`, `"d/a"`, `"!force"`, `"!safe"`, `"{e,!force}"`, `"${A}"`, `"${configDir}/d"`},
		"range": {`1`, `2`, `7`, `"7"`, `9`, `"${A}"`},
	}
	variables = []string{"safe", "force", "7", "d", "!force", "e,!safe"}
	sent      = []string{
		`"safe"`, `"safe"`, `"force"`, `"e"`, `"d"`, `"d/a"`, `"d/b"`, `"/p/d"`, `"7"`, `"true"`, `1`, `2`, `7`, `9`, `true`, `false`, `null`,
		`[]`, `["safe"]`, `["d/a","e"]`, `{}`, `{"path":"d/a"}`, `{"path":"safe"}`, `{"path":7}`, `{"path":"e","mode":"force"}`,
	}
	sentKeys  = []string{"mode", "mode", "path", "path", "sub_mode", "opts", "mode,path", "extra", "Path"}
	resources = []string{"r://a", "r://a/b", "r://c", "*"}
)

// draft is a policy in a form that is easy to change.
type draft struct {
	lists   map[string][]string // by their keys in a filter
	flags   map[string]bool
	demands []demand
	pins    []string // nil if they are off
}

// demand is an argument rule with one condition.
type demand struct {
	tools, except, kind, name string
	values                    []string
	isOptional, isOnDisk      bool
}

func (d draft) clone() draft {
	return draft{maps.Clone(d.lists), maps.Clone(d.flags), slices.Clone(d.demands), slices.Clone(d.pins)}
}

func (d draft) filter() string {
	var members, rules []string
	for _, key := range slices.Sorted(maps.Keys(d.lists)) {
		members = append(members, fmt.Sprintf("%q:%s", key, encode(d.lists[key])))
	}
	for _, c := range d.demands {
		rule := fmt.Sprintf(`{"tools":[%q],%q:{%q:[%s]}`, c.tools, c.kind, c.name, strings.Join(c.values, ","))
		if c.kind == "forbid" {
			rule = fmt.Sprintf(`{"tools":[%q],"forbid":[%q]`, c.tools, c.name)
		} else if c.isOptional {
			rule += fmt.Sprintf(`,"optional":[%q]`, c.name)
		}
		if c.except != "" {
			rule += fmt.Sprintf(`,"except":[%q]`, c.except)
		}
		isOnDisk := c.isOnDisk && slices.Contains([]string{"under", "like", "deny"}, c.kind)
		rules = append(rules, rule+fmt.Sprintf(`,"onDisk":%t}`, isOnDisk))
	}
	if rules != nil {
		members = append(members, `"arguments":[`+strings.Join(rules, ",")+`]`)
	}
	return strings.Join(append(members, fmt.Sprintf(`"readOnly":%t,"ignoreCase":%t`, d.flags["readOnly"], d.flags["ignoreCase"])), ",")
}

func (d draft) policy(t *testing.T) Policy { return policyOf(t, d.filter(), d.pins...) }

type generator struct {
	*rand.Rand
	server   []string // its definitions
	variable string   // what ${A} holds
}

func (g *generator) oneIn(n int) bool          { return g.IntN(n) == 0 }
func (g *generator) pick(from []string) string { return from[g.IntN(len(from))] }

func (g *generator) newServer() {
	g.server, g.variable = nil, g.pick(variables)
	for _, name := range toolNames {
		g.server = append(g.server, g.definition(name))
	}
}

func (g *generator) definition(name string) string {
	properties := []string{`"mode":` + g.pick(schemas)}
	for _, key := range []string{"path", "path", "sub_mode", "mode,path"}[g.IntN(2):] {
		isNew := !strings.Contains(strings.Join(properties, ""), `"`+key+`":`)
		if isNew && g.oneIn(len(key)/2) {
			properties = append(properties, `"`+key+`":`+g.pick(schemas))
		}
	}
	if g.oneIn(2) {
		properties = append(properties, `"opts":`+g.pick(objects))
	}
	return fmt.Sprintf(`{"name":%q,"annotations":{"readOnlyHint":%t},"inputSchema":{"properties":{%s},"required":[%s]}}`,
		name, g.oneIn(2), strings.Join(properties, ","), g.pick([]string{``, ``, ``, `"mode"`}))
}

func (g *generator) draft() draft {
	d := draft{lists: map[string][]string{}, flags: map[string]bool{}}
	if !g.oneIn(10) {
		d.pins = slices.Clone(g.server)
	}
	for range g.IntN(4) {
		d.demands = append(d.demands, g.demand())
	}
	for range g.IntN(3) {
		d = g.mutate(d)
	}
	return d
}

func (g *generator) demand() demand {
	c := demand{tools: g.pick(toolGlobs), kind: g.pick(kinds), name: g.pick(names), isOptional: g.oneIn(3), isOnDisk: g.oneIn(8)}
	if g.oneIn(8) {
		c.except = g.pick(toolNames)
	}
	for c.kind != "forbid" && (c.values == nil || g.oneIn(2)) {
		c.values = append(c.values, g.pick(written[c.kind]))
	}
	if c.kind == "range" {
		c.values = []string{g.pick(written[c.kind][:3]), g.pick(written[c.kind][2:])}
	}
	return c
}

// withRule adds something that is meant to refuse more.
func (g *generator) withRule(d draft) draft {
	d = d.clone()
	switch choice := g.IntN(16); {
	case choice == 0:
		d.lists["excludeGlob"] = append(slices.Clip(d.lists["excludeGlob"]), g.pick(toolGlobs))
	case choice == 1:
		d.flags["readOnly"] = true
	case choice == 2 && d.pins == nil:
		d.pins = g.server[1:]
	case choice == 3 && d.demands == nil && d.lists["resources"] == nil:
		d.lists["resources"] = []string{g.pick(resources)}
	default:
		d.demands = slices.Insert(d.demands, g.IntN(len(d.demands)+1), g.demand())
	}
	return d
}

// mutate makes one step, which the caller also takes backwards.
func (g *generator) mutate(d draft) draft {
	d = d.clone()
	extend := func(key string, from []string) { d.lists[key] = append(slices.Clip(d.lists[key]), g.pick(from)) }
	switch choice := g.IntN(24); {
	case choice < 2:
		extend(g.pick([]string{"includeGlob", "excludeGlob", "readOnlyExcept"}), toolGlobs)
	case choice == 2:
		extend(g.pick([]string{"include", "exclude", "includeRegex", "excludeRegex"}), toolNames)
	case choice == 3:
		extend("resources", resources)
	case choice == 4:
		extend("extraArguments", sentKeys)
	case choice == 5:
		key := g.pick([]string{"readOnly", "ignoreCase"})
		d.flags[key] = !d.flags[key]
	case choice == 6 && g.oneIn(2):
		d.pins = nil
	case choice < 8 && len(d.pins) > 1:
		i := g.IntN(len(d.pins))
		d.pins = slices.Delete(d.pins, i, i+1)
		if g.oneIn(2) {
			d.pins = append(d.pins, g.definition(g.pick(toolNames)))
		}
	case choice < 11 || d.demands == nil:
		d.demands = append(d.demands, g.demand())
	default:
		g.change(&d.demands[g.IntN(len(d.demands))])
		g.Shuffle(len(d.demands), func(i, j int) { d.demands[i], d.demands[j] = d.demands[j], d.demands[i] })
	}
	return d
}

func (g *generator) change(c *demand) {
	other := g.demand()
	switch choice := g.IntN(14); {
	case choice == 0:
		c.tools = other.tools
	case choice == 1:
		c.except = g.pick(toolNames)
	case choice == 2:
		c.name = other.name
	case choice == 3:
		c.isOptional = !c.isOptional
	case choice == 4:
		c.isOnDisk = !c.isOnDisk
	case choice == 5, c.kind == "forbid":
		c.kind, c.values = other.kind, other.values
	case choice == 6, c.kind == "range":
		c.values = slices.Clone(c.values)
		c.values[g.IntN(len(c.values))] = g.pick(written[c.kind])
	default:
		c.values = append(slices.Clip(c.values), g.pick(written[c.kind]))
	}
}

func (g *generator) show(t *testing.T, old, now draft) string {
	t.Helper()
	return fmt.Sprintf("old: %s\nnow: %s\nserver: %s\nold pins: %s\nnew pins: %s\nA=%s", old.filter(), now.filter(), g.server, old.pins, now.pins, g.variable)
}

// gate returns nil for a policy with a mistake, which does not count as a rule.
func (g *generator) gate(t *testing.T, d draft) *gate.Gate {
	t.Helper()
	filled := policyOf(t, strings.NewReplacer("${A}", g.variable, "${configDir}", "/p").Replace(d.filter()), d.pins...)
	filter, err := match.Compile(match.Policy{Rules: filled.Rules, Pins: filled.Pins, AllowEmpty: true, Disk: diskWithoutLinks})
	if err != nil {
		return nil
	}
	pages := gate.NewPages()
	if _, err := pages.Add([]byte(`{"tools":[` + strings.Join(g.server, ",") + `]}`)); err != nil {
		t.Fatal(err)
	}
	catalog, judge := gate.NewCatalog(pages, filter, false, gate.Stamp{}), gate.New(filter)
	if catalog.Summary().Err != nil {
		return nil
	}
	judge.Fill(catalog, nil)
	return judge
}

func diskWithoutLinks() func(string, bool) ([]string, error) {
	return func(path string, isStrict bool) ([]string, error) {
		if isStrict && !strings.HasPrefix(path, "/") {
			return nil, fmt.Errorf("%q is not absolute", path)
		}
		return nil, nil
	}
}

// news returns requests that only the later gate lets through: at most one for each tool, and under "" for resources.
func (g *generator) news(t *testing.T, before, after *gate.Gate) map[string]string {
	t.Helper()
	found := map[string]string{}
	admit := func(at *gate.Gate, method, params string) gate.Decision {
		frame, err := gate.Read(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
		if err != nil {
			t.Fatal(err)
		}
		return at.Admit(frame, gate.Stamp{}, false, false)
	}
	try := func(tool, method, params string) gate.Decision {
		d := admit(after, method, params)
		if d.Outcome == gate.Allow && admit(before, method, params).Outcome != gate.Allow {
			found[tool] = params
		}
		return d
	}
	for _, uri := range resources {
		try("", "resources/read", fmt.Sprintf(`{"uri":"%s/x"}`, uri))
	}
	for _, tool := range toolNames {
		isListed := func(at *gate.Gate) bool {
			return at.Judge(gate.Call{Name: tool, NameOnly: true}, gate.Stamp{}).Outcome == gate.Allow
		}
		if !isListed(after) {
			continue
		}
		if !isListed(before) {
			found[tool] = "the listing of " + tool
		}
		try(tool, "tools/call", fmt.Sprintf(`{"name":%q,"_meta":{"fastmcp":{"version":"1"}}}`, tool))
		// A call changes one key at a time, and first the one that is refused, so that many pass.
		call := map[string]json.RawMessage{}
		for i := 0; i < 60 && found[tool] == ""; i++ {
			d := try(tool, "tools/call", fmt.Sprintf(`{"name":%s,"arguments":%s}`, jsonrpc.Quote(tool), encode(call)))
			key := g.pick(sentKeys)
			if d.Violation != nil {
				key, _, _ = strings.Cut(d.Violation.Argument, ".")
			}
			if call[key] != nil && g.oneIn(4) {
				delete(call, key)
			} else {
				call[key] = json.RawMessage(g.pick(sent))
			}
		}
	}
	return found
}
