package stdio

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"time"
)

// stallTime is how long a child may read nothing before writes stop waiting for it.
const stallTime = 250 * time.Millisecond

// backlogWriter writes to a child's stdin. A child that reads slowly slows the writer.
// One that has stopped would hold up timeouts and refusals too, so what it does not
// take is kept, up to limit, and written in the background. Windows' pipes have no
// deadlines, and there every write waits. It is for one writer at a time.
type backlogWriter struct {
	stdin  *os.File
	limit  int
	failed func(error) // gets an error of the background's

	mu      sync.Mutex
	shrunk  sync.Cond
	backlog [][]byte // the first is being written
	size    int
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
	for w.size > w.limit && w.err == nil {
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
		go w.drain()
	}
	w.backlog = append(w.backlog, bytes.Clone(rest))
	w.size += len(rest)
	return len(p), nil
}

// writeUntilStall returns what the child has not taken. The deadline is moved only
// once it has passed, so that a small write costs no timer.
func (w *backlogWriter) writeUntilStall(p []byte) (rest []byte, err error) {
	for moved := false; ; moved = true {
		n, err := w.stdin.Write(p)
		p = p[n:]
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return p, err
		}
		if moved && n == 0 {
			return p, nil
		}
		_ = w.stdin.SetWriteDeadline(time.Now().Add(stallTime))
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
		w.shrunk.Signal()
	}
	w.backlog = nil
	_ = w.stdin.SetWriteDeadline(time.Now().Add(stallTime))
}
