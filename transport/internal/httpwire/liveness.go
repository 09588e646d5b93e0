package httpwire

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/web"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

// A path can go silent with no reset, as after a laptop has slept. Only a request
// that times out shows it, since a call may rightly be silent for any length of time.

const (
	// streamWindow is what HTTP/2 buffers for a reply that is not being read. It allows
	// 10 MB a second at a round trip of 50 ms.
	streamWindow = 512 << 10

	// connectionWindow has room for every stream that the relay may have open, so that
	// paused ones cannot starve the one that is being read.
	connectionWindow = 1<<31 - 1<<16
)

// renewPool makes later requests use new connections. Those in use are left to finish.
func (c *client) renewPool() (old *http.Transport) {
	pool := web.Transport(c.RootCAs, c.Timeout)
	pool.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow, MaxReceiveBufferPerConnection: connectionWindow}
	old = c.pool.Swap(pool)
	if old != nil {
		old.CloseIdleConnections()
	}
	return old
}

func (c *client) TimedOut() {
	old := c.renewPool()
	// Over HTTP/1.1 a call has a connection of its own, of which a timeout says nothing.
	if c.usedHTTP2.Swap(false) {
		go c.closeIfDead(old)
	}
}

// closeIfDead closes a pool's HTTP/2 connection, and so fails the calls on it, if it
// stays silent while a new one answers. If neither does, the server may only be busy.
func (c *client) closeIfDead(old *http.Transport) {
	defer old.CloseIdleConnections()
	silent, stop := context.WithCancel(c.ctx)
	defer stop()
	var suspect atomic.Pointer[tls.Conn]
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		conn, _ := info.Conn.(*tls.Conn)
		suspect.Store(conn)
	}}
	go func() {
		defer stop()
		c.answers(httptrace.WithClientTrace(silent, trace), old)
	}()
	for !c.answers(silent, c.pool.Load()) {
		if !wire.Sleep(silent, c.Timeout) {
			return
		}
	}
	if wire.Sleep(silent, min(c.Timeout, 5*time.Second)) && suspect.Load() != nil {
		_ = suspect.Load().NetConn().Close()
	}
}

// answers asks the server something that needs no credentials and changes nothing.
func (c *client) answers(ctx context.Context, pool *http.Transport) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodOptions, web.SafeURL(c.URL), nil)
	if err != nil {
		return false
	}
	req.Header.Set("User-Agent", web.UserAgent)
	resp, err := pool.RoundTrip(req)
	if err == nil {
		_ = resp.Body.Close()
	}
	return err == nil
}

// watchedStream is a legacy server's stream, which has no ping of its own.
type watchedStream struct {
	src io.Reader

	// reads is odd while a read waits, so the same odd number twice is a silence.
	reads atomic.Uint64
}

func (w *watchedStream) Read(p []byte) (int, error) {
	w.reads.Add(1)
	defer w.reads.Add(1)
	return w.src.Read(p)
}

// probe is a ping whose answer must come on the stream.
type probe struct {
	reads uint64      // of the stream, when it was sent
	ended atomic.Bool // its POST has been acknowledged, or has failed
}

// probeLater pings the server once a list has waited for half its time.
func (s *legacySSE) probeLater(list context.Context) {
	stop := s.Clock.After(s.Timeout/2, func() {
		p := &probe{reads: s.stream.reads.Load()}
		s.probe.Store(p)
		s.client.TimedOut() // the probe needs a new connection
		ctx, cancel := context.WithTimeout(s.ctx, s.Timeout)
		defer cancel()
		ping := jsonrpc.NewRequest(s.probeID, "ping", nil)
		resp, err := s.tryUntilRun(ctx, request{method: http.MethodPost, target: s.endpoint, header: jsonContent(), body: ping.Raw})
		if err == nil {
			_ = resp.Body.Close()
		}
		p.ended.Store(ctx.Err() == nil)
	})
	context.AfterFunc(list, stop)
}

// answersProbe spots an answer that is not the session's business.
func (s *legacySSE) answersProbe(data []byte) bool {
	return s.probe.Load() != nil && len(data) < 1<<10 && bytes.Contains(data, s.probeID) && !bytes.Contains(data, []byte(`"method"`))
}

// TimedOut gives the stream up if the probe left it silent. A server that has not even
// acknowledged the probe is busy, perhaps with a long call, and is left alone.
func (s *legacySSE) TimedOut() {
	s.client.TimedOut()
	if p := s.probe.Load(); p != nil && p.ended.Load() && p.reads%2 == 1 && p.reads == s.stream.reads.Load() {
		s.session.Lose(errors.New("lost the server's event stream: it has gone silent, and a request on it may have run"))
	}
}
