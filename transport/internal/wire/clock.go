package wire

import (
	"sync"
	"sync/atomic"
	"time"
)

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

// Pause stops the clock until resume is called.
func (c *Clock) Pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	if c.pauses == 1 {
		c.pausedAt = time.Now()
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pauses--
		if c.pauses == 0 {
			c.skipped += time.Since(c.pausedAt)
		}
	}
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
