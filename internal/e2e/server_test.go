package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
)

var transports = []string{"stdio", "http", "sse"}

func overEach(t *testing.T, names []string, test func(t *testing.T, transport string)) {
	for _, transport := range names {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			test(t, transport)
		})
	}
}

// envelope is a frame as encoding/json reads it, apart from the code under test.
type envelope struct {
	ID     json.RawMessage
	Method string
	Params struct{ Name, Cursor string }
}

func open(frame string) (e envelope) {
	_ = json.Unmarshal([]byte(frame), &e) // tests send bad frames on purpose
	return e
}

type arrival struct {
	envelope
	frame  string
	header http.Header
}

// wire is the server's end of one transport.
type wire interface {
	send(frame string)
	drop() // as a crash would
}

// server is the far side of the relay. A test plays it frame by frame, or has
// it serve a catalog.
type server struct {
	wire
	t     *testing.T
	flags []string // that point the relay at it
	url   string
	inbox chan arrival

	mu      sync.Mutex
	tools   string
	methods []string // what serve has seen
}

func newServer(t *testing.T, transport string) *server {
	s := &server{t: t, inbox: make(chan arrival, 8192)}
	if transport == "stdio" {
		s.listenForChild()
	} else {
		s.listenHTTP(transport, nil)
	}
	return s
}

func (s *server) with(flags ...string) []string { return append(flags, s.flags...) }

func (s *server) arrive(frame string, header http.Header) {
	s.inbox <- arrival{open(frame), frame, header}
}

func (s *server) next() arrival {
	s.t.Helper()
	return take(s.t, s.inbox, "a frame for the server")
}

func (s *server) answer(to arrival, body string) {
	s.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, to.ID, body))
}

func (s *server) heardNoMore() {
	s.t.Helper()
	for len(s.inbox) > 0 {
		s.t.Errorf("the server also got %.500s", (<-s.inbox).frame)
	}
}

func named(names ...string) string {
	var tools []string
	for _, name := range names {
		tools = append(tools, fmt.Sprintf(`{"name":%q}`, name))
	}
	return strings.Join(tools, ",")
}

const welcome = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"test","version":"1.0"}}`

// serve answers as a 2025-11-25 server with these definitions, until the test ends.
func (s *server) serve(tools string) *server {
	return s.serveExcept(tools, func(arrival) bool { return false })
}

// serveExcept is serve for the frames that taken leaves alone.
func (s *server) serveExcept(tools string, taken func(arrival) bool) *server {
	s.setTools(tools)
	go func() {
		for {
			select {
			case got := <-s.inbox:
				if !taken(got) {
					s.handle(got)
				}
			case <-s.t.Context().Done():
				return
			}
		}
	}()
	return s
}

// serveHolding is serve, but hands the first n frames of a method to the test.
func (s *server) serveHolding(tools, method string, n int) <-chan arrival {
	held := make(chan arrival, n)
	s.serveExcept(tools, func(got arrival) bool {
		if got.Method != method || n == 0 {
			return false
		}
		n--
		held <- got
		return true
	})
	return held
}

func (s *server) setTools(tools string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools = tools
}

func (s *server) handle(got arrival) {
	s.mu.Lock()
	s.methods = append(s.methods, strings.TrimSpace(got.Method+" "+got.Params.Name))
	tools := s.tools
	s.mu.Unlock()
	switch {
	case got.ID == nil || got.Method == "" || got.Params.Name == "never":
	case got.Method == "server/discover":
		s.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"unknown method"}}`, got.ID))
	case got.Method == "initialize":
		s.answer(got, welcome)
	case got.Method == "tools/list":
		s.answer(got, `{"tools":[`+tools+`]}`)
	case got.Method == "tools/call":
		s.answer(got, fmt.Sprintf(`{"ran":%q}`, got.Params.Name))
	default:
		s.answer(got, `{}`)
	}
}

// count says how often serve has seen a method, or a "tools/call name".
func (s *server) count(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.methods), func(seen string) bool { return seen != method }))
}

// served fails unless serve has seen a method so many times.
func (s *server) served(method string, want int) {
	s.t.Helper()
	if got := s.count(method); got != want {
		s.t.Errorf("the server got %s %d times, want %d", method, got, want)
	}
}

// childWire reaches the relay through a child in the bridge role.
type childWire struct {
	mu       sync.Mutex
	conn     net.Conn
	greeting string // the child's pid, folder, $GREETING and arguments
}

func (s *server) listenForChild() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	s.t.Cleanup(func() { _ = listener.Close() })
	w := new(childWire)
	s.wire, s.flags = w, append([]string{"--"}, play("bridge", listener.Addr().String())...)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			greeted := false
			eachLine(conn, func(line string) {
				if greeted {
					s.arrive(line, nil)
					return
				}
				w.mu.Lock()
				defer w.mu.Unlock()
				w.conn, w.greeting, greeted = conn, line, true
			})
			_ = conn.Close()
		}
	}()
}

func (w *childWire) current() (net.Conn, string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.conn, w.greeting
}

func (w *childWire) send(frame string) {
	conn, _ := w.current()
	_, _ = io.WriteString(conn, frame+"\n")
}

func (w *childWire) drop() {
	conn, _ := w.current()
	_ = conn.Close()
}
