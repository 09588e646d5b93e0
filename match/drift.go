package match

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"sort"
	"strconv"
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
	for _, name := range allKeys(before, after) {
		old, now := before[name], after[name]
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

// Each change repeats its path, so many deep ones can take far more room than the
// definitions do. These bound that room, in bytes.
const (
	baseRoom    = 64 << 10
	roomPerByte = 2
	changeSize  = 32 // besides its path
)

// changes lists the fields in which the definitions of one name differ, or gives
// the definitions whole where that list would be too long.
func changes(old, now []string) []Change {
	a, b := strings.Join(old, ", "), strings.Join(now, ", ")
	// Where a name has several definitions, nothing tells which old one a new one was.
	if len(old) <= 1 && len(now) == 1 {
		c := comparison{room: baseRoom + roomPerByte*(len(a)+len(b))}
		before, after := []byte(a), []byte(b)
		c.compare(values{before}, values{after}, min(sortedLevels(before), sortedLevels(after)))
		if c.room >= 0 {
			return c.changes
		}
	}
	return []Change{{Old: a, New: b}}
}

// values are what one side has at a path: none, one, or several where a key is
// repeated. They are spans of one definition, so depth costs no copies.
type values [][]byte

// only returns the one value, or nil if there are none or several.
func (v values) only() jsonrpc.Value {
	if len(v) != 1 {
		return nil
	}
	return v[0]
}

func (v values) String() string { return string(bytes.Join(v, []byte(", "))) }

// comparison walks two definitions, and gives up once room is negative.
type comparison struct {
	path    []byte
	changes []Change
	room    int
}

// fork is a step of a path, behind which the two sides differ.
type fork struct {
	step     string
	old, now values
}

// compare takes values that differ, and shows them whole after so many levels.
func (c *comparison) compare(old, now values, levels int) {
	var forks []fork
	switch a, b := old.only(), now.only(); {
	case levels == 0:
	// A new object is shown member by member. An empty one has none, and so is shown whole.
	case b.IsObject() && string(b) != "{}" && (a.IsObject() || old.String() == ""):
		forks = memberForks(a, b)
	case a.IsArray() && b.IsArray():
		forks = c.elementForks(a, b)
	}
	if forks == nil {
		c.room -= changeSize + len(c.path)
		c.changes = append(c.changes, Change{strings.TrimPrefix(string(c.path), "."), old.String(), now.String()})
		return
	}
	sort.SliceStable(forks, func(i, j int) bool { return forks[i].step < forks[j].step })
	here := len(c.path)
	for _, f := range forks {
		if c.room < 0 {
			return
		}
		c.path = append(c.path[:here], f.step...)
		c.compare(f.old, f.now, levels-1)
	}
}

// elementForks returns nil if the lengths differ, or if the forks cannot all fit.
func (c *comparison) elementForks(a, b jsonrpc.Value) (forks []fork) {
	nextOfB, stop := iter.Pull(b.Elements())
	defer stop()
	i := 0
	for old := range a.Elements() {
		now, ok := nextOfB()
		if !bytes.Equal(old, now) {
			forks = append(forks, fork{"[" + strconv.Itoa(i) + "]", values{old}, values{now}})
		}
		if !ok || len(forks)*(changeSize+len(c.path)) > c.room {
			return nil
		}
		i++
	}
	if _, isLonger := nextOfB(); isLonger {
		return nil
	}
	return forks
}

func memberForks(a, b jsonrpc.Value) (forks []fork) {
	old, now := membersByStep(a), membersByStep(b)
	for _, step := range allKeys(old, now) {
		if !slices.EqualFunc(old[step], now[step], bytes.Equal) {
			forks = append(forks, fork{step, old[step], now[step]})
		}
	}
	return forks
}

func membersByStep(object jsonrpc.Value) map[string]values {
	steps := map[string]values{}
	for key, value := range object.Members() {
		step := "." + string(key[1:len(key)-1])
		if len(step) == 1 || strings.ContainsAny(step[1:], `.[]\ `) {
			step = "[" + string(key) + "]"
		}
		steps[step] = append(steps[step], value)
	}
	return steps
}
