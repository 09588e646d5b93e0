package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestUnreadStreamsCannotFillTheConnectionWindow(t *testing.T) {
	t.Parallel()
	s, h := newH2Server(t)
	c := filtered(t, s.serve(repoTools))
	stream, connection := h.streamWindow.Load(), h.connectionWindow.Load()
	if stream < 512<<10 {
		t.Errorf("a stream's window of %d bytes is too small for a distant server", stream)
	}
	if 300*stream >= connection {
		t.Errorf("300 streams of %d bytes fill the connection's window of %d", stream, connection)
	}
	c.end(0)
}

func TestLargeRepliesAtOnceAreNotLostOrMixed(t *testing.T) {
	t.Parallel()
	inEachForm(t, func(t *testing.T, form replyForm) {
		t.Parallel()
		const calls = 20
		s := newBulkServer(t, form, 600_000, 0) // more than a stream's window
		c := filtered(t, s.server)
		c.callMany("large", 1, calls)
		s.expectWhole(c, 1, calls)
		c.end(0)
	})
}

// overtake has a large result and a large list pass n slow replies, which must
// then end whole. It returns how long the two took.
func overtake(s *bulkServer, c *client, tool string, n int) time.Duration {
	s.t.Helper()
	c.callMany(tool, 10, n)
	s.awaitSlow(n)
	wordyTool := fmt.Sprintf(`{"name":"a","description":%q}`, strings.Repeat("x", 200_000))
	began := time.Now()
	c.send(call(1, "large"))
	s.expectWhole(c, 1, 1)
	s.setTools(wordyTool)
	c.ask(request(2, "tools/list"), result(2, `{"tools":[`+wordyTool+`]}`))
	took := time.Since(began)
	s.hurry()
	s.expectWhole(c, 10, n)
	return took
}

func TestSlowRepliesHoldUpNoOther(t *testing.T) {
	t.Parallel()
	inEachForm(t, func(t *testing.T, form replyForm) {
		t.Parallel()
		s := newBulkServer(t, form, 200_000, 100_000)
		c := filtered(t, s.server)
		overtake(s, c, "trickle", 8)
		c.end(0)
	})
}

// cancelSlow cancels n slow calls, and waits for the relay to hang up on them.
func cancelSlow(s *bulkServer, c *client, tool string, first, n int) {
	s.t.Helper()
	others := int(s.slow.Load())
	c.callMany(tool, first, n)
	s.awaitSlow(others + n)
	for i := range n {
		c.send(cancellation(strconv.Itoa(first + i)))
	}
	s.awaitSlow(others)
}

func TestACancelledReplyIsNotKeptOpen(t *testing.T) {
	t.Parallel()
	inEachForm(t, func(t *testing.T, form replyForm) {
		t.Parallel()
		s := newBulkServer(t, form, 200_000, 100_000)
		c := filtered(t, s.server)
		c.callMany("stall", 1, 8)
		s.awaitSlow(8)
		cancelSlow(s, c, "stall", 10, 12)
		s.hurry()
		s.expectWhole(c, 1, 8)
		c.end(0)
		s.served("notifications/cancelled", 12)
	})
}

func TestAnUnacknowledgedCancellationKeepsNoReplyOpen(t *testing.T) {
	t.Parallel()
	s := newBulkServer(t, overH2, 200_000, 100_000)
	s.mutesCancellation.Store(true)
	c := filtered(t, s.server, "--timeout", (2 * patience).String())
	cancelSlow(s, c, "stall", 1, 1)
}
