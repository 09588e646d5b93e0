//go:build !minimal

package match

import (
	"bytes"
	"cmp"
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

// Drift compares p with later pins, in the order of the tools' names. A tool with
// so many changes that their paths would dwarf it has one, with an empty Path.
func (p *Pins) Drift(later *Pins) (drifts []Drift) {
	before, after := p.byName(), later.byName()
	for _, name := range differing(before, after) {
		d := Drift{Name: name, Added: before[name] == nil, Gone: after[name] == nil}
		if !d.Gone {
			d.Changes = changes(before[name], after[name])
		}
		drifts = append(drifts, d)
	}
	return drifts
}

// byName returns each name's canonical definitions, sorted. It reads nil Pins as empty ones.
func (p *Pins) byName() map[string][][]byte {
	byName := map[string][][]byte{}
	for name, pins := range cmp.Or(p, new(Pins)).names {
		for _, pin := range slices.Sorted(slices.Values(pins)) {
			byName[name] = append(byName[name], []byte(pin))
		}
	}
	return byName
}

// differing returns the keys under which two sides differ, sorted.
func differing(a, b map[string][][]byte) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return slices.EqualFunc(a[key], b[key], bytes.Equal) })
}

// Each change repeats its path, so many deep ones can take far more room than the
// definitions do. These bound that room, in bytes.
const (
	baseRoom    = 64 << 10
	roomPerByte = 2
	changeSize  = 32 // besides its path
)

// changes lists the fields in which the definitions of one name differ, or gives
// the definitions whole where that list would be too long.
func changes(old, now values) []Change {
	whole := Change{"", old.String(), now.String()}
	c := comparison{room: baseRoom + roomPerByte*(len(whole.Old)+len(whole.New))}
	c.compare(nil, old, now, min(sortedLevels(old.only()), sortedLevels(now.only())))
	if c.room < 0 {
		return []Change{whole}
	}
	return c.changes
}

// values are what one side has at a path: none, one, or several where a name or a key is
// repeated. They are spans of a definition, so depth costs no copies.
type values [][]byte

// only returns the one value, or nil. Of several, nothing tells which old one a new one was.
func (v values) only() jsonrpc.Value {
	if len(v) != 1 {
		return nil
	}
	return v[0]
}

func (v values) String() string { return string(bytes.Join(v, []byte(", "))) }

// comparison walks two definitions, and gives up once room is negative.
type comparison struct {
	changes []Change
	room    int
}

// compare takes values that differ, and shows them whole after so many levels.
func (c *comparison) compare(path []byte, old, now values, levels int) {
	if c.room < 0 {
		return
	}
	a, b := old.only(), now.only()
	before, after := partsOf(a), partsOf(b)
	// A new object is shown member by member. An empty one has none, and so is shown whole.
	wasObjectOrAbsent := a.IsObject() || old == nil
	areObjects := wasObjectOrAbsent && b.IsObject() && len(after) > 0
	areEvenLists := a.IsArray() && b.IsArray() && len(before) == len(after)
	hasParts := areObjects || areEvenLists
	if steps := differing(before, after); hasParts && levels > 0 && len(steps) > 0 {
		for _, step := range steps {
			c.compare(append(path, step...), before[step], after[step], levels-1)
		}
		return
	}
	c.room -= changeSize + len(path)
	c.changes = append(c.changes, Change{strings.TrimPrefix(string(path), "."), old.String(), now.String()})
}

// maxElements bounds the lists that are compared element by element.
const maxElements = 10_000

// partsOf returns an object's members or a list's elements, each under its step of a path.
func partsOf(v jsonrpc.Value) map[string][][]byte {
	parts := map[string][][]byte{}
	for key, value := range v.Members() {
		step := "." + string(key[1:len(key)-1])
		if len(step) == 1 || strings.ContainsAny(step[1:], `.[]\ `) {
			step = "[" + string(key) + "]"
		}
		parts[step] = append(parts[step], value)
	}
	for element := range v.Elements() {
		if len(parts) == maxElements {
			return nil
		}
		parts[fmt.Sprintf("[%d]", len(parts))] = values{element}
	}
	return parts
}
