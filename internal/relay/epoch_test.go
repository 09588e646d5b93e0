//go:build !minimal

package relay

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

// forgetfulServer lists "get" on the first of two pages in its first session, and
// "other" in later ones. The method "expire" ends the session.
type forgetfulServer struct {
	t          *testing.T
	session    atomic.Int32
	beforePage func() // runs before the first page is answered

	endsAtInitialized <-chan struct{} // if not nil, that notification waits for it, and ends the session
}

func (f *forgetfulServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	e := open(string(body))
	result := "{}"
	switch session := r.Header.Get("Mcp-Session-Id"); {
	case e.Method == mcp.Initialized && session == "1" && f.endsAtInitialized != nil:
		<-f.endsAtInitialized
		w.WriteHeader(http.StatusNotFound)
		return
	case e.ID == nil:
		return
	case e.Method == "expire" && session == "1":
		w.WriteHeader(http.StatusNotFound)
		return
	case e.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", strconv.Itoa(int(f.session.Add(1))))
	case e.Method == methodCall:
		f.t.Errorf("session %s got a call of %s", session, e.Params.Name)
	case e.Method == methodList && e.Params.Cursor != nil:
		result = `{"tools":[]}`
	case e.Method == methodList && session == "1":
		f.beforePage()
		result = `{"tools":[{"name":"get"}],"nextCursor":"2"}`
	case e.Method == methodList:
		result = `{"tools":[{"name":"other"}],"nextCursor":"2"}`
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, e.ID, result)
}

func (f *forgetfulServer) options() Options {
	web := httptest.NewServer(f)
	f.t.Cleanup(web.Close)
	target, _ := url.Parse(web.URL)
	return options(f.t, &httpwire.Server{URL: target}, hideDelete)
}

const (
	initializeRequest = `{"jsonrpc":"2.0","id":0,"method":"initialize"}`
	expireRequest     = `{"jsonrpc":"2.0","id":9,"method":"expire"}`
)

func TestAWalkDoesNotMixTwoSessionsPages(t *testing.T) {
	asked, replaced := make(chan struct{}), make(chan struct{})
	server := &forgetfulServer{t: t, beforePage: func() {
		close(asked)
		<-replaced
	}}
	s := start(t, server.options())
	defer s.end()
	s.ask(t, initializeRequest, "result")
	s.send(listRequest)
	<-asked
	s.ask(t, expireRequest, `"id":9,"result"`)
	close(replaced)
	if got, want := <-s.frames, `{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"other"}]}}`; got != want {
		t.Errorf("got %s", got)
	}
}

// The call is allowed, and then waits behind a handshake while its session ends.
func TestACallJudgedForOneServerDoesNotReachTheNext(t *testing.T) {
	judged := make(chan struct{})
	server := &forgetfulServer{t: t, beforePage: func() {}, endsAtInitialized: judged}
	s := start(t, server.options())
	defer s.end()
	s.ask(t, initializeRequest, "result")
	s.ask(t, listRequest, `"get"`)
	s.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	s.send(call(2, "get"))
	s.ask(t, call(3, "delete"), "hidden by the filter") // so the call before it has been judged
	close(judged)
	if got := <-s.frames; !strings.Contains(got, "does not list it") {
		t.Errorf("got %s", got)
	}
}

func TestACatalogThatNothingWouldOutdateLastsAMinute(t *testing.T) {
	// Nothing is announced to a stateless client that has not subscribed.
	const stateless = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`
	for frame, want := range map[string]string{stateless: `"walks":2`, call(1, "get"): `"walks":1`} {
		synctest.Test(t, func(t *testing.T) {
			walks := 0
			s := start(t, options(t, answering(func(e envelope) string {
				if e.Method == methodList {
					walks++
				}
				return fmt.Sprintf(`{"tools":[{"name":"get"}],"walks":%d}`, walks)
			}), hideDelete))
			defer s.end()
			s.ask(t, frame, `"walks":1`)
			time.Sleep(59 * time.Second)
			s.ask(t, frame, `"walks":1`)
			time.Sleep(2 * time.Second)
			s.ask(t, frame, want)
		})
	}
}

// overHTTP serves a server of numbered sessions, whose requests handle answers. An empty
// result is a 404, which ends the session.
func overHTTP(t *testing.T, policy match.Policy, handle func(session string, e envelope) string) Options {
	var sessions atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e, session := open(string(body)), r.Header.Get("Mcp-Session-Id")
		if e.Method == mcp.Initialize {
			w.Header().Set("Mcp-Session-Id", strconv.Itoa(int(sessions.Add(1))))
		}
		if result := handle(session, e); result == "" {
			w.WriteHeader(http.StatusNotFound)
		} else if e.ID != nil {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, e.ID, result)
		}
	}))
	t.Cleanup(web.Close)
	target, _ := url.Parse(web.URL)
	return options(t, &httpwire.Server{URL: target}, policy)
}

// The session ends at a notification, so nothing but the epoch shows that its page is old.
func TestAnOldSessionsLastPageJudgesNoCallForTheNew(t *testing.T) {
	asked, replaced := make(chan struct{}), make(chan struct{})
	s := start(t, overHTTP(t, hideDelete, func(session string, e envelope) string {
		switch {
		case e.Method == "notifications/expire":
			return ""
		case e.Method == methodCall:
			t.Errorf("session %s got the call", session)
		case e.Method == methodList && session == "1":
			close(asked)
			<-replaced
			return `{"tools":[{"name":"get"}]}`
		}
		return `{"tools":[{"name":"other"}],"session":` + strconv.Quote(session) + `}`
	}))
	defer s.end()
	s.ask(t, initializeRequest, "result")
	s.send(call(1, "get"))
	<-asked
	s.send(`{"jsonrpc":"2.0","method":"notifications/expire"}`)
	for answer := ""; !strings.Contains(answer, `"session":"2"`); answer = <-s.frames {
		s.send(`{"jsonrpc":"2.0","id":2,"method":"ping"}`)
	}
	close(replaced)
	if got := <-s.frames; !strings.Contains(got, "does not list it") {
		t.Errorf("got %s", got)
	}
}

type writerFunc func(p []byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// The cancellation completes a batch. While that is being written, the call is closed,
// but the session has not heard of it, and the server then turns the call away.
func TestACancelledCallIsNotSentAgain(t *testing.T) {
	arrived, cancelled := make(chan struct{}), make(chan struct{})
	opts := overHTTP(t, match.Policy{}, func(session string, e envelope) string {
		if e.Method != methodCall {
			return "{}"
		}
		if session != "1" {
			t.Error("the cancelled call was sent again")
			return "{}"
		}
		close(arrived)
		<-cancelled
		return ""
	})
	const moment = 200 * time.Millisecond // too short a one can only miss the fault
	relayIn, in := io.Pipe()
	go func() {
		fmt.Fprintln(in, initializeRequest+"\n["+call(1, "get")+`,{"jsonrpc":"2.0","id":2,"method":"tools/call"}]`)
		<-arrived
		fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		<-cancelled
		time.Sleep(2 * moment)
		_ = in.Close()
	}()
	_ = Run(t.Context(), relayIn, writerFunc(func(p []byte) {
		if p[0] == '[' {
			close(cancelled)
			time.Sleep(moment)
		}
	}), opts)
}
