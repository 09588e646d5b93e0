package transport

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	listenWait     = 250 * time.Millisecond // servers ask their questions on the GET stream
	minRetry       = 100 * time.Millisecond
	maxListenDelay = 30 * time.Second
	maxIdleResumes = 3
	steadyStream   = 5 * time.Second // a stream that lasted this long was no failure
)

// follow reads a request's stream, and resumes it for as long as the server
// numbers its events and either sends new ones or holds the stream open. The
// request is never sent again.
func (s *streamable) follow(out *outgoing, body io.Reader) error {
	var at cursor
	err := s.link.receiveEvents(body, &at, out)
	resumable := Version(out.Message.Params) == ""
	delay := minRetry
	for idle := 0; resumable && at.lastID != "" && idle < maxIdleResumes && s.link.isOpen(out); idle++ {
		if !sleep(out.ctx, max(at.retry, delay)) {
			break
		}
		before := at.lastID
		at.held, delay = 0, min(2*delay, maxBackoff)
		if resumable, err = s.get(out.ctx, &at, out, func() {}); at.lastID != before {
			idle, delay = -1, minRetry
		} else if at.held > minRetry {
			idle = -1
		}
	}
	u := s.link.u
	u.mu.Lock()
	withdraw := u.abandon(func(asked *question) bool { return !out.settled && asked.from(out) })
	u.mu.Unlock()
	withdraw()
	return fmt.Errorf("no answer came, and the request may have run: %w", err)
}

// get opens the stream of a request, or else the session's, and reads it to its
// end. It calls opened once the server has responded, and reports whether
// another try could do better.
func (s *streamable) get(ctx context.Context, at *cursor, request *outgoing, opened func()) (again bool, err error) {
	header := http.Header{"Accept": {eventStream}}
	s.addSession(header)
	if at.lastID != "" {
		header.Set("Last-Event-Id", at.lastID)
	}
	resp, err := s.do(ctx, http.MethodGet, s.URL, header, nil, request != nil)
	opened()
	if err != nil {
		return true, err
	}
	defer func() { _ = resp.Body.Close() }()
	if status := resp.StatusCode; !succeeded(resp) || mediaType(resp) != eventStream {
		passing := status >= 500 && status != http.StatusNotImplemented || status == http.StatusUnauthorized ||
			status == http.StatusConflict || status == http.StatusTooManyRequests
		return passing, s.statusError(request, resp, page(resp))
	}
	defer func(start time.Time) { at.held = time.Since(start) }(time.Now())
	return true, s.link.receiveEvents(resp.Body, at, request)
}

// startListening opens the session's GET stream, and gives it a moment.
func (s *streamable) startListening() {
	ctx, stop := context.WithCancel(s.link.ctx)
	s.mu.Lock()
	if s.stopListening != nil {
		s.stopListening()
	}
	s.stopListening = stop
	s.mu.Unlock()
	opened := make(chan struct{})
	go s.listen(ctx, sync.OnceFunc(func() { close(opened) }))
	await(ctx, opened, listenWait)
}

// listen keeps the GET stream open. It is optional, so no failure is fatal.
func (s *streamable) listen(ctx context.Context, opened func()) {
	var at cursor
	missed := func() {}
	for failures := 0; ; failures++ {
		before, start := at.lastID, time.Now()
		again, _ := s.get(ctx, &at, nil, func() {
			missed()
			opened()
		})
		// What the server says between two unnumbered streams is lost.
		if missed = func() {}; at.held > 0 && at.lastID == "" && s.link.u.opts.Missed != nil {
			missed = s.link.u.opts.Missed
		}
		if missed(); !again {
			return
		}
		if time.Since(start) > steadyStream || at.lastID != before && at.retry > 0 {
			failures = 0
		}
		delay := max(cmp.Or(at.retry, time.Second), minRetry)
		if !sleep(ctx, max(delay, min(delay<<min(failures, 8), maxListenDelay))) {
			return
		}
	}
}

// receiveEvents passes on the messages of a request's stream, or the session's.
func (l *link) receiveEvents(body io.Reader, at *cursor, request *outgoing) error {
	return readEvents(body, l.u.opts.MaxMessageBytes, at, l.ration(), func(e event) bool {
		l.receiveEvent(e, only(request))
		return true
	})
}

func (l *link) receiveEvent(e event, from suspects) {
	switch {
	case e.name != "" && e.name != "message":
	case e.tooLarge != nil:
		l.reject(e.tooLarge, from)
	default:
		l.receive(e.data, from)
	}
}
