package wire

import (
	"context"
	"sync"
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
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-event:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

// Hurried returns a context for a last step of closing, which still gets a moment
// once ctx is done.
func Hurried(ctx context.Context) (context.Context, context.CancelFunc) {
	const moment = 200 * time.Millisecond
	hurried, cancel := context.WithCancel(context.Background())
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(moment, cancel) })
	return hurried, func() {
		stop()
		cancel()
	}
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
