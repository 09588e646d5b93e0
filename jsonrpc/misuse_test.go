package jsonrpc

import (
	"bytes"
	"math"
	"strings"
	"testing"
)

func TestAReaderTakesAnyLimit(t *testing.T) {
	for _, limit := range []int{math.MaxInt, 0, -1, -1 << 20, math.MinInt} {
		frame, err := NewReader(strings.NewReader("{}\n"), limit).Next()
		if (err == nil) != (limit > 0) {
			t.Errorf("a limit of %d gives %q, %v", limit, frame, err)
		}
	}
}

// A Value is any bytes that a caller likes, not only those that Parse accepted.
func FuzzNoValuePanics(f *testing.F) {
	for _, seed := range []string{"", " ", `"`, `"\`, `{`, `{"`, `{"":`, `{"id":1`, `[`, `[1,`, `-`, "t", "\x00"} {
		f.Add([]byte(seed), "id", 0)
	}
	f.Fuzz(func(_ *testing.T, data []byte, name string, limit int) {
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
		NewError(v, limit, name).Clone()
		r := NewReader(bytes.NewReader(data), limit)
		_, _ = r.Next()
		r.Release()
		_, _ = r.Next()
		_, _ = r.Rest()
	})
}
