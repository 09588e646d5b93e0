package httpwire

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

const (
	listenWait     = 250 * time.Millisecond // servers ask their questions on the GET stream
	maxListenDelay = 30 * time.Second
	steadyStream   = 5 * time.Second // a stream that lasted this long was no failure
)

// startListening opens the session's GET stream, and gives it a moment.
func (s *streamable) startListening() {
	ctx, stop := context.WithCancel(s.ctx)
	s.mu.Lock()
	if s.stopListening != nil {
		s.stopListening()
	}
	s.stopListening = stop
	s.mu.Unlock()
	responded := make(chan struct{})
	go s.listen(ctx, sync.OnceFunc(func() { close(responded) }))
	wire.Await(ctx, responded, listenWait)
}

// listen keeps the GET stream open. It is optional, so no failure is fatal.
func (s *streamable) listen(ctx context.Context, responded func()) {
	var at cursor
	inGap := false // what the server says between two unnumbered streams is lost
	lost := s.newGetStream(ctx)
	defer func() { lost() }()
	for failures := 0; ; failures++ {
		before, start := at.lastID, time.Now()
		again, _ := s.get(ctx, &at, func(open bool) {
			if open && inGap {
				s.session.Missed()
			}
			s.session.Announcing(open)
			responded()
		})
		s.session.Announcing(false)
		if at.held > 0 && at.lastID == "" {
			inGap = true
			s.session.Missed()
		}
		canResume := at.held > 0 && at.lastID != ""
		if !canResume {
			lost()
		}
		if time.Since(start) > steadyStream || at.lastID != before && at.retry > 0 {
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
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listening, lost = context.WithCancel(ctx)
	return lost
}

func (s *streamable) getStream() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listening
}

// listenDelay doubles with each failure in a row, from the server's retry time.
func listenDelay(retry time.Duration, failures int) time.Duration {
	first := max(cmp.Or(retry, time.Second), minRetry)
	return max(first, min(first<<min(failures, 8), maxListenDelay))
}
