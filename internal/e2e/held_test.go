package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// subscription is a request about the nth of many long URIs.
func subscription(id int, method string, n, size int) string {
	return withParams(id, method, fmt.Sprintf(`{"uri":"file:///%06d/%s"}`, n, strings.Repeat("x", size)))
}

func TestSubscriptionsDoNotPileUp(t *testing.T) {
	t.Parallel()
	const size, fit = 1 << 20, 15
	s := newServer(t, "stdio").serve(repoTools)
	c := filtered(t, s)
	for n := range fit {
		c.ask(subscription(1, "resources/subscribe", n, size), result(1, "{}"))
	}
	oneMore := subscription(2, "resources/subscribe", fit, size)
	c.send(oneMore)
	c.expect(anyError(2) + "over the limit…")
	s.served("resources/subscribe", fit)
	c.ask(subscription(3, "resources/unsubscribe", 0, size), result(3, "{}"))
	c.ask(oneMore, result(2, "{}"))
	c.end(0)
}

func batchOf(frames ...string) string { return "[" + strings.Join(frames, ",") + "]" }

// openBatch sends two pings in a batch, and has the server answer only the first.
func openBatch(s *server, c *client, id int, body string) {
	s.t.Helper()
	c.send(batchOf(request(id, "ping"), request(id+1, "ping")))
	first := s.next()
	s.next()
	s.answer(first, body)
	// The notification shows that the relay has read the answer before it.
	s.send(initialized)
	c.expect(initialized)
}

func TestOpenBatchesDoNotPileUpAnswers(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	c := proxy(t, s.with("--max-message-bytes", "10000")...)
	nearlyAll := padding(9900)
	openBatch(s, c, 1, nearlyAll)
	openBatch(s, c, 3, nearlyAll)
	c.ask(batchOf(request(5, "ping")), batchOf(anyError(5)+"limit…"))
	s.send(result(4, "{}"))
	c.expect(batchOf(failure(3, -32603, "limit"), "…"))
	s.send(result(2, "{}"))
	c.expect(batchOf(result(1, nearlyAll), result(2, "{}")))

	// The batches that ended have given their room back.
	openBatch(s, c, 6, nearlyAll)
	s.send(result(7, "{}"))
	c.expect(batchOf(result(6, nearlyAll), result(7, "{}")))
	c.end(0)
	s.heardNoMore()
}
