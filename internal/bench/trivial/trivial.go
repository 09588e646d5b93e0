// Package trivial is a server that costs next to nothing, so that a benchmark
// shows what stands in front of it.
package trivial

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
)

const largeSize = 8 << 20

// The tools whose results are 8 MiB.
const (
	Base64Tool  = "get_1"
	EscapedTool = "get_2"
)

// WideTool has four more arguments than the others: path, data, force and fields.
const WideTool = "get_3"

// Catalog returns a tools/list result. Every tenth tool is a delete_.
func Catalog(tools int) []byte {
	out := []byte(`{"tools":[`)
	for i := range tools {
		verb := "get"
		if i%10 == 9 {
			verb = "delete"
		}
		more := ""
		if fmt.Sprint(verb, "_", i) == WideTool {
			more = `,"path":{"type":"string"},"data":{"type":"string"},"force":{"type":"boolean"},"fields":{"type":"object"}`
		}
		out = fmt.Appendf(out, `{"name":"%s_%d","description":"Does one small thing to the record with the given key.",`+
			`"inputSchema":{"type":"object","properties":{"key":{"type":"string","description":"The record's key"}%s}},`+
			`"annotations":{"readOnlyHint":%t}},`, verb, i, more, verb == "get")
	}
	return append(out[:len(out)-1], "]}"...)
}

// Base64 returns a result with 8 MiB of base64.
var Base64 = sync.OnceValue(func() []byte {
	image := make([]byte, largeSize/4*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image)
	return fmt.Appendf(nil, `{"content":[{"type":"image","mimeType":"image/png","data":"%s"}]}`, base64.StdEncoding.EncodeToString(image))
})

// Escaped returns a result with 8 MiB of JSON inside a string: an escape about
// every five bytes, at uneven distances.
var Escaped = sync.OnceValue(func() []byte {
	rng, words := rand.New(rand.NewPCG(1, 1)), "the quick brown fox jumps over the lazy dog"
	out := []byte(`{"content":[{"type":"text","text":"[`)
	for len(out) < largeSize {
		out = fmt.Appendf(out, `{\"id\":%d,\"title\":\"%s\",\"open\":%t,\"labels\":[\"%s\"]},\n`,
			rng.IntN(1<<rng.IntN(30)), words[rng.IntN(len(words)):], rng.IntN(2) == 0, words[:rng.IntN(12)])
	}
	return append(out, `]"}]}`...)
})

// Server has a fixed catalog.
type Server struct{ catalog []byte }

// New returns a Server with so many tools.
func New(tools int) Server { return Server{Catalog(tools)} }

// WithEnum gives the first tool's key an enum of so many values: k-0, k-1 and so on.
func (s Server) WithEnum(values int) Server {
	enum := []byte(`"key":{"enum":["k-0"`)
	for i := 1; i < values; i++ {
		enum = fmt.Appendf(enum, `,"k-%d"`, i)
	}
	return Server{bytes.Replace(s.catalog, []byte(`"key":{`), append(enum, "],"...), 1)}
}

// Answer writes the line that answers a compact request, if it is one.
func (s Server) Answer(out io.Writer, request []byte) {
	request = request[:min(len(request), 256)] // a large argument must cost the server nothing
	_, id, isRequest := bytes.Cut(request, []byte(`"id":`))
	if !isRequest {
		return
	}
	has := func(word string) bool { return bytes.Contains(request, []byte(`"`+word+`"`)) }
	result := []byte(`{"content":[{"type":"text","text":"done"}]}`)
	switch {
	case has(Base64Tool):
		result = Base64()
	case has(EscapedTool):
		result = Escaped()
	case has("tools/list"):
		result = s.catalog
	case has("initialize"):
		result = []byte(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"trivial","version":"1"}}`)
	}
	_, _ = io.WriteString(out, `{"jsonrpc":"2.0","id":`)
	_, _ = out.Write(id[:bytes.IndexAny(id, ",}")])
	_, _ = io.WriteString(out, `,"result":`)
	_, _ = out.Write(result)
	_, _ = io.WriteString(out, "}\n")
}
