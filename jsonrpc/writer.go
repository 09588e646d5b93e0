package jsonrpc

import (
	"bufio"
	"io"
	"sync"
)

// Writer writes frames, one to a line. Any number of goroutines may use it.
// After an error, every later call returns that error.
type Writer struct {
	mu  sync.Mutex
	dst *bufio.Writer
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
	_ = w.dst.WriteByte('\n')
	return w.dst.Flush()
}
