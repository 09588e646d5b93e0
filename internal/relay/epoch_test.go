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

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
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
	return options(f.t, transport.HTTP{URL: target}, hideDelete)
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
