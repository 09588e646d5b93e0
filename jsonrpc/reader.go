// This file guarantees that a frame is one whole line within the limit, and that its
// bytes stay as they are until the next frame is asked for.

package jsonrpc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
	"time"
)

const firstBufferSize = 4 << 10

// Reader splits a stream into frames, one to a line. It is for one goroutine.
type Reader struct {
	// Burst, if not nil, is called before a frame that has others waiting behind
	// it. What it returns is called before the Reader next waits for input.
	Burst func() (end func())

	endBurst func()
	src      io.Reader
	limit    int
	err      error // what src last returned

	buf      []byte // buf[start:] is unread
	start    int
	searched int  // buf[start:start+searched] holds no line feed
	hadLarge bool // a large frame has come, so the next that outgrows buf is likely to be one
	refused  bool // the current line has been reported as too large
}

// NewReader returns a Reader of frames of up to limit bytes.
func NewReader(src io.Reader, limit int) *Reader {
	return &Reader{src: src, limit: limit}
}

// Next returns the next line that is not blank, without its line ending. The
// bytes are valid until the next call. A line over the limit is skipped without
// being held, and gives a *FrameError; any other error is final.
func (r *Reader) Next() ([]byte, error) {
	for {
		line, err := r.line()
		if err != nil {
			return nil, err
		}
		line = bytes.TrimPrefix(bytes.TrimSuffix(line, []byte("\r")), []byte("\uFEFF"))
		if len(line) > r.limit {
			var s skimmer
			s.feed(line)
			return nil, r.tooLarge(&s)
		}
		if len(bytes.TrimSpace(line)) > 0 {
			if r.endBurst == nil && r.Burst != nil && r.hasLine() {
				r.endBurst = r.Burst()
			}
			return line, nil
		}
	}
}

func (r *Reader) unread() []byte { return r.buf[r.start:] }

// hasLine reports whether a line feed is buffered, at unread()[r.searched].
func (r *Reader) hasLine() bool {
	i := bytes.IndexByte(r.unread()[r.searched:], '\n')
	if i < 0 {
		r.searched = len(r.unread())
		return false
	}
	r.searched += i
	return true
}

func (r *Reader) take(length, skip int) []byte {
	taken := r.unread()[:length:length]
	r.start, r.searched = r.start+length+skip, 0
	return taken
}

func (r *Reader) line() ([]byte, error) {
	if r.endBurst != nil && !r.hasLine() {
		r.endBurst()
		r.endBurst = nil
	}
	if r.refused {
		r.skipLine(func([]byte) bool { return true })
	}
	for !r.hasLine() {
		switch {
		case r.searched > r.limit+len("\r"):
			// The line may never end, so it is reported once its id is known.
			var s skimmer
			r.skipLine(func(part []byte) bool { return !s.feed(part) })
			return nil, r.tooLarge(&s)
		case errors.Is(r.err, io.EOF) && r.searched > 0:
			return r.take(r.searched, 0), nil
		case r.err != nil:
			return nil, r.err
		}
		r.fill()
	}
	return r.take(r.searched, 1), nil
}

// skipLine drops the current line a part at a time, while more says so.
func (r *Reader) skipLine(more func(part []byte) bool) {
	r.refused = true
	for ; !r.hasLine(); r.fill() {
		if !more(r.take(r.searched, 0)) || r.err != nil {
			return
		}
	}
	more(r.take(r.searched, 1))
	r.refused = false
}

func (r *Reader) tooLarge(s *skimmer) error {
	return s.describe(InvalidRequest, fmt.Sprintf("over the limit of %d bytes (--max-message-bytes)", r.limit), true)
}

// fill reads once, after making room.
func (r *Reader) fill() {
	unread := r.unread()
	switch {
	case len(unread) < firstBufferSize && cap(r.buf) > largeBuffer && !r.refused:
		r.shrink(largeBuffer / 4)
		r.hadLarge = true
	case len(unread) == cap(r.buf):
		size := max(4*cap(r.buf), firstBufferSize)
		if r.hadLarge {
			size = max(size, 2*largeBuffer) // straight to the spare
		}
		if size >= r.limit {
			size = r.limit + firstBufferSize
		}
		outgrown := cap(r.buf)
		r.buf, r.start = append(newBuffer(size), unread...), 0
		noteDropped(outgrown)
	case r.start > 0:
		r.buf, r.start = append(r.buf[:0], unread...), 0
	}
	var n int
	n, r.err = r.src.Read(r.buf[len(r.buf):cap(r.buf)])
	r.buf = r.buf[:len(r.buf)+n]
}

func (r *Reader) shrink(size int) {
	large := r.buf
	r.buf, r.start = append(make([]byte, 0, size), r.unread()...), 0
	keepSpare(large)
}

const (
	largeBuffer = 256 << 10
	hugeBuffer  = 16 << 20
	spareTime   = time.Second
)

// spare keeps one large buffer between large frames. When none has come for a
// moment, it is dropped.
var spare struct {
	sync.Mutex
	buf  []byte
	uses int
}

// newBuffer returns an empty buffer with room for at least size bytes.
func newBuffer(size int) []byte {
	if size > largeBuffer {
		spare.Lock()
		defer spare.Unlock()
		if buf := spare.buf; cap(buf) >= size {
			spare.buf = nil
			return buf
		}
	}
	return make([]byte, 0, size)
}

// noteDropped has a huge buffer freed at once. The collector would let as much
// garbage gather as there is in use, which doubles what a container needs.
func noteDropped(size int) {
	if size >= hugeBuffer {
		go debug.FreeOSMemory()
	}
}

func keepSpare(buf []byte) {
	if cap(buf) <= largeBuffer {
		return
	}
	spare.Lock()
	defer spare.Unlock()
	defer noteDropped(min(cap(buf), cap(spare.buf)))
	if cap(buf) > cap(spare.buf) {
		spare.buf = buf[:0]
	}
	spare.uses++
	uses := spare.uses
	time.AfterFunc(spareTime, func() {
		spare.Lock()
		defer spare.Unlock()
		if spare.uses == uses {
			spare.buf = nil
			go debug.FreeOSMemory()
		}
	})
}
