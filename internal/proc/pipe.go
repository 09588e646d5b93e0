package proc

import (
	"context"
	"os"
	"sync/atomic"
	"time"
)

// Output is the reading end of a child's output. Its own children may hold the
// other end open after it has gone, so the end of the file may never come.
type Output struct {
	File *os.File

	isWaiting atomic.Bool
}

// AwaitIdle returns once reads have waited for about d in all, or ctx has ended.
// Time between reads, spent on a slow consumer, does not count.
func (o *Output) AwaitIdle(ctx context.Context, d time.Duration) {
	const tick = 5 * time.Millisecond
	for d > 0 && ctx.Err() == nil {
		time.Sleep(tick)
		if o.isWaiting.Load() {
			d -= tick
		}
	}
}

func (o *Output) Read(p []byte) (int, error) {
	o.isWaiting.Store(true)
	defer o.isWaiting.Store(false)
	return o.File.Read(p)
}

// StartPoller has Go's runtime take the two descriptors that its poller needs.
// Left to itself it does so at the first timer, and crashes if none are free.
func StartPoller() error {
	r, w, err := Direct()
	if err != nil {
		return err
	}
	_, _ = r.Close(), w.Close()
	time.AfterFunc(time.Hour, func() {}).Stop()
	return nil
}

// IsTerminal reports whether f is a terminal, or another such device.
func IsTerminal(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
