//go:build !minimal

package wire

import "time"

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
