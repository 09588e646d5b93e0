//go:build !minimal

package relay

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/bench/trivial"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/stdio"
)

// benchmarkRequest times a request through a relay, with no system calls.
func benchmarkRequest(b *testing.B, tools int, request string) {
	server := trivial.New(tools)
	s := start(b, options(b, stdio.InProcess(func(in io.Reader, out io.Writer) {
		replies := bufio.NewWriter(out)
		eachLine(in, func(line string) {
			server.Answer(replies, []byte(line))
			_ = replies.Flush()
		})
	}), hideDelete))
	defer s.end()
	for b.Loop() {
		s.send(request)
		if answer := <-s.frames; !strings.Contains(answer, `"result"`) {
			b.Fatal(answer)
		}
	}
}

func BenchmarkCall(b *testing.B) { benchmarkRequest(b, 100, call(1, "get_0")) }

func BenchmarkListAndSplice(b *testing.B) { benchmarkRequest(b, 10_000, listRequest) }
