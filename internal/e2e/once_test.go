package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
)

// onFirstCall is a fault that answers only the first tools/call.
func onFirstCall(reply func(http.ResponseWriter)) fault {
	var done atomic.Bool
	return func(w http.ResponseWriter, _ *http.Request, got envelope) bool {
		if got.Method != "tools/call" || done.Swap(true) {
			return false
		}
		reply(w)
		return true
	}
}

// anyError is the pattern of an error, the relay's or the server's.
func anyError(id any) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"error":…`, id) }

func TestAResetStreamDoesNotRunACallTwice(t *testing.T) {
	t.Parallel()
	s, h2 := newH2Server(t)
	held := s.serveHolding(repoTools, "tools/call", 1)
	c := filtered(t, s)
	c.send(call(1, "get_repo"))
	h2.reset(take(t, held, "the call"), h2ProtocolError)
	c.expect(failure(1, -32603, ""))
	c.ask(call(2, "get_repo"), ran(2, "get_repo"))
	c.end(0)
	s.served("tools/call get_repo", 1) // the second call only
}

func TestAGoAwayAndThenADroppedConnectionDoNotRunACallTwice(t *testing.T) {
	t.Parallel()
	s, h2 := newH2Server(t)
	held := s.serveHolding(repoTools, "tools/call", 1)
	c := filtered(t, s)
	c.send(call(1, "get_repo"))
	running := take(t, held, "the call")
	h2.goAwayAfter(running)
	// Only the writing half, since a reset could overtake the GOAWAY.
	must(t, h2.stream(string(running.ID)).conn.CloseWrite())
	c.expect(failure(1, -32603, "GOAWAY"))
	c.ask(call(2, "get_repo"), ran(2, "get_repo"))
	c.end(0)
	s.served("tools/call get_repo", 1) // the second call only
}

func TestAGracefulGoAwayOrARefusedStreamLosesNoRequest(t *testing.T) {
	t.Parallel()
	for name, turnAway := range h2TurnAways {
		for _, method := range []string{"initialize", "tools/list", "tools/call"} {
			t.Run(name+" at "+method, func(t *testing.T) {
				t.Parallel()
				s, h2 := newH2Server(t)
				done := false
				s.serveExcept(repoTools, func(got arrival) bool {
					if got.Method != method || done {
						return false
					}
					done = true
					turnAway(h2, got)
					return true
				})
				c := filtered(t, s)
				c.ask(call(1, "get_repo"), ran(1, "get_repo"))
				c.end(0)
				s.served("tools/call get_repo", 1)
			})
		}
	}
}

func TestACallThatHTTP2AlwaysTurnsAwayIsNotSentForEver(t *testing.T) {
	t.Parallel()
	const tooMany = 20
	for name, turnAway := range h2TurnAways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, h2 := newH2Server(t)
			sent := 0
			s.serveExcept(repoTools, func(got arrival) bool {
				if got.Method != "tools/call" || sent == tooMany {
					return false
				}
				sent++
				turnAway(h2, got)
				return true
			})
			c := filtered(t, s)
			c.send(call(1, "get_repo"))
			must(t, c.stdin.Close()) // which cuts short a relay that keeps trying
			answer := c.next()
			like(t, answer, failure(1, -32603, ""))
			mustNotShow(t, "shutting down", answer)
			c.exits(0)
		})
	}
}

func TestARedirectInTheOriginLosesNoCall(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusTemporaryRedirect, http.StatusPermanentRedirect} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
				next, moved := map[string]string{"/mcp": "/old/mcp", "/old/mcp": "new"}[r.URL.Path]
				if moved {
					w.Header().Set("Location", next)
					w.WriteHeader(status)
				} else if r.URL.Path != "/old/new" || r.Header.Get("X-Key") != "key" {
					t.Errorf("%s %s came with %v", r.Method, r.URL, r.Header)
				}
				return moved
			})
			c := filtered(t, s, "--header", "X-Key: key")
			c.ask(call(1, "get_repo"), ran(1, "get_repo"))
			c.end(0)
			s.served("tools/call get_repo", 1)
		})
	}
}

func TestARedirectLoopEnds(t *testing.T) {
	t.Parallel()
	const tooMany = 20
	var sent atomic.Int32
	c := filtered(t, faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
		if got.Method != "tools/call" || sent.Add(1) > tooMany {
			return false
		}
		http.Redirect(w, r, "/mcp", http.StatusTemporaryRedirect)
		return true
	}))
	c.ask(call(1, "get_repo"), failure(1, -32603, "307"))
	c.end(0)
}

// net/http takes either header as leave to repeat a POST whose connection broke.
func TestAnIdempotencyKeyDoesNotRunACallTwice(t *testing.T) {
	t.Parallel()
	for _, header := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		t.Run(header, func(t *testing.T) {
			t.Parallel()
			s := faultyServer(t, "http", repoTools, onFirstCall(func(http.ResponseWriter) { panic(http.ErrAbortHandler) }))
			c := filtered(t, s, "--header", header+": key")
			c.ask(request(9, "tools/list"), result(9, "…")) // only a reused connection is retried
			c.ask(call(1, "get_repo"), failure(1, -32603, ""))
			c.end(0)
			s.served("tools/call get_repo", 0)
		})
	}
}

func serverError(id, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":%q}}`, id, message)
}

func TestAnErrorThatMentionsTheSessionDoesNotRunACallTwice(t *testing.T) {
	t.Parallel()
	const paid = "Session closed after the payment was submitted"
	const booked = "Invalid session for the seat map, but the ticket is booked"
	for name, test := range map[string]struct {
		reply func(http.ResponseWriter)
		want  string
	}{
		"a 400 under its id":    {respond(400, "application/json", serverError("1", paid)), serverError("1", paid)},
		"a 404 under its id":    {respond(404, "application/json", serverError("1", paid)), serverError("1", paid)},
		"other words":           {respond(400, "application/json", serverError("1", booked)), serverError("1", booked)},
		"a 400 under a null id": {respond(400, "application/json", serverError("null", paid)), anyError(1) + paid + "…"},
		"a 400 in plain text":   {respond(400, "text/plain", paid), failure(1, -32603, paid)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := faultyServer(t, "http", repoTools, onFirstCall(test.reply))
			c := filtered(t, s)
			c.ask(call(1, "get_repo"), test.want)
			c.end(0)
			s.served("tools/call get_repo", 0)
		})
	}
}

func TestAnUnknownSessionLosesNoCall(t *testing.T) {
	t.Parallel()
	unknown := serverError("1", "Bad Request: No valid session ID")
	s := faultyServer(t, "http", repoTools, onFirstCall(respond(400, "application/json", unknown)))
	c := filtered(t, s)
	c.ask(call(1, "get_repo"), ran(1, "get_repo"))
	c.end(0)
	s.served("initialize", 2)
}

func TestRefusalsByTurnsDoNotMultiplyThePosts(t *testing.T) {
	t.Parallel()
	for _, statuses := range [][]int{{401, 404}, {404, 401}, {401, 403, 404}} {
		t.Run(fmt.Sprint(statuses), func(t *testing.T) {
			t.Parallel()
			var posts atomic.Int32
			p := newProvider(t, "http")
			s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
				if got.Method != "tools/call" {
					return p.guard(w, r, got)
				}
				turn := int(posts.Add(1)) - 1
				status := statuses[turn%len(statuses)]
				if status == http.StatusForbidden {
					w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope="more%d"`, turn))
				}
				w.WriteHeader(status)
				return true
			})
			p.change(func() { p.server = s })
			c := p.proxy().handshake()
			c.ask(call(1, "get_repo"), failure(1, -32603, ""))
			c.end(0)
			if posts.Load() > 3 {
				t.Errorf("the call was sent %d times, want at most 3", posts.Load())
			}
		})
	}
}
