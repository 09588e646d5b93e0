//go:build !minimal

// This file guarantees that a gap in the server's notifications is reported.

package httpwire

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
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
	at := cursor{on: x.frame, method: x.Method}
	err := s.receiveEvents(x.ctx, body, &at)
	// A stateless request has no stream to resume, and neither has one with unnumbered events.
	resumable := mcp.Version(x.Params) == ""
	idle, delay := 0, minRetry
	for resumable && at.lastID != "" && idle < maxIdleResumes && x.isOpen() {
		s.noteGap(&at)
		if !wire.Sleep(x.ctx, max(at.retry, delay)) {
			break
		}
		before := at.lastID
		resumable, err = s.get(x.ctx, &at, func(bool) { s.noteGap(&at) })
		idle, delay = idle+1, min(2*delay, maxResumeDelay)
		// A retry time counts only if the stream opened, or a server that is gone would be polled for ever.
		asksForPolls := at.held > 0 && at.retry > 0
		if at.lastID != before {
			idle, delay = 0, minRetry
		} else if at.held > minRetry || asksForPolls {
			idle = 0
		}
	}
	return fmt.Errorf("no answer came, and the request may have run: %w", err)
}

// noteGap is called at both ends of a gap in a stream, since what the session learns during
// the gap may be outdated by its end. Numbered events are no help: a server need not replay
// them. A page's own stream is left out, or a server that has its lists polled would never
// have a fresh catalog.
func (s *streamable) noteGap(at *cursor) {
	if at.method != mcp.List {
		s.Missed()
	}
}

// get opens a request's stream or the session's, from where it stands, and reads it
// to its end. It calls responded once it knows whether the stream is open, and
// reports whether another try could do better.
func (s *streamable) get(ctx context.Context, at *cursor, responded func(open bool)) (again bool, err error) {
	header := http.Header{"Accept": {eventStream}}
	s.addSession(header)
	if at.lastID != "" {
		header.Set("Last-Event-Id", at.lastID)
	}
	at.held = 0
	// The session's stream is optional, and not worth a browser's window.
	r := request{method: http.MethodGet, header: header, mayRenew: at.on != nil}
	resp, err := s.tryUntilRun(ctx, r)
	open := err == nil && succeeded(resp) && mediaType(resp) == eventStream
	responded(open)
	if err != nil {
		return true, err
	}
	defer func() { _ = resp.Body.Close() }()
	if !open {
		again = isPassing(resp.StatusCode)
		// The server may have dropped the id, and the session's stream can do without it.
		if at.on == nil && at.lastID != "" && !isBadMoment(resp.StatusCode) {
			at.lastID, again = "", true
		}
		return again, s.statusError(at.method, resp, page(resp))
	}
	// A coarse clock must not make a short stream look like one that never opened.
	defer func(start time.Time) { at.held = max(time.Since(start), 1) }(time.Now())
	return true, s.receiveEvents(ctx, resp.Body, at)
}

// IsBusy reports whether a status says to come back later, and so that nothing was done.
func IsBusy(status int) bool {
	return status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
}

// isPassing reports whether a status may be another at the next try.
func isPassing(status int) bool {
	return isBadMoment(status) || status == http.StatusRequestTimeout || status == http.StatusInternalServerError
}

// isBadMoment reports whether a status is about the moment, and not about what was asked.
func isBadMoment(status int) bool {
	return status > http.StatusNotImplemented ||
		slices.Contains([]int{http.StatusUnauthorized, http.StatusConflict, http.StatusTooManyRequests}, status)
}

// receiveEvents passes on the messages of a request's stream, or the session's.
func (c *client) receiveEvents(ctx context.Context, body io.Reader, at *cursor) error {
	return readEvents(ctx, body, c.MaxMessageBytes, at, c.pacerFor(at.method), func(e event) { c.receiveEvent(e, at.on) })
}

func (c *client) receiveEvent(e event, on *wire.Frame) {
	switch {
	case e.name != "" && e.name != "message":
	case e.tooLarge != nil:
		c.Reject(e.tooLarge, on)
	default:
		c.Receive(e.data, on)
	}
}

const (
	listenWait     = 250 * time.Millisecond // servers ask their questions on the GET stream
	maxListenDelay = 30 * time.Second
	steadyStream   = 5 * time.Second // a stream that lasted this long was no failure
)

// startListening opens the session's GET stream, and gives it a moment.
func (s *streamable) startListening() {
	ctx, stop := context.WithCancel(s.ctx)
	s.Lock()
	if s.stopListening != nil {
		s.stopListening()
	}
	s.stopListening = stop
	s.Unlock()
	opening, responded := context.WithTimeout(ctx, listenWait)
	go s.listen(ctx, responded)
	<-opening.Done()
}

// listen keeps the GET stream open. It is optional, so no failure is fatal.
func (s *streamable) listen(ctx context.Context, responded func()) {
	var at cursor
	inGap, idle := false, 0
	lost := s.newGetStream(ctx)
	defer func() { lost() }()
	for failures := 0; ; failures++ {
		before, start := at.lastID, time.Now()
		again, _ := s.get(ctx, &at, func(open bool) {
			if open && inGap {
				s.noteGap(&at)
			}
			s.Announcing(open)
			responded()
		})
		s.Announcing(false)
		inGap = true
		didOpen, hasNews := at.held > 0, at.lastID != before
		if didOpen {
			s.noteGap(&at)
		}
		// The Python SDK answers an id that it does not know with an empty stream.
		if didOpen && !hasNews && at.held < steadyStream {
			idle++
		} else {
			idle = 0
		}
		if idle >= maxIdleResumes {
			at.lastID = ""
		}
		canResume := didOpen && at.lastID != ""
		if !canResume {
			lost()
		}
		// A stream that lasted, or that brought news and asks to be polled, was no failure.
		isPolled := hasNews && at.retry > 0
		if isPolled || time.Since(start) > steadyStream {
			failures = 0
		}
		if !again || !wire.Sleep(ctx, listenDelay(at.retry, failures)) {
			return
		}
		if !canResume {
			lost = s.newGetStream(ctx)
		}
	}
}

// newGetStream starts a stretch in which no message on the GET stream is lost.
func (s *streamable) newGetStream(ctx context.Context) (lost context.CancelFunc) {
	listening, lost := context.WithCancel(ctx)
	s.listening.Store(listening)
	return lost
}

// listenDelay doubles with each failure in a row, from the server's retry time.
func listenDelay(retry time.Duration, failures int) time.Duration {
	first := max(cmp.Or(retry, time.Second), minRetry)
	return max(first, min(first<<min(failures, 8), maxListenDelay))
}
