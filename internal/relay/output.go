package relay

import (
	"context"
	"io"
	"sync/atomic"
	"time"
)

const (
	// stuckTime is how long a client that has closed its end may read nothing.
	stuckTime = 10 * time.Second

	// writeStep is the most that is written at once, so that a slow reader shows progress.
	writeStep = 64 << 10
)

// watchedOutput is the client's end, and shows whether the client still reads.
type watchedOutput struct {
	dst   io.Writer
	steps atomic.Uint64 // odd while a write waits
}

func (w *watchedOutput) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		w.steps.Add(1)
		n, err = w.dst.Write(p[written:min(len(p), written+writeStep)])
		w.steps.Add(1)
		written += n
	}
	return written, err
}

// awaitStuck returns once one write has waited for stuckTime, or ctx is done.
func (w *watchedOutput) awaitStuck(ctx context.Context) {
	ticker := time.NewTicker(stuckTime / 10)
	defer ticker.Stop()
	last, since := w.steps.Load(), time.Now()
	for time.Since(since) < stuckTime {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if steps := w.steps.Load(); steps != last || steps%2 == 0 {
			last, since = steps, time.Now()
		}
	}
}
