package e2e

import (
	"fmt"
	"testing"
)

func TestLongSubscriptionsDoNotPileUp(t *testing.T) {
	needLong(t)
	const subscriptions, size = 12_000, 10_000
	for _, atOnce := range []int{1, 3000} {
		t.Run(fmt.Sprintf("%d at once", atOnce), func(t *testing.T) {
			c := filtered(t, newServer(t, "stdio").serve(repoTools))
			accepted := 0
			for first := 1; first <= subscriptions; first += atOnce {
				for id := first; id < first+atOnce; id++ {
					c.send(subscription(id, "resources/subscribe", id, size))
				}
				c.expectEach(first, atOnce, func(id int, answer string) {
					if answer == result(id, "{}") {
						accepted++
						return
					}
					like(t, answer, anyError(id)+"over the limit…")
				})
			}
			t.Logf("%d accepted", accepted)
			fit := (16 << 20) / (len(subscription(1, "resources/subscribe", 1, size)) + 1<<10)
			if accepted > fit || accepted < fit-1 {
				t.Errorf("16 MiB hold %d", fit)
			}
			c.peaksWithin(128)
			c.end(0)
		})
	}
}

func TestLongOpenBatchesDoNotPileUpAnswers(t *testing.T) {
	needLong(t)
	const batches = 500
	s := newServer(t, "stdio")
	c := proxy(t, s.flags...)
	for n := range batches {
		c.send(batchOf(request(2*n, "ping"), request(2*n+1, "ping")))
		s.next()
		s.next()
	}
	body := padding(1 << 20)
	for n := range batches {
		s.send(result(2*n, body))
	}
	for n := range batches {
		s.send(result(2*n+1, "{}"))
		if got := c.next(); idOf(got[1:]) != 2*n {
			t.Fatalf("not the answers to batch %d: %.300s", n, got)
		}
	}
	c.peaksWithin(3 * 64) // the message limit, and the garbage that goes with it
	c.end(0)
}
