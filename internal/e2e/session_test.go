package e2e

import (
	"fmt"
	"net/http"
	"testing"
)

func errorUnder(id []byte, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32001,"message":%q}}`, id, message)
}

// forgetting answers all that comes in session 1, once that is over, with a 404 under its id.
func forgetting(t *testing.T, message string) *server {
	var s *server
	s = faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
		isLost := r.Header.Get("Mcp-Session-Id") == "1" && got.ID != nil && s.count("forget") > 0
		if isLost {
			s.wire.(*httpWire).forgetSession()
			respond(404, "application/json", errorUnder(got.ID, message))(w)
		}
		return isLost
	})
	return s
}

func TestA404UnderTheCallsIDFailsOnlyThatCall(t *testing.T) {
	t.Parallel()
	for _, message := range []string{"Not Found", "Session terminated", "Client inconnu"} {
		s := forgetting(t, message)
		c := filtered(t, s)
		c.ask(call(1, "get_repo"), ran(1, "get_repo"))
		c.ask(request(2, "forget"), result(2, "{}"))
		c.ask(call(3, "get_repo"), errorUnder([]byte("3"), message))
		c.ask(call(4, "get_repo"), ran(4, "get_repo"))
		c.end(0)
	}
}

func TestAListOutlivesItsSession(t *testing.T) {
	t.Parallel()
	c := filtered(t, forgetting(t, "Session not found. Please re-initialize."))
	c.ask(request(1, "forget"), result(1, "{}"))
	c.ask(request(2, "tools/list"), result(2, `{"tools":[{"name":"get_repo"}]}`))
	c.end(0)
}

func TestAMethodsOwn404DoesNotEndTheSession(t *testing.T) {
	t.Parallel()
	s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, _ *http.Request, got envelope) bool {
		if got.Method == "resources/read" {
			respond(404, "application/json", errorUnder(got.ID, "Not Found"))(w)
		}
		return got.Method == "resources/read"
	})
	c := filtered(t, s)
	c.ask(request(1, "resources/read"), errorUnder([]byte("1"), "Not Found"))
	c.ask(call(2, "get_repo"), ran(2, "get_repo"))
	c.end(0)
	like(t, fmt.Sprint(s.count("initialize")), "1")
}

func TestASecondHandshakeOutdatesTheCatalog(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(`{"name":"pay","annotations":{"readOnlyHint":true}}`)
	c := proxy(t, s.with("--read-only", "--allow-empty")...).handshake()
	c.ask(call(1, "pay"), ran(1, "pay"))
	s.setTools(named("pay"))
	c.handshake().ask(call(2, "pay"), failure(2, -32602, "hidden"))
	c.end(0)
}

func TestAClientCannotCancelAReplayedRequest(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	c := proxy(t, s.flags...)
	c.send(initialize)
	s.answer(s.next(), welcome)
	c.next()
	c.send(request(1, "ping"))
	s.next()
	s.drop()
	c.expect(failure(1, -32603, "the server"))

	c.send(request(2, "ping"))
	replayed := s.next()
	c.send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s}}`, replayed.ID))
	c.ask(request(2, "ping"), failure(2, -32600, "still open")) // so the cancellation has been read
	s.answer(replayed, welcome)
	like(t, s.next().frame, initialized)
	s.answer(s.next(), "{}")
	c.expect(result(2, "{}"))
	c.end(0)
}
