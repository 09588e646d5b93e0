package httpwire

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

const (
	minRetry       = 100 * time.Millisecond
	maxResumeDelay = 2 * time.Second
	maxIdleResumes = 3
)

// follow reads a request's stream, and resumes it for as long as the server
// numbers its events and sends new ones, holds the stream open or asks to be
// polled. The request is never sent again.
func (s *streamable) follow(x *exchange, body io.Reader) error {
	var at cursor
	err := s.receiveEvents(x.ctx, body, &at, x)
	resumable := mcp.Version(x.message.Params) == ""
	idle, delay := 0, minRetry
	for resumable && at.lastID != "" && idle < maxIdleResumes && x.isOpen() && wire.Sleep(x.ctx, max(at.retry, delay)) {
		before := at.lastID
		resumable, err = s.get(x.ctx, &at, x, func(bool) {})
		idle, delay = idle+1, min(2*delay, maxResumeDelay)
		if at.lastID != before {
			idle, delay = 0, minRetry
		} else if at.held > minRetry || at.held > 0 && at.retry > 0 { // it holds the stream, or asks to be polled
			idle = 0
		}
	}
	return fmt.Errorf("no answer came, and the request may have run: %w", err)
}

// get opens the stream of an exchange, or the session's if that is nil, and reads it
// to its end. It calls responded once it knows whether the stream is open, and
// reports whether another try could do better.
func (s *streamable) get(ctx context.Context, at *cursor, x *exchange, responded func(open bool)) (again bool, err error) {
	var method string
	if x != nil {
		method = x.message.Method
	}
	header := http.Header{"Accept": {eventStream}}
	s.addSession(header)
	if at.lastID != "" {
		header.Set("Last-Event-Id", at.lastID)
	}
	at.held = 0
	// The session's stream is optional, and not worth a browser's window.
	resp, err := s.tryUntilRun(ctx, request{method: http.MethodGet, target: s.URL, header: header, mayRenew: x != nil})
	open := err == nil && succeeded(resp) && mediaType(resp) == eventStream
	responded(open)
	if err != nil {
		return true, err
	}
	defer func() { _ = resp.Body.Close() }()
	if !open {
		return isPassing(resp.StatusCode), s.statusError(method, resp, page(resp))
	}
	defer func(start time.Time) { at.held = time.Since(start) }(time.Now())
	return true, s.receiveEvents(ctx, resp.Body, at, x)
}

// isPassing reports whether a status may be another at the next try.
func isPassing(status int) bool {
	return status >= 500 && status != http.StatusNotImplemented || status == http.StatusUnauthorized ||
		status == http.StatusConflict || status == http.StatusTooManyRequests
}

// receiveEvents passes on the messages of a request's stream, or the session's.
func (c *client) receiveEvents(ctx context.Context, body io.Reader, at *cursor, x *exchange) error {
	var on *wire.Frame
	if x != nil {
		on = x.frame
	}
	return readEvents(ctx, body, c.MaxMessageBytes, at, c.pacerFor(x), func(e event) bool {
		c.receiveEvent(e, on)
		return true
	})
}

func (c *client) receiveEvent(e event, on *wire.Frame) {
	switch {
	case e.name != "" && e.name != "message":
	case e.tooLarge != nil:
		c.session.Reject(e.tooLarge, on)
	default:
		c.session.Receive(e.data, on)
	}
}
