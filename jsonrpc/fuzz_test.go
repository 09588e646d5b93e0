package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzScanner holds the scanner to encoding/json: the same texts are valid, and
// a message that it accepts has the same members for both.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":-1.5e+3,"method":"a\u002fb\n","params":{"a":[true,false,null,{}],"b":""}}`,
		"{\"jsonrpc\":\"2.0\",\r\n\"id\":\"\\ud83d\",\"result\":[ ],\"error\":null}",
		`{"jsonrpc":"2.0","ID":1,"method":"a"}`, `[1,]`, `"\u12g4"`, "\"\x1f\"", `01`, `[{"id":1},{"id":2`,
		`"` + strings.Repeat(`abcdefg\\\"é`, 40) + `\u00e9` + strings.Repeat("QUJD", 90) + `"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Parse(bytes.Clone(data))
		bad, refused := errors.AsType[*FrameError](err)
		if refused && bad.OverLimit {
			return
		}
		if valid := !refused || bad.Code != ParseError; valid != json.Valid(data) {
			t.Fatalf("valid for the scanner: %t", valid)
		}
		if refused {
			return
		}
		var want struct {
			Method     string
			ID, Params json.RawMessage
		}
		if err := json.Unmarshal(m.Raw, &want); err != nil || bytes.ContainsAny(m.Raw, "\r\n") || len(m.Raw) != len(data) {
			t.Fatalf("passed on %q: %v", m.Raw, err)
		}
		if !bytes.Equal(m.ID, want.ID) || !bytes.Equal(m.Params, want.Params) || m.Method != want.Method && utf8.Valid(data) {
			t.Fatalf("got %q %s %s, want %q %s %s", m.Method, m.ID, m.Params, want.Method, want.ID, want.Params)
		}
	})
}
