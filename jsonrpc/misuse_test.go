//go:build !minimal

package jsonrpc

import (
	"bytes"
	"testing"
)

// A Value is any bytes that a caller likes, not only those that Parse accepted.
func FuzzNoValuePanics(f *testing.F) {
	for _, seed := range []string{"", " ", `"`, `"\`, `{`, `{"`, `{"":`, `{"id":1`, `[`, `[1,`, `-`, "t", "\x00"} {
		f.Add([]byte(seed), "id", uint16(0))
	}
	f.Fuzz(func(_ *testing.T, data []byte, name string, limit uint16) {
		v := Value(data)
		v.Text()
		v.Key()
		v.Get(name, name)
		v.Replace(name, v)
		for element := range v.Elements() {
			element.Text()
		}
		Batch(v)
		Message{Raw: v}.With(name, v)
		NewRequest(v, name, v).Clone()
		NewResult(v, v).Clone()
		NewError(v, int(limit), name).Clone()
		r := NewReader(bytes.NewReader(data), int(limit))
		_, _ = r.Next()
		r.Release()
		_, _ = r.Next()
		_, _ = r.Rest()
	})
}
