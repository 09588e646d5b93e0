package cli

import (
	"io"
	"sync"
	"time"
)

const (
	logPatience = 100 * time.Millisecond
	maxLogBytes = 1 << 20
)

// logWriter writes to a stream that nobody may be reading, as some clients leave
// stderr. No answer may wait for that, so it gives up on a write that is stuck,
// and drops what does not fit behind it.
type logWriter struct {
	dst io.Writer

	mu      sync.Mutex
	pending []byte
	drained chan struct{} // nil while nothing is being written
	stuckAt time.Time
}

func (w *logWriter) write(line string) {
	w.mu.Lock()
	if len(w.pending) < maxLogBytes {
		w.pending = append(w.pending, line...)
	}
	if w.drained == nil {
		w.drained, w.stuckAt = make(chan struct{}), time.Now().Add(logPatience)
		go w.drain()
	}
	drained, wait := w.drained, time.Until(w.stuckAt)
	w.mu.Unlock()
	select {
	case <-drained:
	case <-time.After(wait):
	}
}

func (w *logWriter) drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.pending) > 0 {
		lines := w.pending
		w.pending, w.stuckAt = nil, time.Now().Add(logPatience)
		w.mu.Unlock()
		_, _ = w.dst.Write(lines)
		w.mu.Lock()
	}
	close(w.drained)
	w.drained = nil
}
