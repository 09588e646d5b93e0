package e2e

import (
	"fmt"
	"net/http"
	"testing"
)

func TestAMisspelledExcludeDoesNotRunItsTool(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio").serve(named("docs_get", "docs_delete"))
	c := proxy(t, s.with("--exclude", "Docs_Delete")...).handshake()
	// The first call waits for the catalog, and the second finds it there.
	for id := 1; id <= 2; id++ {
		c.ask(call(id, "docs_delete"), failure(id, -32603, "seems meant for"))
	}
	c.end(0)
	s.served("tools/call docs_delete", 0)
}

// A server written in C reads a method only as far as its first NUL.
func TestANULDoesNotTakeAMethodPastTheGate(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	c := proxy(t, s.with("--exclude-glob", "*delete*")...)
	for _, method := range []string{`tools/call\u0000`, `tools/call\u0000more`, `tools/list\u0000`} {
		rest := `"method":"` + method + `","params":{"name":"delete_repo"}}`
		c.send(`{"jsonrpc":"2.0",` + rest)
		c.send(`{"jsonrpc":"2.0","id":1,` + rest)
		c.send(request(2, "ping"))
		next := s.next()
		like(t, next.frame, request(2, "ping"))
		c.expect(failure(1, -32601, "no method is spelled"))
		s.answer(next, "{}")
		c.expect(result(2, "{}"))
	}
	c.end(0)
}

func TestARedirectDoesNotCarryACodeAwayFromTheTokenEndpoint(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			elsewhere := listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				t.Errorf("the redirect was followed with a %s", r.Method)
			}))
			p := newProvider(t, "http")
			p.change(func() {
				p.onToken = func(w http.ResponseWriter) bool {
					w.Header().Set("Location", elsewhere)
					w.WriteHeader(status)
					return true
				}
			})
			p.run("login").is(t, 1, "", fmt.Sprintf("…gave no token: HTTP %d…", status))
		})
	}
}
