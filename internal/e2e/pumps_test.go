package e2e

import (
	"net/http"
	"testing"
)

const (
	rootsChanged = `{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`
	flood        = 65 // notifications

	// Only a timeout frees a pump that waits, so this is how long a failure takes.
	stuckTimeout = "10s"
)

func TestNotificationsBehindInitializeDoNotHoldUpAnAnswer(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		const question = `{"jsonrpc":"2.0","id":"q","method":"ping"}`
		const answer = `{"jsonrpc":"2.0","id":"q","result":{}}`
		s := newServer(t, transport)
		c := proxy(t, s.with("--timeout", stuckTimeout)...)
		c.send(initialize)
		hello := s.next()
		s.send(question)
		c.expect(question)
		for range flood {
			c.send(rootsChanged)
		}
		c.send(answer)
		select {
		case got := <-s.inbox:
			like(t, got.frame, answer)
		case frame := <-c.frames:
			t.Fatalf("before its answer reached the server, the client got %s", frame)
		}
		s.answer(hello, welcome)
		c.expect(result(0, welcome))
		for range flood {
			like(t, s.next().frame, rootsChanged)
		}
		c.end(0)
	})
}

func TestUnacknowledgedNotificationsDoNotHoldUpTheClient(t *testing.T) {
	t.Parallel()
	acknowledge := make(chan struct{})
	s := faultyServer(t, "http", repoTools, func(_ http.ResponseWriter, r *http.Request, got envelope) bool {
		if got.Method == open(rootsChanged).Method {
			select {
			case <-acknowledge:
			case <-r.Context().Done():
			}
		}
		return false
	})
	c := filtered(t, s, "--timeout", stuckTimeout)
	for range flood {
		c.send(rootsChanged)
	}
	c.ask(call(1, "delete_repo"), failure(1, -32602, "hidden"))
	close(acknowledge)
	eventually(t, "the notifications", func() bool { return s.count(open(rootsChanged).Method) == flood })
	c.end(0)
	mustNotShow(t, "did not answer", c.stderr.String())
}
