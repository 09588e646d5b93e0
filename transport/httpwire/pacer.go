//go:build !minimal

package httpwire

import (
	"context"
	"io"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// smallFrame is what any response may read at once. It fits a jsonrpc.Reader's
	// 64 KiB buffer, so a reader that waits holds no large one.
	smallFrame = 60 << 10

	paceInterval = 25 * time.Millisecond

	// Good progress is 10 MB a second. Once much is held, finishing it comes first,
	// and a sixteenth of that will do.
	goodProgress = 256 << 10
	fairProgress = goodProgress / 16
	muchHeld     = 128 << 20
)

// pacer keeps large frames in the network rather than in memory, for as long as that
// costs no time. They are read in the order in which they came, and a later one pauses
// only while the earlier ones, taken together, make good progress or wait for the
// client. So a reply that is slow or stuck holds up no other.
type pacer struct {
	sync.Mutex
	readers []*pacedReader // They are in the order in which their frames became large.
	ticking bool           // A tick is due, as it is while two frames or more are being read.
	release *time.Timer

	wasEnough bool // The running readers made good progress at the last tick.
	toAdmit   int  // So many paused readers may resume at the next tick.
}

// pacedReader reads the frames of one response.
type pacedReader struct {
	ctx   context.Context
	pacer *pacer
	src   io.Reader

	joined    bool // It is among the pacer's readers.
	delivered bool // The frame has been handed over, and the next Read starts another.

	size    atomic.Int64                  // So much of the frame has been read.
	waiting atomic.Bool                   // It is waiting for the network.
	paused  atomic.Pointer[chan struct{}] // The channel is closed when it may go on.
	seen    int64                         // This was the size at the last tick. It needs the pacer's lock.
}

func (p *pacer) newReader(ctx context.Context, src io.Reader) *pacedReader {
	return &pacedReader{ctx: ctx, pacer: p, src: src}
}

func (r *pacedReader) Read(p []byte) (int, error) {
	// Only now has the framer let go of its buffer, which the next in line will use.
	if r.delivered {
		r.leave()
	}
	if room := smallFrame - int(r.size.Load()); room > 0 {
		p = p[:min(len(p), room)]
	} else if err := r.awaitTurn(); err != nil {
		return 0, err
	}
	r.waiting.Store(true)
	// net/http fills all of p from a large chunk before it returns, which would look like no progress.
	n, err := r.src.Read(p[:min(len(p), fairProgress)])
	r.waiting.Store(false)
	r.size.Add(int64(n))
	return n, err
}

func (r *pacedReader) awaitTurn() error {
	if !r.joined {
		r.joined = true
		r.pacer.join(r)
	}
	if resumed := r.paused.Load(); resumed != nil {
		select {
		case <-*resumed:
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		}
	}
	return nil
}

// leave ends a frame.
func (r *pacedReader) leave() {
	if r.joined {
		r.pacer.remove(r)
	}
	r.joined, r.delivered = false, false
	r.size.Store(0)
}

func (r *pacedReader) isPaused() bool { return r.paused.Load() != nil }

func (r *pacedReader) pause() { r.paused.CompareAndSwap(nil, new(make(chan struct{}))) }

func (r *pacedReader) resume() { close(*r.paused.Swap(nil)) }

func (p *pacer) join(r *pacedReader) {
	p.Lock()
	defer p.Unlock()
	r.seen = smallFrame
	p.readers = append(p.readers, r)
	if len(p.readers) == 1 {
		return
	}
	r.pause()
	if !p.ticking {
		p.ticking, p.toAdmit = true, 1
		time.AfterFunc(paceInterval, p.tick)
	}
}

func (p *pacer) remove(r *pacedReader) {
	p.Lock()
	defer p.Unlock()
	p.readers = slices.DeleteFunc(p.readers, func(other *pacedReader) bool { return other == r })
	if p.ticking {
		p.releaseSoon()
	}
	wasRunning := r.paused.Swap(nil) == nil
	if wasRunning {
		p.toAdmit = 0 // the next has had no time to show its pace
	}
	// The first in line always runs. A later one resumes only in place of one that was running.
	next := slices.IndexFunc(p.readers, (*pacedReader).isPaused)
	takesItsPlace := next > 0 && wasRunning
	if next == 0 || takesItsPlace {
		p.readers[next].resume()
	}
}

// tick lets the earliest readers run, as few as make good progress together.
func (p *pacer) tick() {
	p.Lock()
	defer p.Unlock()
	var progress, held int64
	enough, toAdmit := false, p.toAdmit
	for _, r := range p.readers {
		size := r.size.Load()
		progress, held, r.seen = progress+size-r.seen, held+size, size
		switch {
		case enough:
			r.pause()
		case !r.isPaused():
			// One that is not waiting for the network is busy, or waits for the client.
			isFinishing := held > muchHeld && progress >= fairProgress
			enough = !r.waiting.Load() || progress >= goodProgress || isFinishing
		case toAdmit > 0:
			toAdmit--
			r.resume()
		}
	}
	// One at a time while progress lasts. A single good tick may be only the burst with
	// which a slow reply begins, so a crowd of those is passed in a few ticks.
	switch {
	case !enough:
		p.toAdmit = min(max(2*p.toAdmit, 1), 64)
	case p.wasEnough:
		p.toAdmit = 1
	}
	p.wasEnough = enough
	p.ticking = len(p.readers) > 1
	if p.ticking {
		time.AfterFunc(paceInterval, p.tick)
	}
}

// releaseSoon frees what a crowd of replies has held, once they have stopped ending. An
// idle process would keep it for minutes.
func (p *pacer) releaseSoon() {
	if p.release == nil {
		p.release = time.AfterFunc(time.Second, debug.FreeOSMemory)
	}
	p.release.Reset(time.Second)
}
