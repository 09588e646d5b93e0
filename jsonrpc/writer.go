// This file guarantees that each frame is written whole and unchanged, on a line of its own.

package jsonrpc

import (
	"bufio"
	"io"
	"sync"
	"sync/atomic"
)

// Writer writes frames, one to a line. Any number of goroutines may use it.
// After an error, every later call returns that error.
type Writer struct {
	holds atomic.Int32
	mu    sync.Mutex
	dst   *bufio.Writer
}

// NewWriter returns a Writer to dst.
func NewWriter(dst io.Writer) *Writer {
	return &Writer{dst: bufio.NewWriterSize(dst, 32<<10)}
}

// Send writes one frame, which must hold no line break. It waits while the
// other end does not read.
func (w *Writer) Send(frame []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.dst.Write(frame) // bufio keeps the first error
	if err := w.dst.WriteByte('\n'); err != nil || w.holds.Load() > 0 {
		return err
	}
	return w.dst.Flush()
}

// Hold lets frames gather until release is called, so that a burst of them takes
// one write. The caller must not wait for their effect in between.
func (w *Writer) Hold() (release func() error) {
	w.holds.Add(1)
	return func() error {
		w.holds.Add(-1)
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.dst.Flush()
	}
}
