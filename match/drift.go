package match

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Drift is how one tool differs between two sets of pins. If it is neither added
// nor gone, it has changed.
type Drift struct {
	Name        string
	Added, Gone bool
	Changes     []Change // none for a tool that is gone
}

// Change is one field that differs. Old and New are JSON, or "" where it is absent.
type Change struct {
	Path     string // such as inputSchema.required[0]
	Old, New string
}

// Drift compares p with later pins, in the order of the tools' names.
func (p *Pins) Drift(later *Pins) (drifts []Drift) {
	for _, name := range allKeys(p.byName(), later.byName()) {
		old, now := p.byName()[name], later.byName()[name]
		d := Drift{Name: name, Added: old == nil, Gone: now == nil}
		if !d.Gone {
			d.compare("", old, now)
		}
		if !slices.Equal(old, now) {
			drifts = append(drifts, d)
		}
	}
	return drifts
}

func allKeys(a, b map[string][]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// compare takes the values that each side has at a path: none, one, or several
// where a key or a tool's name is repeated.
func (d *Drift) compare(path string, old, now []string) {
	if slices.Equal(old, now) {
		return
	}
	a, b := jsonrpc.Value(strings.Join(old, ", ")), jsonrpc.Value(strings.Join(now, ", "))
	oldParts, newParts := parts(a), parts(b)
	switch {
	case len(old) > 1 || len(now) > 1 || len(newParts) == 0:
	case b.IsObject() && (a.IsObject() || old == nil), a.IsArray() && b.IsArray() && len(oldParts) == len(newParts):
		for _, step := range allKeys(oldParts, newParts) {
			d.compare(path+step, oldParts[step], newParts[step])
		}
		return
	}
	d.Changes = append(d.Changes, Change{strings.TrimPrefix(path, "."), string(a), string(b)})
}

// parts returns an object's or array's values, by the step of a path that leads to each.
func parts(v jsonrpc.Value) map[string][]string {
	steps := map[string][]string{}
	for element := range v.Elements() {
		steps[fmt.Sprintf("[%d]", len(steps))] = []string{string(element)}
	}
	for key, value := range v.Members() {
		step := "." + string(key[1:len(key)-1])
		if len(step) == 1 || strings.ContainsAny(step[1:], `.[]\ `) {
			step = "[" + string(key) + "]"
		}
		steps[step] = append(steps[step], string(value))
	}
	return steps
}
