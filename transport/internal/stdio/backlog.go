package stdio

import (
	"bytes"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

const (
	// stallTime is how long a write waits for a child.
	stallTime = 250 * time.Millisecond

	// maxBacklogFrames keeps a client that outruns its server waiting, where it would
	// otherwise reach the limit on open requests and get errors.
	maxBacklogFrames = 2048

	// drainTime is how long closing waits for a child to read on.
	drainTime = 5 * time.Second
)

// backlogWriter writes to a child's stdin. A write that waited for long would hold up
// timeouts and refusals too, so what the child does not take soon is kept, up to limit,
// and written in the background. Windows' pipes have no deadlines, and there every
// write waits. It is for one writer at a time.
type backlogWriter struct {
	stdin  *os.File
	limit  int
	failed func(error) // gets an error of the background's

	mu      sync.Mutex
	shrunk  sync.Cond
	backlog [][]byte // the first is being written
	size    int
	frames  int
	movedAt time.Time     // when the backlog began, or last shrank
	drained chan struct{} // closed when it is gone
	err     error
}

func newBacklogWriter(stdin *os.File, limit int, failed func(error)) *backlogWriter {
	w := &backlogWriter{stdin: stdin, limit: limit, failed: failed}
	w.shrunk.L = &w.mu
	_ = stdin.SetWriteDeadline(time.Now().Add(stallTime))
	return w
}

func (w *backlogWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for (w.size > w.limit || w.frames > maxBacklogFrames) && w.err == nil {
		w.shrunk.Wait()
	}
	if w.err != nil {
		return 0, w.err
	}
	rest := p
	if w.size == 0 {
		var err error
		if rest, err = w.writeUntilStall(p); err != nil || len(rest) == 0 {
			return len(p) - len(rest), err
		}
		w.movedAt, w.drained = time.Now(), make(chan struct{})
		go w.drain()
	}
	w.backlog = append(w.backlog, bytes.Clone(rest))
	w.size += len(rest)
	w.frames += bytes.Count(rest, []byte("\n"))
	return len(p), nil
}

// writeUntilStall returns what the child has not taken. The deadline is moved only
// once it has passed, so that a small write costs no timer.
func (w *backlogWriter) writeUntilStall(p []byte) (rest []byte, err error) {
	stallAt := time.Now().Add(stallTime)
	for {
		n, err := w.stdin.Write(p)
		p = p[n:]
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return p, err
		}
		if !time.Now().Before(stallAt) {
			return p, nil
		}
		_ = w.stdin.SetWriteDeadline(stallAt)
	}
}

func (w *backlogWriter) drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.stdin.SetWriteDeadline(time.Time{})
	for w.size > 0 && w.err == nil {
		first := w.backlog[0]
		w.mu.Unlock()
		_, err := w.stdin.Write(first)
		if err != nil {
			w.failed(err)
		}
		w.mu.Lock()
		w.backlog[0], w.backlog = nil, w.backlog[1:]
		w.size, w.err = w.size-len(first), err
		w.frames -= bytes.Count(first, []byte("\n"))
		w.movedAt = time.Now()
		w.shrunk.Signal()
	}
	w.backlog = nil
	close(w.drained)
	_ = w.stdin.SetWriteDeadline(time.Now().Add(stallTime))
}

// awaitDrained waits for as long as the child reads on, and returns how many frames
// it has not taken.
func (w *backlogWriter) awaitDrained(ctx context.Context) (left int) {
	for {
		w.mu.Lock()
		left, drained, patience := w.frames, w.drained, drainTime-time.Since(w.movedAt)
		failed := w.err != nil
		w.mu.Unlock()
		if left == 0 || failed || patience <= 0 || ctx.Err() != nil {
			return left
		}
		wire.Await(ctx, drained, patience)
	}
}
