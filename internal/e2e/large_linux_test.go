package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func (c *client) peaksWithin(mebibytes float64) {
	c.t.Helper()
	peak := c.memory("VmHWM")
	c.t.Logf("peak %.0f MiB", peak)
	if peak > mebibytes {
		c.t.Errorf("that is over %.0f MiB", mebibytes)
	}
}

func TestLongHundredsOfLargeRepliesDoNotDeadlock(t *testing.T) {
	needLong(t)
	const calls = 300
	s := newBulkServer(t, overH2, 6<<20, 0)
	c := filtered(t, s.server)
	defer c.peaksWithin(512)
	began := time.Now()
	c.callMany("large", 1, calls)
	s.expectWhole(c, 1, calls)
	t.Logf("all answered in %.1f s", time.Since(began).Seconds())
}

func TestLongSlowRepliesHoldUpNoOther(t *testing.T) {
	needLong(t)
	for _, test := range []struct{ replies, slowAfter int }{{8, 100_000}, {40, 2 << 20}} {
		t.Run(fmt.Sprintf("%d after %d bytes", test.replies, test.slowAfter), func(t *testing.T) {
			inEachForm(t, func(t *testing.T, form replyForm) {
				s := newBulkServer(t, form, 3<<20, test.slowAfter)
				c := filtered(t, s.server)
				took := overtake(s, c, "trickle", test.replies)
				t.Logf("overtaken in %.2f s; peak %.0f MiB", took.Seconds(), c.memory("VmHWM"))
				if took > 2*time.Second {
					t.Error("the slow replies held up the others")
				}
				c.end(0)
			})
		})
	}
}

func TestLongCancelledRepliesHoldNoMemory(t *testing.T) {
	needLong(t)
	const calls, rounds = 300, 4
	inEachForm(t, func(t *testing.T, form replyForm) {
		s := newBulkServer(t, form, 6<<20, 100_000)
		c := filtered(t, s.server)
		c.callMany("trickle", 1, 8) // these stay open
		s.awaitSlow(8)
		before := c.memory("VmRSS")
		var after []float64
		for round := range rounds {
			cancelSlow(s, c, "trickle", 10+round*calls, calls)
			after = append(after, c.memory("VmRSS"))
		}
		t.Logf("%.0f MiB before; %.0f after each round; peak %.0f", before, after, c.memory("VmHWM"))
		// Less than the start of one round's replies, once the garbage is collected.
		eventually(t, "the memory to come back", func() bool { return c.memory("VmRSS") < before+24 })
		t.Logf("%.0f MiB at rest", c.memory("VmRSS"))
		s.hurry()
		s.expectWhole(c, 1, 8)
		c.end(0)
	})
}

func TestLongLargeRepliesAreNotAllHeldAtOnce(t *testing.T) {
	needLong(t)
	const calls, rounds = 8, 3
	inEachForm(t, func(t *testing.T, form replyForm) {
		s := newBulkServer(t, form, 8<<20, 0)
		c := filtered(t, s.server)
		for round := range rounds {
			c.callMany("large", 1+round*calls, calls)
			s.expectWhole(c, 1+round*calls, calls)
		}
		c.peaksWithin(64)
		c.end(0)
	})
}

// Each bound is what the formula in docs/performance.md gives a container for that load.
func TestLongTheMemoryForAContainerIsEnough(t *testing.T) {
	needLong(t)
	const limit = "--max-message-bytes=100000000"
	for _, load := range []struct{ calls, mebibytes, slow int }{{8, 80, 0}, {80, 8, 0}, {8, 80, 4}} {
		t.Run(fmt.Sprintf("%d results of %d MiB, %d slow", load.calls, load.mebibytes, load.slow), func(t *testing.T) {
			inEachForm(t, func(t *testing.T, form replyForm) {
				s := newBulkServer(t, form, load.mebibytes<<20, load.mebibytes<<19)
				c := filtered(t, s.server, limit)
				c.callMany("trickle", 1, load.slow)
				s.awaitSlow(load.slow)
				c.callMany("large", 1+load.slow, load.calls-load.slow)
				s.expectWhole(c, 1+load.slow, load.calls-load.slow)
				s.hurry()
				s.expectWhole(c, 1, load.slow)
				c.peaksWithin(float64(32 + 5*load.mebibytes + load.calls + 2*load.mebibytes*load.slow))
				c.end(0)
			})
		})
	}
	t.Run("3 arguments of 80 MiB", func(t *testing.T) {
		s := newServer(t, "http").serve(repoTools)
		c := filtered(t, s, limit)
		for id := 1; id <= 3; id++ {
			c.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"get_repo","arguments":{"a":"%s"}}}`,
				id, strings.Repeat("x", 80<<20)))
		}
		c.expectEach(1, 3, func(id int, answer string) { like(t, answer, ran(id, "get_repo")) })
		c.peaksWithin(32 + 5*80 + 3 + 2*3*80)
		c.end(0)
	})
}
