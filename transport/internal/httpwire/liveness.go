package httpwire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/web"
)

const (
	// streamWindow is what HTTP/2 buffers for a reply that is not being read. It allows
	// 10 MB a second at a round trip of 50 ms.
	streamWindow = 512 << 10

	// connectionWindow has room for every stream that the relay may have open, so that
	// paused ones cannot starve the one that is being read.
	connectionWindow = 1<<31 - 1<<16
)

// renewPool makes later requests use new connections. Those in use are left to finish.
//
// A path can go silent with no reset, as after a laptop has slept, but a call too may be
// silent for any length of time. HTTP/2 can tell them apart: a connection that has brought
// nothing for the timeout is pinged, and is closed if the ping gets no answer in as long
// again. No other is pinged, because some front ends close one that pings too often.
func (c *client) renewPool() {
	pool := web.Transport(c.RootCAs, c.Timeout)
	pool.HTTP2 = &http.HTTP2Config{
		MaxReceiveBufferPerStream: streamWindow, MaxReceiveBufferPerConnection: connectionWindow,
		SendPingTimeout: c.Timeout, PingTimeout: c.Timeout,
	}
	if old := c.pool.Swap(pool); old != nil {
		old.CloseIdleConnections()
	}
}

// TimedOut gives up the idle connections, which may be as dead as the one that timed out.
func (c *client) TimedOut() { c.renewPool() }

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
		_, inTime := s.ping(s.endpoint, jsonContent(), s.probeID)
		p.ended.Store(inTime)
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
