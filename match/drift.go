package match

import (
	"maps"
	"slices"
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

// Drift compares p with later pins, in the order of the tools' names. A tool with
// so many changes that their paths would dwarf it has one, with an empty Path.
func (p *Pins) Drift(later *Pins) (drifts []Drift) {
	for _, name := range allKeys(p.byName(), later.byName()) {
		old, now := p.byName()[name], later.byName()[name]
		if slices.Equal(old, now) {
			continue
		}
		d := Drift{Name: name, Added: old == nil, Gone: now == nil}
		if !d.Gone {
			d.Changes = changes(old, now)
		}
		drifts = append(drifts, d)
	}
	return drifts
}

func allKeys[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}
