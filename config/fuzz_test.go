//go:build !minimal

package config

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
)

// FuzzConfig checks that a file which is accepted loses nothing: written out, it
// reads the same, and so it does with comments and CRLF around it.
func FuzzConfig(f *testing.F) {
	f.Add([]byte(`{"upstream":{"url":"http://h//*","headers":{"A":"${B}","C":{"command":["a"],"prefix":"p"}}},"strict":true}`))
	f.Add([]byte("{/* a */\"filter\":{\"exclude\":[\"a,]\",\"\\\"\",], // b\r\n\"readOnly\":false,},\"upstream\":{\"env\":{\"A\":\"\"}}}"))
	decode := func(data []byte) (*Config, error) {
		data, err := files.PlainJSON(data)
		if err != nil {
			return nil, err
		}
		c := new(Config)
		return c, c.decode(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := decode(data)
		if err != nil {
			return
		}
		want, _ := json.Marshal(c)
		if plain := new(Config); json.Valid(data) {
			_ = json.Unmarshal(data, plain)
			if got, _ := json.Marshal(plain); !bytes.Equal(got, want) {
				t.Fatalf("plain JSON reads as %s, not %s", want, got)
			}
		}
		for _, again := range [][]byte{want, append([]byte("/* \" */ // {\r\n"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)} {
			c, err := decode(again)
			if got, _ := json.Marshal(c); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%q reads as %s, %v; want %s", again, got, err, want)
			}
		}
	})
}
