//go:build !minimal

package text

import (
	"bytes"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// This file lays out tables and files. Relaying needs none of it.

// Width estimates how many terminal columns s takes.
func Width(s string) int {
	width := 0
	for _, r := range s {
		width += runeWidth(r)
	}
	return width
}

// Wrap breaks s into pieces of at most width columns, and drops nothing.
func Wrap(s string, width int) []string {
	var pieces []string
	start, used := 0, 0
	for i, r := range s {
		if used > 0 && used+runeWidth(r) > width {
			pieces = append(pieces, s[start:i])
			start, used = i, 0
		}
		used += runeWidth(r)
	}
	return append(pieces, s[start:])
}

// JSON is JSONLine, laid out with an indent.
func JSON(v any) ([]byte, error) {
	line, err := JSONLine(v)
	return indented(line), err
}

// maxIndented is the depth past which a value stays on one line. With json.Indent,
// a server could make each byte of a definition cost hundreds.
const maxIndented = 32

// maxIndentedBytes is the size past which the rest stays on one line, for the same reason.
const maxIndentedBytes = 16 << 20

// indented lays out compact JSON as json.Indent does, down to maxIndented.
func indented(compact []byte) []byte {
	out, depth := make([]byte, 0, len(compact)+len(compact)/4), 0
	breakLine := func(levels int) {
		if depth <= maxIndented && len(out) < maxIndentedBytes {
			out = append(append(out, '\n'), strings.Repeat("  ", levels)...)
		}
	}
	for i := 0; i < len(compact); i++ {
		switch c := compact[i]; {
		case c == '"':
			quoted, _ := jsonrpc.Value(compact[i:]).Token()
			out, i = append(out, quoted...), i+len(quoted)-1
		case bytes.HasPrefix(compact[i:], []byte("{}")), bytes.HasPrefix(compact[i:], []byte("[]")):
			out, i = append(out, compact[i:i+2]...), i+1
		case c == '{', c == '[':
			out, depth = append(out, c), depth+1
			breakLine(depth)
		case c == '}', c == ']':
			breakLine(depth - 1)
			out, depth = append(out, c), depth-1
		case c == ',':
			out = append(out, c)
			breakLine(depth)
		case c == ':':
			out = append(out, ": "...)
		default:
			out = append(out, c)
		}
	}
	return out
}
