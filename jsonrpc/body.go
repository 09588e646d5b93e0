//go:build !minimal

package jsonrpc

import (
	"bytes"
	"errors"
	"io"
)

// Rest returns all that is left of the stream as one frame, as an HTTP body is.
func (r *Reader) Rest() ([]byte, error) {
	for r.err == nil && len(r.unread()) <= r.limit {
		r.fill()
	}
	if len(r.unread()) > r.limit {
		return nil, r.tooLarge(new(skimmer))
	}
	if !errors.Is(r.err, io.EOF) {
		return nil, r.err
	}
	return bytes.TrimSpace(bytes.TrimPrefix(r.take(len(r.unread()), 0), []byte("\uFEFF"))), nil
}

// Release ends the Reader's use, and that of the last frame's bytes. It is
// optional: it lets another Reader have a large buffer.
func (r *Reader) Release() {
	r.start, r.searched = len(r.buf), 0
	r.shrink(0)
}
