// This file guarantees that redaction changes only the strings of a JSON text, and no other byte.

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
		token, rest := jsonrpc.Value(raw[start:]).Token()
		said, _ := token.Text()
		if clean := redact(said); clean != said {
			token = jsonrpc.Quote(clean)
		}
		out, raw = append(append(out, raw[:start]...), token...), rest
	}
}

// JSONLine encodes v for people on one line, with invisible characters escaped and a line end.
func JSONLine(v any) ([]byte, error) {
	var plain strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	out := make([]byte, 0, plain.Len())
	for _, r := range plain.String() {
		if r == '\n' || !Invisible(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		// Only a string can hold such a character, so an escape keeps the value.
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out, nil
}

// Separate adds a comma to unfinished JSON, unless an object or array has only just opened.
func Separate(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}
