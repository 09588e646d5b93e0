//go:build !minimal

package httpwire

import (
	"context"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// network gives 64 KiB after each delay, for ever.
type network struct {
	ctx   context.Context
	delay time.Duration
	fills bool // A Read returns only once p is full, as it does inside one large HTTP chunk.
}

func (n network) Read(p []byte) (int, error) {
	size, delay := min(len(p), 64<<10), n.delay
	if n.fills {
		size, delay = len(p), n.delay*time.Duration(len(p))/(64<<10)
	}
	select {
	case <-time.After(delay):
		return size, nil
	case <-n.ctx.Done():
		return 0, n.ctx.Err()
	}
}

// readBehind reads 1 MiB behind others that have the given delay, on synctest's
// clock. It reports whether that was done within a second.
func readBehind(t *testing.T, others int, delay time.Duration) (done bool) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		p := new(pacer)
		read := func(ctx context.Context, delay time.Duration, size int64) error {
			r := p.newReader(ctx, network{ctx: ctx, delay: delay})
			defer r.leave()
			_, err := io.CopyN(io.Discard, r, size)
			return err
		}
		var earlier sync.WaitGroup
		for range others {
			earlier.Go(func() { _ = read(ctx, delay, 1<<40) })
		}
		time.Sleep(10*delay + time.Second)
		oneSecond, stop := context.WithTimeout(ctx, time.Second)
		defer stop()
		done = read(oneSecond, 100*time.Microsecond, 1<<20) == nil
		cancel()
		earlier.Wait()
		time.Sleep(2 * paceInterval) // for the last tick
	})
	return done
}

func TestOnlyGoodProgressHoldsUpALaterReply(t *testing.T) {
	if !readBehind(t, 40, time.Second) {
		t.Error("forty trickles held it up")
	}
	if readBehind(t, 1, 100*time.Microsecond) {
		t.Error("it was read beside a fast reply")
	}
	if readBehind(t, 40, time.Millisecond) {
		t.Error("it was read beside forty that are fast together")
	}
}

func TestAReplyInOneLargeChunkShowsItsProgress(t *testing.T) {
	for name, test := range map[string]struct {
		held  int64
		delay time.Duration
	}{
		"a fast one":                    {0, time.Millisecond},
		"a slow one, once much is held": {muchHeld, 30 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := new(pacer)
			first := p.newReader(t.Context(), network{ctx: t.Context(), delay: test.delay, fills: true})
			first.size.Store(test.held)
			second := p.newReader(t.Context(), network{ctx: t.Context(), delay: time.Microsecond})
			finished := make(chan *pacedReader, 2)
			read := func(r *pacedReader, size int) {
				_, _ = io.ReadFull(r, make([]byte, size))
				finished <- r
				r.leave()
			}
			go read(first, 16<<20)
			time.Sleep(paceInterval)
			go read(second, 1<<20)
			if <-finished != first {
				t.Errorf("%s: a later reply was read beside it", name)
			}
			<-finished
			time.Sleep(2 * time.Second) // for the last tick, and the release
		})
	}
}
