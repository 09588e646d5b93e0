package match

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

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
	if len(old) <= 1 && len(now) == 1 {
		c := comparison{room: baseRoom + roomPerByte*(len(a)+len(b))}
		c.compare(asValues(old), asValues(now))
		if c.room >= 0 {
			return c.changes
		}
	}
	return []Change{{Old: a, New: b}}
}

// values are what one side has at a path: none, one, or several where a key is
// repeated. They are spans of one definition, so depth costs no copies.
type values [][]byte

func asValues(definitions []string) (v values) {
	for _, definition := range definitions {
		v = append(v, []byte(definition))
	}
	return v
}

// only returns the one value, or nil if there are none or several.
func (v values) only() jsonrpc.Value {
	if len(v) != 1 {
		return nil
	}
	return v[0]
}

func (v values) equal(other values) bool { return slices.EqualFunc(v, other, bytes.Equal) }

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

// compare takes values that differ.
func (c *comparison) compare(old, now values) {
	var forks []fork
	switch a, b := old.only(), now.only(); {
	case b.IsObject() && string(b) != "{}" && (a.IsObject() || old == nil):
		forks = memberForks(a, b)
	case a.IsArray() && b.IsArray():
		forks = c.elementForks(a, b)
	}
	if forks == nil {
		c.room -= changeSize + len(c.path)
		c.changes = append(c.changes, Change{strings.TrimPrefix(string(c.path), "."), old.String(), now.String()})
		return
	}
	slices.SortFunc(forks, func(a, b fork) int { return strings.Compare(a.step, b.step) })
	here := len(c.path)
	for _, f := range forks {
		if c.room < 0 {
			return
		}
		c.path = append(c.path[:here], f.step...)
		c.compare(f.old, f.now)
	}
}

// elementForks returns nil if the lengths differ, or if the forks cannot all fit.
func (c *comparison) elementForks(a, b jsonrpc.Value) (forks []fork) {
	count := countElements(a)
	if count != countElements(b) {
		return nil
	}
	olds := slices.AppendSeq(make([]jsonrpc.Value, 0, count), a.Elements())
	i := 0
	for element := range b.Elements() {
		if !bytes.Equal(olds[i], element) {
			forks = append(forks, fork{"[" + strconv.Itoa(i) + "]", values{olds[i]}, values{element}})
		}
		if len(forks)*(changeSize+len(c.path)) > c.room {
			return nil
		}
		i++
	}
	return forks
}

func countElements(array jsonrpc.Value) (count int) {
	for range array.Elements() {
		count++
	}
	return count
}

func memberForks(a, b jsonrpc.Value) (forks []fork) {
	old, now := membersByStep(a), membersByStep(b)
	for _, step := range allKeys(old, now) {
		if !old[step].equal(now[step]) {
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
