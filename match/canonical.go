package match

import (
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/number"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// canonical appends v in the one spelling that all equal values share: no space,
// sorted keys, plain escapes and shortest numbers. A repeated key stays repeated.
// v must be valid JSON.
func canonical(out []byte, v jsonrpc.Value) []byte {
	switch said, isString := v.Text(); {
	case isString:
		return append(out, jsonrpc.Quote(wellFormed(said))...)
	case v.IsArray():
		out = append(out, '[')
		for element := range v.Elements() {
			out = canonical(text.Separate(out), element)
		}
		return append(out, ']')
	case v.IsObject():
		out = append(out, '{')
		for _, m := range sortedMembers(v) {
			out = canonical(append(append(text.Separate(out), jsonrpc.Quote(m.name)...), ':'), m.value)
		}
		return append(out, '}')
	case v[0] == '-' || v[0] <= '9':
		return append(out, number.Canonical(string(v))...)
	}
	return append(out, v...)
}

// wellFormed puts U+FFFD for each byte that is not UTF-8. Stored pins were made so,
// which rules out strings.ToValidUTF8: it puts one for a whole run.
func wellFormed(s string) string { return strings.Map(func(r rune) rune { return r }, s) }

type member struct {
	name  string
	value jsonrpc.Value
}

func sortedMembers(object jsonrpc.Value) (members []member) {
	for key, value := range object.Members() {
		name, _ := key.Text()
		members = append(members, member{wellFormed(name), value})
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	return members
}
