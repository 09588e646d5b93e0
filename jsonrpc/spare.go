package jsonrpc

import (
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/memory"
)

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
		go memory.Release()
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
		idle := spare.uses == uses
		if idle {
			spare.buf = nil
		}
		spare.Unlock()
		if idle {
			memory.Release()
		}
	})
}
