package e2e

import (
	"fmt"
	"testing"
)

// idOf reads a numeric id without decoding what may be megabytes behind it.
func idOf(frame string) int {
	id := -1
	_, _ = fmt.Sscanf(frame, `{"jsonrpc":"2.0","id":%d`, &id)
	return id
}

func (c *client) callMany(tool string, first, n int) {
	c.t.Helper()
	for i := range n {
		c.send(call(first+i, tool))
	}
}

// expectEach takes one answer for each of n ids, in any order.
func (c *client) expectEach(first, n int, check func(id int, answer string)) {
	c.t.Helper()
	eachOnce(c.t, first, n, check, func(what string) string { return take(c.t, c.frames, what) })
}

func eachOnce(t *testing.T, first, n int, check func(id int, answer string), next func(what string) string) {
	t.Helper()
	seen := map[int]bool{}
	for i := range n {
		answer := next(fmt.Sprintf("answer %d of %d", i+1, n))
		id := idOf(answer)
		if id < first || id >= first+n || seen[id] {
			t.Fatalf("an answer that is not owed: %.300s", answer)
		}
		seen[id] = true
		check(id, answer)
	}
}
