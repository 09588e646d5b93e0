package jsonrpc

import (
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/bench/trivial"
)

func BenchmarkParse(b *testing.B) {
	for _, test := range []struct {
		name   string
		result []byte
	}{
		{"small", []byte(`{"content":[{"type":"text","text":"done"}]}`)},
		{"base64", trivial.Base64()}, {"escaped", trivial.Escaped()}, {"catalog", trivial.Catalog(1000)},
	} {
		b.Run(test.name, func(b *testing.B) {
			frame := NewResult(Value("1"), test.result).Raw
			b.SetBytes(int64(len(frame)))
			for b.Loop() {
				if _, err := Parse(frame); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
