package stdio

import (
	"bytes"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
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
	failed func(error) // It is called if a write in the background fails.

	sync.Mutex
	shrunk       sync.Cond
	backlog      [][]byte  // While it is not empty, drain is running and is writing the first.
	size, frames int       // These count the backlog's bytes and lines.
	movedAt      time.Time // This is when the backlog began, or last shrank.
	err          error
}

func newBacklogWriter(stdin *os.File, limit int, failed func(error)) *backlogWriter {
	w := &backlogWriter{stdin: stdin, limit: limit, failed: failed}
	w.shrunk.L = w
	return w
}

func (w *backlogWriter) Write(p []byte) (n int, err error) {
	w.Lock()
	defer w.Unlock()
	for w.size > w.limit || w.frames > maxBacklogFrames {
		if w.err != nil {
			break
		}
		w.shrunk.Wait()
	}
	if w.err != nil {
		return 0, w.err
	}
	if len(w.backlog) == 0 {
		_ = w.stdin.SetWriteDeadline(time.Now().Add(stallTime))
		if n, err = w.stdin.Write(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		w.movedAt = time.Now()
		go w.drain()
	}
	w.backlog = append(w.backlog, bytes.Clone(p[n:]))
	w.size += len(p[n:])
	w.frames += bytes.Count(p[n:], []byte("\n"))
	return len(p), nil
}

func (w *backlogWriter) drain() {
	w.Lock()
	defer w.Unlock()
	_ = w.stdin.SetWriteDeadline(time.Time{})
	for len(w.backlog) > 0 && w.err == nil {
		first := w.backlog[0]
		w.Unlock()
		_, err := w.stdin.Write(first)
		if err != nil {
			w.failed(err)
		}
		w.Lock()
		w.backlog[0], w.backlog = nil, w.backlog[1:]
		w.size -= len(first)
		w.frames -= bytes.Count(first, []byte("\n"))
		w.movedAt, w.err = time.Now(), err
		w.shrunk.Signal()
	}
}

// awaitDrained waits for as long as the child reads on, and returns how many frames
// it has not taken.
func (w *backlogWriter) awaitDrained(ctx context.Context) int {
	for {
		w.Lock()
		left, isStuck := w.frames, w.err != nil || time.Since(w.movedAt) > drainTime
		w.Unlock()
		if left == 0 || isStuck || !wire.Sleep(ctx, 10*time.Millisecond) {
			return left
		}
	}
}
