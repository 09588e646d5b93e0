package e2e

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// fault may answer an HTTP request in the server's place, and says if it did.
type fault func(w http.ResponseWriter, r *http.Request, got envelope) bool

// httpWire is Streamable HTTP or legacy SSE.
type httpWire struct {
	server *server
	legacy bool
	fault  fault

	mu      sync.Mutex
	session int
	streams []*stream // the open ones, oldest first
}

// stream is one open response. An empty id marks the GET stream.
type stream struct {
	id     string
	frames chan string
}

// faultyServer serves tools over HTTP wherever f does not step in.
func faultyServer(t *testing.T, transport, tools string, f fault) *server {
	s := &server{t: t, inbox: make(chan arrival, 8192)}
	s.listenHTTP(transport, f)
	return s.serve(tools)
}

func (s *server) listenHTTP(transport string, f fault) {
	w := &httpWire{server: s, legacy: transport == "sse", fault: f, session: 1}
	s.wire = w
	if transport == "h2" {
		s.listenTLS(w)
		return
	}
	s.url = listen(s.t, w) + "/mcp"
	s.flags = []string{"--transport", transport, "--url", s.url}
}

// listenTLS serves the transport "h2": Streamable HTTP over HTTP/2.
func (s *server) listenTLS(handler http.Handler) {
	web := httptest.NewUnstartedServer(handler)
	web.EnableHTTP2 = true
	web.Config.ErrorLog = quiet
	// All streams share one connection, and so its window.
	web.Config.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 10_000}
	web.StartTLS()
	s.t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	s.url = web.URL + "/mcp"
	s.flags = []string{"--ca-file", authorityFile(s.t, web), "--url", s.url}
}

func authorityFile(t *testing.T, web *httptest.Server) string {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
	return writeFile(t, filepath.Join(t.TempDir(), "ca.pem"), string(authority))
}

func listen(t *testing.T, handler http.Handler) string {
	web := httptest.NewServer(handler)
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	return web.URL
}

func (h *httpWire) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	frame := string(data)
	got := open(frame)
	if h.fault != nil && h.fault(w, r, got) {
		return
	}
	h.mu.Lock()
	session := strconv.Itoa(h.session)
	h.mu.Unlock()
	switch claimed := r.Header.Get("Mcp-Session-Id"); {
	case claimed != "" && claimed != session:
		http.Error(w, "no such session", http.StatusNotFound)
	case r.Method == http.MethodDelete:
	case r.Method == http.MethodGet:
		s := h.open("")
		if events(w, ""); h.legacy {
			events(w, "event: endpoint\ndata: /messages\n\n")
		}
		h.pour(w, r, s)
	case h.legacy || got.ID == nil || got.Method == "":
		h.server.arrive(frame, r.Header)
		w.WriteHeader(http.StatusAccepted)
	default:
		if got.Method == "initialize" {
			w.Header().Set("Mcp-Session-Id", session)
		}
		s := h.open(string(got.ID))
		h.server.arrive(frame, r.Header)
		h.pour(w, r, s)
	}
}

func events(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

func (h *httpWire) open(id string) *stream {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &stream{id, make(chan string, 1024)}
	h.streams = append(h.streams, s)
	return s
}

// pour writes a stream's frames: as JSON if the answer comes first, else as events.
func (h *httpWire) pour(w http.ResponseWriter, r *http.Request, s *stream) {
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.streams = slices.DeleteFunc(h.streams, func(other *stream) bool { return other == s })
	}()
	for first := s.id != ""; ; first = false {
		select {
		case <-r.Context().Done():
			return
		case frame, ok := <-s.frames:
			switch {
			case !ok && first:
				panic(http.ErrAbortHandler)
			case !ok:
				return
			case first && open(frame).Method == "":
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, frame)
				return
			}
			events(w, "event: message\ndata: "+frame+"\n\n")
		}
	}
}

// send puts an answer on its request's stream, and all else on the newest.
func (h *httpWire) send(frame string) {
	e := open(frame)
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(h.streams, func(s *stream) bool { return e.Method == "" && s.id != "" && s.id == string(e.ID) })
	if i >= 0 {
		h.streams[i].frames <- frame
		close(h.streams[i].frames)
		h.streams = slices.Delete(h.streams, i, i+1)
	} else if len(h.streams) > 0 {
		h.streams[len(h.streams)-1].frames <- frame
	}
}

func (h *httpWire) forgetSession() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.session++
}

func (h *httpWire) drop() {
	h.forgetSession()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.streams {
		close(s.frames)
	}
	h.streams = nil
}

// openRequests counts the requests whose responses have not ended.
func (h *httpWire) openRequests() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(h.streams), func(s *stream) bool { return s.id == "" }))
}

// isListenedTo reports whether a GET stream is open.
func (h *httpWire) isListenedTo() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.streams, func(s *stream) bool { return s.id == "" })
}
