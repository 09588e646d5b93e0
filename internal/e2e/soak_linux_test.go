package e2e

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// memory reads a figure of /proc/PID/status, in MiB.
func (c *client) memory(field string) float64 {
	status := readFile(c.t, fmt.Sprintf("/proc/%d/status", c.cmd.Process.Pid))
	kib, _ := strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(status)[1], 64)
	return kib / 1024
}

func (c *client) descriptors() int {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", c.cmd.Process.Pid))
	must(c.t, err)
	return len(entries)
}

func (s *server) kill() {
	child, ok := s.wire.(*childWire)
	if !ok {
		s.drop()
		return
	}
	_, greeting := child.current()
	pid, _ := strconv.Atoi(strings.Fields(greeting)[0])
	must(s.t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestLongSoak(t *testing.T) {
	needLong(t)
	const calls, inFlight, killEvery = 100_000, 64, 1_500
	for _, transport := range slices.Concat(transports, []string{"h2"}) {
		t.Run(transport, func(t *testing.T) {
			s := newServer(t, transport).serve(repoTools)
			var flags []string
			if transport == "h2" {
				// A closed connection stays in memory for one timeout. Once that has passed,
				// as it must have by the first reading, any growth is a leak.
				flags = []string{"--timeout", shortTimeout.String()}
			}
			c := filtered(t, s, flags...)
			answered, failed := make([]bool, calls), 0
			var earlyMemory float64
			var earlyDescriptors int
			for n := range calls + inFlight {
				if n >= inFlight {
					answer := c.next()
					id, _ := strconv.Atoi(string(open(answer).ID))
					if answered[id] {
						t.Fatalf("a second answer: %s", answer)
					}
					if answered[id] = true; answer != ran(id, "get_repo") {
						failed++
					}
				}
				if n < calls {
					c.send(call(n, "get_repo"))
				}
				if n%killEvery == killEvery-1 {
					s.kill()
				}
				if n == 22_000 { // as far from a kill as the end is
					earlyMemory, earlyDescriptors = c.memory("VmRSS"), c.descriptors()
				}
			}
			memory, descriptors := c.memory("VmRSS"), c.descriptors()
			c.end(0)
			handshakes := s.count("initialize")
			t.Logf("%d handshakes, %d errors; %.1f to %.1f MiB; %d to %d descriptors", handshakes, failed, earlyMemory, memory, earlyDescriptors, descriptors)
			pooled := 0 // over HTTP, how many connections are open varies with the load
			if transport != "stdio" {
				pooled = inFlight
			}
			if handshakes < calls/killEvery || failed > 2*inFlight*handshakes {
				t.Error("the relay did not recover")
			}
			if memory > earlyMemory+2 || descriptors > earlyDescriptors+pooled {
				t.Error("the relay grew")
			}
		})
	}
}

func TestLongSoakWithLargeStalledAndCancelledReplies(t *testing.T) {
	needLong(t)
	const calls, inFlight, round, cancelAt = 50_000, 64, 200, 150
	s := newBulkServer(t, overH2, 1<<20, 100_000)
	c := filtered(t, s.server)
	owed := map[int]string{} // the tool of each call that awaits an answer
	receive := func() {
		answer := c.next()
		id := idOf(answer)
		tool, ok := owed[id]
		delete(owed, id)
		switch {
		case !ok:
			t.Fatalf("an answer that is not owed: %.200s", answer)
		case tool == "get_repo":
			like(t, answer, ran(id, tool))
		default:
			s.mustBeWhole(answer)
		}
	}
	// Of each round's two slow calls, one is cancelled and one lasts to the end.
	tools := map[int]string{0: "stall", 1: "trickle", 20: "large", 21: "large", 22: "large", 120: "large"}
	lasting := 0
	for id := range calls {
		tool := cmp.Or(tools[id%round], "get_repo")
		c.send(call(id, tool))
		owed[id] = tool
		switch id % round {
		case 0, 1:
			lasting++
		case cancelAt:
			cancelled := id - cancelAt + id/round%2
			c.send(cancellation(strconv.Itoa(cancelled)))
			delete(owed, cancelled)
			lasting--
		}
		for len(owed) > lasting+inFlight {
			receive()
		}
	}
	for len(owed) > lasting {
		receive()
	}
	s.awaitSlow(lasting)
	s.hurry()
	for len(owed) > 0 {
		receive()
	}
	t.Logf("%d calls, %d slow to the end; peak %.0f MiB", calls, lasting, c.memory("VmHWM"))
	c.end(0)
}

func TestLongGibibyteLines(t *testing.T) {
	needLong(t)
	pour := func(to io.Writer, start string) {
		mebibyte := strings.Repeat("x", 1<<20)
		_, _ = io.WriteString(to, start)
		for range 1024 {
			_, _ = io.WriteString(to, mebibyte)
		}
		_, _ = io.WriteString(to, `"},"jsonrpc":"2.0","id":1}`+"\n")
	}
	for _, side := range []string{"client", "server"} {
		t.Run(side, func(t *testing.T) {
			s := newServer(t, "stdio")
			c := proxy(t, s.flags...)
			if side == "client" {
				pour(c.stdin, `{"method":"a","params":{"p":"`)
			} else {
				c.send(request(1, "ping"))
				s.next()
				conn, _ := s.wire.(*childWire).current()
				pour(conn, `{"result":{"p":"`)
			}
			c.expect(`{"jsonrpc":"2.0","id":1,"error":…over the limit of 67108864 bytes…`)
			c.send(request(2, "ping"))
			s.answer(s.next(), "{}")
			c.expect(result(2, "{}"))
			peak := c.memory("VmHWM")
			if t.Logf("peak %.0f MiB", peak); peak > 2*64 {
				t.Error("that is over twice the message limit")
			}
			c.end(0)
		})
	}
}
