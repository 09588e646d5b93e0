package wire

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Linger is how long an exchange that is no longer needed may take to end. One
// that is read to its end leaves a connection to be used again.
const Linger = time.Second

// Sleep waits for d, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	Await(ctx, nil, d)
	return ctx.Err() == nil
}

// Await reports whether event came within d, and before ctx was done.
func Await(ctx context.Context, event <-chan struct{}, d time.Duration) bool {
	select {
	case <-event:
		return true
	case <-time.After(d):
	case <-ctx.Done():
	}
	return false
}

// Hurried returns a context for a last step of closing, which still gets a moment
// once ctx is done. The caller defers the function.
func Hurried(ctx context.Context) (context.Context, func() bool) {
	const moment = 200 * time.Millisecond
	hurried, cancel := context.WithCancel(context.Background())
	return hurried, context.AfterFunc(ctx, func() { time.AfterFunc(moment, cancel) })
}

// Workers runs jobs in order, at most Limit at a time.
type Workers struct {
	Limit int

	mu      sync.Mutex
	running int
	jobs    []func()
}

// Go queues job, and does not wait. The caller bounds how many are queued.
func (w *Workers) Go(job func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs = append(w.jobs, job)
	if w.running < w.Limit {
		w.running++
		go w.work()
	}
}

func (w *Workers) work() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.jobs) > 0 {
		job := w.jobs[0]
		w.jobs[0], w.jobs = nil, w.jobs[1:]
		w.mu.Unlock()
		job()
		w.mu.Lock()
	}
	w.running--
}

// Clock runs timeouts, and stands still while a person signs in.
type Clock struct {
	mu       sync.Mutex
	pauses   int
	pausedAt time.Time
	skipped  time.Duration
}

// now returns the time less all pauses.
func (c *Clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses > 0 {
		return c.pausedAt.Add(-c.skipped)
	}
	return time.Now().Add(-c.skipped)
}

// After calls f on its own goroutine once the clock has run for d.
func (c *Clock) After(d time.Duration, f func()) (stop func()) {
	deadline := c.now().Add(d)
	var stopped atomic.Bool
	var check func()
	check = func() {
		switch left := deadline.Sub(c.now()); {
		case stopped.Load():
		case left > 0: // The clock has been paused, and may still be.
			time.AfterFunc(max(left, 50*time.Millisecond), check)
		default:
			f()
		}
	}
	timer := time.AfterFunc(d, check)
	return func() {
		stopped.Store(true)
		timer.Stop()
	}
}
