//go:build !minimal

package text

import (
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// This file lays out tables and files. Relaying needs none of it.

// Width estimates how many terminal columns s takes, once it is escaped.
func Width(s string) (width int) {
	for _, r := range Escape(s) {
		width += runeWidth(r)
	}
	return width
}

// Wrap breaks s into pieces of at most width columns, and drops nothing.
func Wrap(s string, width int) (pieces []string) {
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

// maxIndented is the depth past which a value stays on one line. With json.Indent,
// a server could make each byte of a definition cost hundreds.
const maxIndented = 32

// maxIndentedBytes is the size past which the rest stays on one line, for the same reason.
const maxIndentedBytes = 16 << 20

// JSON is JSONLine, laid out as json.Indent does, down to maxIndented.
func JSON(v any) ([]byte, error) {
	rest, err := JSONLine(v)
	out, depth := make([]byte, 0, len(rest)*5/4), 0
	breakLine := func(levels int) {
		if depth <= maxIndented && len(out) < maxIndentedBytes {
			out = append(append(out, '\n'), strings.Repeat("  ", levels)...)
		}
	}
	for len(rest) > 0 {
		token := rest[:1]
		switch rest[0] {
		case '"':
			token, _ = jsonrpc.Value(rest).Token()
		case '{', '[':
			if rest[1] == '}' || rest[1] == ']' {
				token = rest[:2]
			}
		case '}', ']':
			breakLine(depth - 1)
			depth--
		}
		out, rest = append(out, token...), rest[len(token):]
		switch string(token) {
		case "{", "[":
			depth++
			breakLine(depth)
		case ",":
			breakLine(depth)
		case ":":
			out = append(out, ' ')
		}
	}
	return out, err
}
