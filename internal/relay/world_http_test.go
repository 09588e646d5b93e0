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

	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// worldCredentials hold a token until the world turns it down.
type worldCredentials struct {
	world *world
	token atomic.Int64
}

func (c *worldCredentials) Header(context.Context) (http.Header, error) {
	return http.Header{"Authorization": {strconv.FormatInt(c.token.Load(), 10)}}, nil
}

func (c *worldCredentials) Renew(context.Context, http.Header, *http.Response) (bool, error) {
	c.world.locked(func() { c.token.Store(int64(c.world.token)) })
	return true, nil
}

func (w *world) overHTTP() transport.HTTP {
	web := httptest.NewServer(w)
	w.t.Cleanup(web.Close)
	target, _ := url.Parse(web.URL)
	return transport.HTTP{URL: target, Credentials: &worldCredentials{world: w}}
}

func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	frame, err := io.ReadAll(r.Body)
	var session, token string
	w.locked(func() {
		session = strconv.Itoa(w.session)
		token = strconv.Itoa(w.token)
	})
	claimed := r.Header.Get("Mcp-Session-Id")
	switch {
	case err != nil: // the relay gave up halfway through the body
	case r.Method != http.MethodPost, claimed != "" && claimed != session:
		http.NotFound(rw, r)
	case r.Header.Get("Authorization") != token:
		rw.WriteHeader(http.StatusUnauthorized)
	default:
		rw.Header().Set("Mcp-Session-Id", session)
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
