package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"
)

// acceptingServer answers every call's POST with 202, and leaves its GET streams to get, if that is set.
type acceptingServer struct {
	*server
	calls    atomic.Int32
	accepted chan bool
}

func newAcceptingServer(t *testing.T, get http.HandlerFunc) *acceptingServer {
	s := &acceptingServer{accepted: make(chan bool, 8)}
	s.server = faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
		switch {
		case got.Method == "tools/call":
			s.calls.Add(1)
			w.Header().Set("Content-Length", "0")
			w.WriteHeader(http.StatusAccepted)
			w.(http.Flusher).Flush()
			s.accepted <- true
		case r.Method == http.MethodGet && get != nil:
			get(w, r)
		default:
			return false
		}
		return true
	})
	return s
}

// callOnce returns when the relay has had time to read the call's 202.
func (s *acceptingServer) callOnce(c *client) {
	s.t.Helper()
	c.send(call(1, "get_repo"))
	take(s.t, s.accepted, "the call")
	c.ask(request(2, "ping"), result(2, "{}"))
}

func (s *acceptingServer) gotOneCall() {
	s.t.Helper()
	if got := s.calls.Load(); got != 1 {
		s.t.Errorf("the call was sent %d times", got)
	}
}

func TestAnAcceptedCallIsAnsweredOnTheGetStream(t *testing.T) {
	t.Parallel()
	s := newAcceptingServer(t, nil)
	c := filtered(t, s.server)
	eventually(t, "the GET stream", s.wire.(*httpWire).isListenedTo)
	s.callOnce(c)
	s.send(ran(1, "get_repo"))
	c.expect(ran(1, "get_repo"))
	c.end(0)
	s.gotOneCall()
}

func TestAnAcceptedCallFailsWithNoGetStream(t *testing.T) {
	t.Parallel()
	s := newAcceptingServer(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusMethodNotAllowed) })
	c := filtered(t, s.server)
	c.ask(call(1, "get_repo"), failure(1, -32603, "HTTP 202…GET stream"))
	c.ask(request(2, "ping"), result(2, "{}"))
	c.end(0)
	s.gotOneCall()
}

// losingTheFirstStream starts a relay whose first GET stream has these events, and ends once a call is accepted.
func losingTheFirstStream(t *testing.T, first string, later func(w http.ResponseWriter, lastID string)) (*acceptingServer, *client) {
	var gets atomic.Int32
	hangUp := make(chan struct{})
	s := newAcceptingServer(t, func(w http.ResponseWriter, r *http.Request) {
		if gets.Add(1) > 1 {
			later(w, r.Header.Get("Last-Event-Id"))
			<-r.Context().Done()
			return
		}
		events(w, first+"retry: 1\ndata: "+listChanged+"\n\n")
		select {
		case <-hangUp:
		case <-r.Context().Done():
		}
	})
	c := filtered(t, s.server)
	c.expect(listChanged)
	s.callOnce(c)
	close(hangUp)
	return s, c
}

func TestAnAcceptedCallFailsWhenAnUnnumberedGetStreamIsLost(t *testing.T) {
	t.Parallel()
	s, c := losingTheFirstStream(t, "", func(w http.ResponseWriter, _ string) { events(w, "") })
	c.expect(failure(1, -32603, "HTTP 202…GET stream"))
	c.end(0)
	s.gotOneCall()
}

func TestAnAcceptedCallOutlivesAGetStreamThatIsResumed(t *testing.T) {
	t.Parallel()
	s, c := losingTheFirstStream(t, "id: a\n", func(w http.ResponseWriter, lastID string) {
		events(w, "id: b\ndata: "+ran(1, "after "+lastID)+"\n\n")
	})
	c.expect(ran(1, "after a"))
	c.end(0)
	s.gotOneCall()
}

func TestAPageOnTheGetStreamIsFiltered(t *testing.T) {
	t.Parallel()
	var s *server
	s = faultyServer(t, "http", repoTools, func(w http.ResponseWriter, _ *http.Request, got envelope) bool {
		if got.Method == "tools/list" {
			s.handle(arrival{envelope: got})
			w.WriteHeader(http.StatusAccepted)
		}
		return got.Method == "tools/list"
	})
	c := filtered(t, s)
	eventually(t, "the GET stream", s.wire.(*httpWire).isListenedTo)
	c.ask(request(1, "tools/list"), result(1, `{"tools":[`+named("get_repo")+`]}`))
	c.end(0)
}
