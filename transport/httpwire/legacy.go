//go:build !minimal

package httpwire

import (
	"bytes"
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
	probeID  jsonrpc.Value // A probe is a ping whose answer must come on the stream.

	stream   io.Reader
	reads    atomic.Uint64 // It is odd while a read waits, so the same odd number twice is a silence.
	probedAt atomic.Uint64 // This was reads before the last probe, once its POST has ended.
}

var errHasEndpoint = errors.New("the endpoint is known")

// dialLegacy returns once the endpoint is known, or the connection has been lost.
func dialLegacy(c *client) (wire.Conn, error) {
	s := &legacySSE{client: c, probeID: mcp.NewID()}
	// The endpoint, the timeout and the end of the stream may each report, and the first counts.
	dialing, report := context.WithCancelCause(c.ctx)
	stopTimer := c.Clock.After(c.Timeout, func() {
		report(text.Errorf("%s sent no endpoint event within %s", SafeURL(c.URL), c.Timeout).
			WithFix("a newer server may need --transport http", "transport", "http"))
	})
	defer stopTimer()
	go func() {
		err := s.listen(report)
		report(err)
		c.Lose(err)
	}()
	<-dialing.Done()
	if err := context.Cause(dialing); !errors.Is(err, errHasEndpoint) {
		return s, err
	}
	c.Announcing(true)
	return s, nil
}

// listen opens the stream and reads it to its end, which it explains.
func (s *legacySSE) listen(report func(error)) error {
	header := http.Header{"Accept": {eventStream}}
	resp, err := s.tryUntilRun(s.ctx, request{method: http.MethodGet, header: header, mayRenew: true})
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if !succeeded(resp) || mediaType(resp) != eventStream {
		return s.statusError("", resp, page(resp))
	}
	s.stream = resp.Body
	err = readEvents(s.ctx, s, s.MaxMessageBytes, new(cursor), &s.pacer, func(e event) {
		// Before the endpoint, nothing has been asked and nothing can be answered.
		if s.endpoint != nil && !s.answersProbe(e.data) {
			s.receiveEvent(e, nil)
		} else if s.endpoint == nil && e.name == "endpoint" {
			report(s.setEndpoint(resp.Request.URL, string(e.data)))
		}
	})
	return fmt.Errorf("lost the server's event stream: %w", err)
}

// setEndpoint returns how the dialing ends.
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
	return errHasEndpoint
}

func (s *legacySSE) Send(f *wire.Frame) {
	if f.Method == mcp.List {
		s.probeLater(f.Ctx)
	}
	s.start(f, s.endpoint, jsonContent(), func(_ *exchange, resp *http.Response) error {
		page(resp) // so that the connection is used again
		return nil
	})
}

func jsonContent() http.Header { return http.Header{"Content-Type": {"application/json"}} }

// Read watches the stream, which has no ping of its own.
func (s *legacySSE) Read(p []byte) (int, error) {
	s.reads.Add(1)
	defer s.reads.Add(1)
	return s.stream.Read(p)
}

// probeLater pings the server once a list has waited for half its time.
func (s *legacySSE) probeLater(list context.Context) {
	stop := s.Clock.After(s.Timeout/2, func() {
		reads := s.reads.Load()
		s.probedAt.Store(0)
		s.client.TimedOut() // The probe needs a new connection.
		if _, inTime := s.ping(s.endpoint, jsonContent(), s.probeID); inTime {
			s.probedAt.Store(reads)
		}
	})
	context.AfterFunc(list, stop)
}

// answersProbe spots the answer to a probe, which the session never asked for. Such an
// answer is small, so a large frame is not searched.
func (s *legacySSE) answersProbe(data []byte) bool {
	return len(data) < 1<<10 && bytes.Contains(data, s.probeID) &&
		!bytes.Contains(data, []byte(`"method"`))
}

// TimedOut gives the stream up if the probe left it silent. A server that has not even
// acknowledged the probe is busy, perhaps with a long call, and is left alone.
func (s *legacySSE) TimedOut() {
	s.client.TimedOut()
	if reads := s.reads.Load(); reads%2 == 1 && reads == s.probedAt.Load() {
		s.Lose(errors.New("lost the server's event stream: it has gone silent, and a request on it may have run"))
	}
}
