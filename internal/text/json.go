package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// RedactJSON applies redact to what each string in valid JSON says, however it
// is escaped. Whatever needs no change keeps its bytes.
func RedactJSON(raw []byte, redact func(string) string) []byte {
	out := make([]byte, 0, len(raw))
	for {
		start := bytes.IndexByte(raw, '"')
		if start < 0 {
			return append(out, raw...)
		}
		end := stringEnd(raw, start)
		token := jsonrpc.Value(raw[start : end+1])
		said, _ := token.Text()
		if clean := redact(said); clean != said {
			token = jsonrpc.Quote(clean)
		}
		out, raw = append(append(out, raw[:start]...), token...), raw[end+1:]
	}
}

// JSON encodes v for people, with invisible characters escaped and a line end.
// With no indent, it is one line.
func JSON(v any, indent string) ([]byte, error) {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	laidOut := plain.Bytes()
	if indent != "" {
		laidOut = indented(laidOut, indent)
	}
	out := make([]byte, 0, len(laidOut))
	for _, r := range string(laidOut) {
		if r == '\n' || !Invisible(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out, nil
}

// maxIndented is the depth past which a value stays on one line. With json.Indent,
// a server could make each byte of a definition cost hundreds.
const maxIndented = 32

// indented lays out compact JSON as json.Indent does, down to maxIndented.
func indented(compact []byte, indent string) (out []byte) {
	depth := 0
	breakLine := func(levels int) {
		if depth <= maxIndented {
			out = append(append(out, '\n'), strings.Repeat(indent, levels)...)
		}
	}
	for i := 0; i < len(compact); i++ {
		switch c := compact[i]; {
		case c == '"':
			end := stringEnd(compact, i)
			out, i = append(out, compact[i:end+1]...), end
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

// stringEnd finds the quote that closes the string at start, in valid JSON.
func stringEnd(raw []byte, start int) int {
	end := start + 1
	for ; raw[end] != '"'; end++ {
		if raw[end] == '\\' {
			end++
		}
	}
	return end
}
