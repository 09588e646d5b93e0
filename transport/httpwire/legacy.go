//go:build !minimal

package httpwire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// legacySSE is the HTTP+SSE transport: one stream brings every message, and
// first names the endpoint that takes the client's.
type legacySSE struct {
	*client
	endpoint *url.URL
	stream   watchedStream
	probe    atomic.Pointer[probe] // It is the latest, or nil before the first.
	probeID  jsonrpc.Value
}

// dialLegacy returns once the endpoint is known, or the connection has been lost.
func dialLegacy(c *client) (wire.Conn, error) {
	s := &legacySSE{client: c, probeID: mcp.NewID()}
	// The endpoint, the timeout and the end of the stream may each report, and the first counts.
	outcome := make(chan error, 3)
	stopTimer := c.Clock.After(c.Timeout, func() {
		outcome <- text.Errorf("%s sent no endpoint event within %s", SafeURL(c.URL), c.Timeout).
			WithFix("a newer server may need --transport http", text.Fix{Setting: "transport", Value: "http"})
	})
	defer stopTimer()
	go func() {
		err := s.read(outcome)
		outcome <- err
		c.session.Lose(err)
	}()
	select {
	case err := <-outcome:
		c.session.Announcing(err == nil)
		return s, err
	case <-c.ctx.Done():
		return s, context.Cause(c.ctx)
	}
}

// read opens the stream and reads it to its end, which it explains.
func (s *legacySSE) read(gotEndpoint chan<- error) error {
	header := http.Header{"Accept": {eventStream}}
	resp, err := s.tryUntilRun(s.ctx, request{method: http.MethodGet, target: s.URL, header: header, mayRenew: true})
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if !succeeded(resp) || mediaType(resp) != eventStream {
		return s.statusError("", resp, page(resp))
	}
	s.stream.src = resp.Body
	var refusal error
	err = readEvents(s.ctx, &s.stream, s.MaxMessageBytes, new(cursor), &s.pacer, func(e event) error {
		// Before the endpoint, nothing has been asked and nothing can be answered.
		if s.endpoint != nil && !s.answersProbe(e.data) {
			s.receiveEvent(e, nil)
		} else if s.endpoint == nil && e.name == "endpoint" {
			refusal = s.setEndpoint(resp.Request.URL, string(e.data))
			gotEndpoint <- refusal
		}
		return refusal
	})
	return cmp.Or(refusal, fmt.Errorf("lost the server's event stream: %w", err))
}

func (s *legacySSE) setEndpoint(base *url.URL, reference string) error {
	endpoint, err := base.Parse(reference)
	switch {
	case err != nil:
		return errors.New("the server's endpoint event is not a URL")
	case Origin(endpoint) != Origin(s.URL):
		return text.Errorf("the server's endpoint %s is at another origin, so nothing was sent to it", SafeURL(endpoint)).
			WithHint("if you trust that origin, use it in --url")
	}
	s.endpoint = endpoint
	return nil
}

func (s *legacySSE) Send(f *wire.Frame) {
	if f.Message.Method == mcp.List {
		s.probeLater(f.Ctx)
	}
	s.start(f, s.endpoint, jsonContent(), func(_ *exchange, resp *http.Response) error {
		page(resp) // so that the connection is used again
		return nil
	})
}

func jsonContent() http.Header { return http.Header{"Content-Type": {"application/json"}} }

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
	reads uint64      // This was the stream's count when the probe was sent.
	ended atomic.Bool // Its POST has been acknowledged, or has failed.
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

// answersProbe spots the answer to a probe, which the session never asked for. Such an
// answer is small, so a large frame is not searched.
func (s *legacySSE) answersProbe(data []byte) bool {
	return s.probe.Load() != nil && len(data) < 1<<10 && bytes.Contains(data, s.probeID) &&
		!bytes.Contains(data, []byte(`"method"`))
}

// TimedOut gives the stream up if the probe left it silent. A server that has not even
// acknowledged the probe is busy, perhaps with a long call, and is left alone.
func (s *legacySSE) TimedOut() {
	s.client.TimedOut()
	if p := s.probe.Load(); p != nil && p.ended.Load() && p.reads%2 == 1 && p.reads == s.stream.reads.Load() {
		s.session.Lose(errors.New("lost the server's event stream: it has gone silent, and a request on it may have run"))
	}
}
