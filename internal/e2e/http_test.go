package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var repoTools = named("get_repo", "delete_repo")

// filtered starts a relay that hides *delete*, and opens a session.
func filtered(t *testing.T, s *server, flags ...string) *client {
	t.Helper()
	return proxy(t, s.with(append(flags, "--exclude-glob", "*delete*")...)...).handshake()
}

func respond(status int, contentType, body string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func inPieces(pieces ...string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		for _, piece := range pieces {
			events(w, piece)
		}
	}
}

func TestRepliesToACall(t *testing.T) {
	t.Parallel()
	const rpcError = `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":"slow down"}}`
	const ownError = `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"paid, but the browser session expired"}}`
	for name, test := range map[string]struct {
		reply func(http.ResponseWriter)
		want  string
	}{
		"indented JSON": {
			respond(200, "application/json; charset=utf-8", "{\r\n \"jsonrpc\":\"2.0\",\n\"id\":1,\"result\":{}\n}\n"),
			`{   "jsonrpc":"2.0", "id":1,"result":{} }`,
		},
		"untidy events": {
			inPieces(": hello\r", "\nid: 1\r\ndata:\r\n\r", "\nevent: other\ndata: x\n\ndata: {\"jsonrpc\":\"2.0\",\r", "\ndata:\"id\":1,\"result\":{}}\r\n\r\n"),
			`{"jsonrpc":"2.0", "id":1,"result":{}}`,
		},
		"the answer twice":    {inPieces("data: "+result(1, "1")+"\n\n", "data: "+result(1, "2")+"\n\n"), result(1, "1")},
		"an error in a 4xx":   {respond(429, "application/json", fmt.Sprintf(rpcError, "null")), fmt.Sprintf(rpcError, "1")},
		"a tool's own 400":    {respond(400, "application/json", ownError), ownError},
		"a tool's own 404":    {respond(404, "application/json", ownError), ownError},
		"a 400 page":          {respond(400, "", "the database session was rolled back"), failure(1, -32603, "HTTP 400")},
		"a 502 page":          {respond(502, "text/html", "<h1>Bad\ngateway</h1>"), failure(1, -32603, "HTTP 502 Bad Gateway: <h1>Bad gateway</h1>")},
		"a sign-in page":      {respond(200, "text/html", "<form>"), failure(1, -32603, "sign-in page")},
		"another id":          {respond(200, "application/json", result(9, "{}")), failure(1, -32603, "no JSON-RPC answer")},
		"a stream that ends":  {inPieces("data: " + result(1, "{}") + "\n"), failure(1, -32603, "may have run")},
		"a broken connection": {func(http.ResponseWriter) { panic(http.ErrAbortHandler) }, failure(1, -32603, "no answer from")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var sent atomic.Int32
			c := filtered(t, faultyServer(t, "http", repoTools, func(w http.ResponseWriter, _ *http.Request, got envelope) bool {
				if string(got.ID) == "1" {
					sent.Add(1)
					test.reply(w)
				}
				return string(got.ID) == "1"
			}))
			c.ask(call(1, "get_repo"), test.want)
			c.ask(call(2, "get_repo"), ran(2, "get_repo"))
			if c.end(0); sent.Load() != 1 {
				t.Errorf("the call was sent %d times", sent.Load())
			}
		})
	}
}

func TestAnySuccessAcknowledgesANotification(t *testing.T) {
	t.Parallel()
	for _, reply := range []func(http.ResponseWriter){respond(200, "application/json", "null"), respond(200, "", ""), respond(204, "", "")} {
		c := filtered(t, faultyServer(t, "http", repoTools, func(w http.ResponseWriter, _ *http.Request, got envelope) bool {
			isNotification := got.Method != "" && got.ID == nil
			if isNotification {
				reply(w)
			}
			return isNotification
		}))
		c.ask(call(1, "get_repo"), ran(1, "get_repo"))
		c.end(0)
		like(t, c.stderr.String(), "")
	}
}

func TestTheGetStreamIsOptional(t *testing.T) {
	t.Parallel()
	for name, get := range map[string]http.HandlerFunc{
		"400":          func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) },
		"404":          http.NotFound,
		"405":          func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusMethodNotAllowed) },
		"no answer":    func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"ends at once": func(w http.ResponseWriter, _ *http.Request) { events(w, "retry: 0\n\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var gets atomic.Int32
			s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
				if r.Method == http.MethodGet {
					gets.Add(1)
					get(w, r)
				}
				return r.Method == http.MethodGet
			})
			c := filtered(t, s)
			for id := range 50 {
				c.ask(call(id, "get_repo"), ran(id, "get_repo"))
			}
			// The delay doubles from a second, so even a minute allows only seven.
			if c.end(0); gets.Load() > 7 || s.count("initialize") != 1 {
				t.Errorf("%d GETs and %d handshakes", gets.Load(), s.count("initialize"))
			}
		})
	}
}

func TestAStreamIsResumed(t *testing.T) {
	t.Parallel()
	var polls atomic.Int32
	s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
		switch last := r.Header.Get("Last-Event-Id"); {
		case got.Method == "tools/call":
			events(w, "id: a\nretry: 1\ndata:\n\nid: lost\ndata: {\"jsonrpc\"")
		case last == "a":
			events(w, "id: b\ndata: "+initialized+"\n\n")
		case last == "b" && polls.Add(1) < 5: // held open, with nothing new
			events(w, "")
			time.Sleep(300 * time.Millisecond)
		case last == "b":
			events(w, "id: c\ndata: "+result(1, "{}")+"\n\n")
		default:
			return false
		}
		return true
	})
	c := filtered(t, s)
	c.ask(call(1, "get_repo"), initialized)
	c.expect(result(1, "{}"))
	c.end(0)
}

func TestFiveCallsShareOneNewSession(t *testing.T) {
	t.Parallel()
	for _, expired := range []func(http.ResponseWriter){
		respond(404, "text/plain", "not found"),
		respond(400, "application/json", `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID"}}`),
	} {
		var arrived atomic.Int32
		together := make(chan struct{})

		var deleted atomic.Value
		s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
			if r.Method == http.MethodDelete {
				deleted.Store(r.Header.Get("Mcp-Session-Id"))
			}
			if got.Method != "tools/call" || r.Header.Get("Mcp-Session-Id") != "1" {
				return false
			}
			if arrived.Add(1) == 5 {
				close(together)
			}
			select {
			case <-together:
				expired(w)
			case <-r.Context().Done():
			}
			return true
		})
		c := filtered(t, s)
		c.ask(request(9, "tools/list"), result(9, "…"))
		s.wire.(*httpWire).forgetSession()
		for id := range 5 {
			c.send(call(id, "get_repo"))
		}
		for range 5 {
			c.expect(`{"jsonrpc":"2.0","id":…,"result":{"ran":"get_repo"}}`)
		}
		if c.end(0); s.count("initialize") != 2 || s.count("tools/call get_repo") != 5 || deleted.Load() != "2" {
			t.Errorf("%d handshakes, %d calls, and a DELETE of session %v", s.count("initialize"), s.count("tools/call get_repo"), deleted.Load())
		}
	}
}

func TestACallIsRetriedOnlyOnce(t *testing.T) {
	t.Parallel()
	const meta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`
	const mismatch = `{"jsonrpc":"2.0","id":1,"error":{"code":-32020,"message":"header mismatch"}}`
	for _, test := range []struct {
		frame string
		reply func(http.ResponseWriter)
		want  string
	}{
		{call(1, "get_repo"), respond(404, "", ""), failure(1, -32603, "the session has expired")},
		{call(1, "get_repo"), respond(400, "", `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"Bad Request: No valid session ID"}}`), failure(1, -32603, "expired")},
		{call(1, "get_repo"), respond(401, "", ""), failure(1, -32603, "HTTP 401")},
		{strings.TrimSuffix(call(1, "get_repo"), "}}") + meta, respond(400, "application/json", mismatch), mismatch},
	} {
		var sent atomic.Int32
		c := filtered(t, faultyServer(t, "http", repoTools, func(w http.ResponseWriter, _ *http.Request, got envelope) bool {
			if got.Method == "tools/call" {
				sent.Add(1)
				test.reply(w)
			}
			return got.Method == "tools/call"
		}), "--header", "X-Key: k")
		c.ask(test.frame, test.want)
		if c.end(0); sent.Load() != 2 {
			t.Errorf("%s: sent %d times", test.want, sent.Load())
		}
	}
}

// Only the stateless revision gives that code a meaning, so in a session the call may have run.
func TestAHeaderMismatchInASessionIsNotRetried(t *testing.T) {
	t.Parallel()
	const mismatch = `{"jsonrpc":"2.0","id":1,"error":{"code":-32020,"message":"a code of the server's own"}}`
	var sent atomic.Int32
	c := filtered(t, faultyServer(t, "http", repoTools, func(w http.ResponseWriter, _ *http.Request, got envelope) bool {
		if got.Method == "tools/call" {
			sent.Add(1)
			respond(400, "application/json", mismatch)(w)
		}
		return got.Method == "tools/call"
	}))
	c.ask(call(1, "get_repo"), mismatch)
	if c.end(0); sent.Load() != 1 {
		t.Errorf("sent %d times", sent.Load())
	}
}

func TestAWrongTransportIsSuggested(t *testing.T) {
	t.Parallel()
	url := listen(t, http.NotFoundHandler())
	list(t, "--url", url).is(t, 1, "", "…HTTP 404…\nhint: …--transport sse\n")
	list(t, "--url", url, "--transport", "sse").is(t, 1, "", "…HTTP 404…\nhint: …--transport http\n")
}

var quiet = log.New(io.Discard, "", 0)

func TestPrivateAuthority(t *testing.T) {
	t.Parallel()
	web := httptest.NewUnstartedServer(newServer(t, "http").serve(repoTools).wire.(*httpWire))
	web.EnableHTTP2, web.Config.ErrorLog = true, quiet
	web.StartTLS()
	defer web.Close()
	roots := writeFile(t, t.TempDir()+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})))
	list(t, "--url", web.URL).is(t, 1, "", "…certificate…\nhint: …--ca-file\n")
	list(t, "--url", web.URL, "--ca-file", roots, "--names-only").is(t, 0, "get_repo\ndelete_repo\n", "")
}

func TestAnErrorNeverQuotesAList(t *testing.T) {
	t.Parallel()
	catalog := result(99, `{"tools":[`+repoTools+`]}`)
	for _, reply := range []func(http.ResponseWriter){
		respond(200, "text/plain", catalog), respond(200, "application/json", catalog), respond(500, "application/json", catalog),
	} {
		c := filtered(t, faultyServer(t, "http", "", func(w http.ResponseWriter, _ *http.Request, got envelope) bool {
			if got.Method == "tools/list" {
				reply(w)
			}
			return got.Method == "tools/list"
		}))
		c.send(request(1, "tools/list"))
		answer := c.next()
		like(t, answer, failure(1, -32603, "answered HTTP"))
		mustNotShow(t, "delete_repo", answer)
		c.end(0)
	}
}

func TestAChangeMayBeMissedWhileTheGetStreamIsDown(t *testing.T) {
	t.Parallel()
	hangUp, reopened := make(chan struct{}), make(chan struct{})
	var gets atomic.Int32
	s := faultyServer(t, "http", `{"name":"sync","annotations":{"readOnlyHint":true}}`, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
		if r.Method != http.MethodGet {
			return false
		}
		if gets.Add(1) == 2 {
			close(reopened)
		}
		events(w, "retry: 1\n\n")
		<-hangUp
		return true
	})
	c := proxy(t, s.with("--read-only", "--allow-empty")...).handshake()
	c.ask(call(1, "sync"), ran(1, "sync"))
	s.setTools(named("sync"))
	close(hangUp)
	<-reopened
	c.ask(call(2, "sync"), failure(2, -32602, "hidden"))
	c.end(0)
}
