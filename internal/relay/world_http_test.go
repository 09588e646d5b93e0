//go:build !minimal

package relay

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

// worldCredentials hold a token until the world turns it down.
type worldCredentials struct {
	world *world
	token atomic.Int64
}

func (c *worldCredentials) Header(context.Context) (http.Header, error) {
	return http.Header{"Authorization": {strconv.FormatInt(c.token.Load(), 10)}}, nil
}

func (c *worldCredentials) Renew(context.Context, httpwire.Refusal) (bool, error) {
	c.world.locked(func() { c.token.Store(int64(c.world.token)) })
	return true, nil
}

func (w *world) overHTTP() *httpwire.Server {
	web := httptest.NewServer(w)
	w.t.Cleanup(web.Close)
	target, _ := url.Parse(web.URL)
	return &httpwire.Server{URL: target, Credentials: &worldCredentials{world: w}}
}

func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	frame, err := io.ReadAll(r.Body)
	claimed := r.Header.Get("Mcp-Session-Id")
	var session, token, id string
	w.locked(func() {
		session = strconv.Itoa(w.session) + "."
		token = strconv.Itoa(w.token)
		if claimed == "" && r.Method == http.MethodPost {
			w.get = getStream{sessionID: session + strconv.FormatUint(w.rng.Uint64(), 10)}
			id = w.get.sessionID
		}
	})
	switch {
	case err != nil: // the relay gave up halfway through the body
	case claimed != "" && !strings.HasPrefix(claimed, session):
		http.NotFound(rw, r)
	case r.Method == http.MethodGet && w.streams != noStream:
		w.stream(rw, r)
	case r.Method != http.MethodPost:
		http.NotFound(rw, r)
	case r.Header.Get("Authorization") != token:
		rw.WriteHeader(http.StatusUnauthorized)
	default:
		rw.Header().Set("Mcp-Session-Id", id)
		w.post(rw, string(frame))
	}
}

func (w *world) post(rw http.ResponseWriter, frame string) {
	replies := w.handle(frame, func() { w.session++ })
	if len(replies) == 1 && strings.Contains(replies[0], closedAfterTheWork) {
		http.Error(rw, replies[0], http.StatusBadRequest)
		return
	}
	rw.Header().Set("Content-Type", "text/event-stream")
	for _, reply := range replies {
		fmt.Fprintf(rw, "data: %s\n\n", reply)
	}
}

// streamKind is what a server over HTTP makes of a GET.
type streamKind int

const (
	noStream streamKind = iota
	unnumbered
	numbered // but nothing is ever replayed
	streamKinds
)

// methodGapOver opens a GET stream that follows a gap. It means nothing to the relay, but
// it tells the client which edition there was when the gap ended.
const methodGapOver = "vendor/gapOver"

// getStream is the GET stream of the latest session.
type getStream struct {
	sessionID string
	opened    int
	cut       context.CancelFunc // nil while none is open
}

func (w *world) stream(rw http.ResponseWriter, r *http.Request) {
	ctx, cut := context.WithCancel(r.Context())
	defer cut()
	events := "retry: 100\n\n"
	w.locked(func() {
		if r.Header.Get("Mcp-Session-Id") != w.get.sessionID {
			return
		}
		w.get.cut = cut
		if w.get.opened++; w.streams == numbered {
			events += fmt.Sprintf("id: %d\ndata:\n\n", w.get.opened)
		}
		if w.get.opened > 1 {
			frame := fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":{"edition":%d}}`, methodGapOver, len(w.editions)-1)
			w.frames[frame] = true
			events += "data: " + frame + "\n\n"
		}
	})
	rw.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(rw, events)
	rw.(http.Flusher).Flush()
	<-ctx.Done()
}

// breakStream ends the GET stream, if one is open, and changes the tools in the gap. It
// returns the edition from before, or nil if there was no stream.
func (w *world) breakStream() *edition {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.get.cut == nil {
		return nil
	}
	w.get.cut()
	w.get.cut = nil
	w.editions = append(w.editions, newEdition(w.rng, w.policy))
	return w.editions[len(w.editions)-2]
}
