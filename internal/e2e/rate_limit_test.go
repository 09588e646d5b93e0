package e2e

import (
	"net/http"
	"testing"
)

func TestARateLimitsErrorSaysHowLongToWait(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"http", "sse"}, func(t *testing.T, transport string) {
		for _, test := range []struct{ contentType, body string }{
			{"text/plain", "slow down"},
			{"application/json", serverError("1", "slow down")},
			{"application/json", serverError("null", "slow down")},
		} {
			s := faultyServer(t, transport, repoTools, onFirstCall(func(w http.ResponseWriter) {
				w.Header().Set("Retry-After", "7")
				respond(http.StatusTooManyRequests, test.contentType, test.body)(w)
			}))
			c := filtered(t, s)
			c.send(call(1, "get_repo"))
			answer := c.next()
			like(t, answer, anyError(1)+"retry after 7 s…")
			like(t, answer, "…slow down…")
			c.ask(call(2, "get_repo"), ran(2, "get_repo"))
			c.end(0)
			s.served("tools/call get_repo", 1) // the second call only
		}
	})
}
