package e2e

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

const aNotice = `{"jsonrpc":"2.0","method":"notifications/message"}`

// hearsTheStream returns once the relay is reading the server's own GET stream.
func hearsTheStream(c *client, s *server) {
	c.t.Helper()
	eventually(c.t, "the GET stream", s.wire.(*httpWire).isListenedTo)
	s.send(aNotice)
	c.expect(aNotice)
}

// A server may number its events and yet replay none.
func TestAGapInANumberedGetStreamMakesTheCatalogStale(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"during the gap", "after the gap", "both"}, func(t *testing.T, when string) {
		var gets atomic.Int32
		inGap, cut, gapOver := make(chan bool, 1), make(chan struct{}), make(chan struct{})
		s := faultyServer(t, "http", readOnlySync, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
			if r.Method != http.MethodGet {
				return false
			}
			isFirst, until := gets.Add(1) == 1, gapOver
			if isFirst {
				events(w, "retry: 100\nid: 1\ndata:\n\n")
				until = cut
			} else {
				inGap <- true
			}
			select {
			case <-until:
			case <-r.Context().Done():
			}
			return isFirst
		})
		c := readOnly(t, s)
		c.ask(call(1, "sync"), ran(1, "sync"))
		close(cut)
		take(t, inGap, "the second GET")
		if when == "both" {
			c.ask(call(2, "sync"), ran(2, "sync"))
		}
		s.setTools(writingSync)
		if when != "during the gap" {
			close(gapOver)
			hearsTheStream(c, s)
		}
		c.ask(call(3, "sync"), failure(3, -32602, "hidden"))
		c.end(0)
	})
}

func TestAGapInACallsOwnStreamMakesTheCatalogStale(t *testing.T) {
	t.Parallel()
	s := faultyServer(t, "http", readOnlySync, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
		switch {
		case string(got.ID) == "1":
			events(w, "id: a\ndata:\n\n")
		case r.Header.Get("Last-Event-Id") == "a":
			events(w, "data: "+ran(1, "sync")+"\n\n")
		default:
			return false
		}
		return true
	})
	c := readOnly(t, s)
	c.ask(request(9, "tools/list"), result(9, "…sync…"))
	s.setTools(writingSync)
	c.ask(call(1, "sync"), ran(1, "sync"))
	c.ask(call(2, "sync"), failure(2, -32602, "hidden"))
	c.end(0)
}

func TestAGetStreamThatCannotBeResumedIsOpenedAfresh(t *testing.T) {
	t.Parallel()
	// The Python SDK answers an id that it does not know with an empty stream.
	overEach(t, []string{"200", "400", "404", "408", "500"}, func(t *testing.T, status string) {
		var gets atomic.Int32
		c, s := behindGets(t, func(w http.ResponseWriter, lastID string) bool {
			if gets.Add(1) == 1 {
				events(w, "retry: 100\nid: 1\ndata:\n\n")
				return true
			}
			if code, _ := strconv.Atoi(status); lastID != "" {
				w.Header().Set("Content-Type", "text/event-stream")
				w.WriteHeader(code)
			}
			return lastID != ""
		})
		hearsTheStream(c, s)
		c.end(0)
	})
}

// behindGets lets f answer a GET in the server's place.
func behindGets(t *testing.T, f func(w http.ResponseWriter, lastID string) bool) (*client, *server) {
	s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
		return r.Method == http.MethodGet && f(w, r.Header.Get("Last-Event-Id"))
	})
	return filtered(t, s), s
}

func TestAGetThatGets408IsTriedAgain(t *testing.T) {
	t.Parallel()
	var gets atomic.Int32
	c, s := behindGets(t, func(w http.ResponseWriter, _ string) bool {
		isFirst := gets.Add(1) == 1
		if isFirst {
			w.WriteHeader(http.StatusRequestTimeout)
		}
		return isFirst
	})
	hearsTheStream(c, s)
	c.end(0)
}

func TestABusyFrontEndCostsTheGetStreamNoEvents(t *testing.T) {
	t.Parallel()
	var gets atomic.Int32
	c, s := behindGets(t, func(w http.ResponseWriter, lastID string) bool {
		switch gets.Add(1) {
		case 1:
			events(w, "retry: 100\nid: 1\ndata:\n\n")
		case 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			if lastID != "1" {
				t.Errorf("the stream was resumed from %q", lastID)
			}
			return false
		}
		return true
	})
	hearsTheStream(c, s)
	c.end(0)
}

// The front end answers pings itself, as nginx does. The worker behind the call's
// connection answers nothing else until the call is done, and other workers are free.
func TestABusyWorkerBehindAFrontEndKeepsItsCall(t *testing.T) {
	t.Parallel()
	var busy atomic.Value // the address of the call's connection
	running, done := make(chan bool, 1), make(chan struct{})
	s := faultyServer(t, "h2", repoTools, func(_ http.ResponseWriter, r *http.Request, got envelope) bool {
		if got.Method == "tools/call" && busy.CompareAndSwap(nil, r.RemoteAddr) {
			running <- true
		}
		if busy.Load() != r.RemoteAddr {
			return false
		}
		select {
		case <-done:
			return false
		case <-r.Context().Done():
			return true
		}
	})
	c := filtered(t, s, "--timeout", shortTimeout.String())
	c.send(call(1, "get_repo"))
	take(t, running, "the call")
	c.ask(request(2, "tools/list"), failure(2, -32603, "did not answer"))
	c.ask(request(3, "tools/list"), result(3, "…get_repo…"))
	time.Sleep(3 * shortTimeout) // A dead connection would have been closed by now.
	close(done)
	c.expect(ran(1, "get_repo"))
	c.end(0)
	s.served("tools/call get_repo", 1)
}

func TestAListThatTimesOutDiscardsOnlyAStaleCatalog(t *testing.T) {
	t.Parallel()
	const changed = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
	var isBusy atomic.Bool
	s := newServer(t, "stdio").serveExcept(readOnlySync, func(got arrival) bool {
		return got.Method == "tools/list" && isBusy.Load()
	})
	c := readOnly(t, s, "--timeout", shortTimeout.String())
	c.ask(call(1, "sync"), ran(1, "sync"))
	isBusy.Store(true)
	c.ask(request(2, "tools/list"), failure(2, -32603, "did not answer"))
	c.ask(call(3, "sync"), ran(3, "sync"))
	c.ask(call(4, "unlisted"), failure(4, -32603, "did not answer"))
	s.send(changed)
	c.expect(changed)
	c.ask(call(5, "sync"), failure(5, -32603, "did not answer"))
	c.end(0)
	s.served("tools/call sync", 2)
}

func TestAListThatTimesOutAfterItsFirstPageDiscardsTheCatalog(t *testing.T) {
	t.Parallel()
	var hasChanged atomic.Bool
	s := faultyServer(t, "http", readOnlySync, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
		if got.Method != "tools/list" || !hasChanged.Load() {
			return false
		}
		if got.Params.Cursor != "" {
			<-r.Context().Done()
			return true
		}
		events(w, `data: {"jsonrpc":"2.0","id":`+string(got.ID)+`,"result":{"tools":[{"name":"sync"}],"nextCursor":"2"}}`+"\n\n")
		return true
	})
	c := readOnly(t, s, "--timeout", shortTimeout.String())
	c.ask(call(1, "sync"), ran(1, "sync"))
	hasChanged.Store(true)
	c.ask(request(2, "tools/list"), failure(2, -32603, "did not answer"))
	c.ask(call(3, "sync"), failure(3, -32603, "did not answer"))
	c.end(0)
	s.served("tools/call sync", 1)
}

// failingInitialized gives notifications/initialized a status for as long as left is above
// zero. With the status 0, it drops the connection.
func failingInitialized(status int, left *atomic.Int32) fault {
	return func(w http.ResponseWriter, _ *http.Request, got envelope) bool {
		if got.Method != "notifications/initialized" || left.Add(-1) < 0 {
			return false
		}
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
		return true
	}
}

func TestAHandshakeIsFinishedAfterA503(t *testing.T) {
	t.Parallel()
	var left atomic.Int32
	s := faultyServer(t, "http", repoTools, failingInitialized(http.StatusServiceUnavailable, &left))
	left.Store(1)
	c := filtered(t, s)
	for id := 1; id <= 2; id++ { // The second handshake is a replay.
		c.ask(call(id, "get_repo"), ran(id, "get_repo"))
		s.served("notifications/initialized", id)
		left.Store(1)
		s.drop()
	}
	c.end(0)
}

func TestAHandshakeThatCannotBeFinishedIsBegunAgain(t *testing.T) {
	t.Parallel()
	for status, words := range map[int]string{503: "HTTP 503", 500: "HTTP 500", 408: "HTTP 408", 0: ""} {
		var left atomic.Int32
		s := faultyServer(t, "http", repoTools, failingInitialized(status, &left))
		c := filtered(t, s)
		c.ask(call(1, "get_repo"), ran(1, "get_repo"))
		left.Store(100)
		s.drop()
		c.ask(request(2, "ping"), failure(2, -32603, words))
		left.Store(0)
		c.ask(call(3, "get_repo"), ran(3, "get_repo"))
		s.served("notifications/initialized", 2)
		c.end(0)
	}
}

func TestAServerThatNeverTakesInitializedIsStillUsed(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusBadRequest, http.StatusInternalServerError, http.StatusBadGateway, 0} {
		var left atomic.Int32
		left.Store(100)
		s := faultyServer(t, "http", repoTools, failingInitialized(status, &left))
		c := filtered(t, s)
		c.ask(call(1, "get_repo"), ran(1, "get_repo"))
		s.drop()
		c.ask(call(2, "get_repo"), ran(2, "get_repo"))
		c.end(0)
	}
}

// A server behind a proxy that ends TLS knows neither the scheme nor, it may be, the port.
func TestTheHintForARedirectKeepsHTTPS(t *testing.T) {
	t.Parallel()
	for _, withPort := range []bool{true, false} {
		s := faultyServer(t, "h2", repoTools, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
			host := "127.0.0.1"
			if withPort {
				host = r.Host
			}
			http.Redirect(w, r, "http://"+host+"/mcp/", http.StatusTemporaryRedirect)
			return true
		})
		list(t, s.flags...).is(t, 1, "", "…HTTP 307…\nhint: if you trust it, use --url "+s.url+"/\n")
	}
}
