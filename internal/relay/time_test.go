//go:build !minimal

package relay

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/stdio"
	"github.com/google/go-cmp/cmp"
)

// These tests run on synctest's clock, so no real time passes.

func TestACallMayBeSilentForTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, options(t, answering(func(envelope) string {
			time.Sleep(10 * time.Minute)
			return `"late"`
		}), match.Policy{}))
		defer s.end()
		s.ask(t, call(1, "slow"), `"result":"late"`)
	})
}

func TestReconnectingBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, options(t, stdio.InProcess(func(in io.Reader, _ io.Writer) {
			_, _ = in.Read(make([]byte, 1<<10))
		}), match.Policy{}))
		defer s.end()
		var waits []int64
		for id := range 9 {
			before := time.Now()
			s.ask(t, call(id, "crash"), "the server exited")
			waits = append(waits, time.Since(before).Milliseconds())
		}
		if diff := cmp.Diff([]int64{0, 0, 100, 200, 400, 800, 1600, 2000, 2000}, waits); diff != "" {
			t.Error(diff)
		}
	})
}

func TestTheLastRequestsGetFiveSecondsFromTheServersStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delays := map[string]time.Duration{"1": 20 * time.Second, "2": 24 * time.Second, "3": 26 * time.Second}
		s := start(t, options(t, stdio.InProcess(func(in io.Reader, out io.Writer) {
			eachLine(in, func(line string) {
				id := string(open(line).ID)
				time.AfterFunc(delays[id], func() { fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":{}}`+"\n", id) })
			})
		}), match.Policy{}))
		s.send(call(1, "a") + "\n" + call(2, "a") + "\n" + call(3, "a"))
		if diff := cmp.Diff([]string{
			`{"jsonrpc":"2.0","id":1,"result":{}}`, `{"jsonrpc":"2.0","id":2,"result":{}}`,
			`{"jsonrpc":"2.0","id":3,"error":{"code":-32603,"message":"filter-mcp-tools: the relay is shutting down"}}`,
		}, s.end()); diff != "" {
			t.Error(diff)
		}
	})
}

// A server that reads only between its writes deadlocks a relay whose pumps wait
// for each other.
func TestLargeFramesBothWaysDuringAWalk(t *testing.T) {
	pad := strings.Repeat("x", 1<<20)
	s := start(t, options(t, answering(func(e envelope) string {
		if e.Method == methodList && e.Params.Cursor == nil {
			return `{"tools":[],"nextCursor":"2","pad":"` + pad + `"}`
		}
		return `{"tools":[{"name":"get"}],"pad":"` + pad + `"}`
	}), hideDelete))
	s.send(listRequest)
	for id := range 8 {
		s.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"%d","method":"echo","params":[%q]}`, id, pad))
	}
	for range 9 {
		if answer := <-s.frames; open(answer).Result == nil {
			t.Errorf("got %.200s", answer)
		}
	}
	s.end()
}

func TestASubscriptionThatKillsTheServerIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		subscribed := false
		s := start(t, options(t, stdio.InProcess(func(in io.Reader, out io.Writer) {
			answering(func(e envelope) string {
				if e.Method == "crash" || e.Method == "resources/subscribe" && subscribed {
					runtime.Goexit()
				}
				subscribed = subscribed || e.Method == "resources/subscribe"
				return "{}"
			})(in, out)
		}), match.Policy{}))
		defer s.end()
		for i, step := range []string{"initialize", "resources/subscribe", "crash!", "ping!", "ping!", "ping"} {
			method, fails := strings.CutSuffix(step, "!")
			s.ask(t, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{"uri":"a:gone"}}`, i, method),
				map[bool]string{false: `"result"`, true: "the server exited"}[fails])
		}
	})
}
