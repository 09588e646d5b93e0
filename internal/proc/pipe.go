// This file does with pipes what the os package does not, where the system can.

package proc

import (
	"os"
	"sync"
	"time"
)

// Output is the reading end of a child's output. Its own children may hold the
// other end open after it has gone, so the end of the file may never come.
type Output struct {
	File *os.File

	mu      sync.Mutex
	reading bool
	giveUp  func() // It is nil until Limit is called.

	// Reads may wait for left more. The current one has been timed from since, by deadline.
	left     time.Duration
	since    time.Time
	deadline *time.Timer
}

// Limit calls giveUp once reads have waited for d in all. Time between reads,
// spent on a slow consumer, does not count.
func (o *Output) Limit(d time.Duration, giveUp func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.left, o.giveUp = d, giveUp
	if o.reading {
		o.startClock()
	}
}

func (o *Output) startClock() {
	o.since, o.deadline = time.Now(), time.AfterFunc(o.left, o.giveUp)
}

func (o *Output) Read(p []byte) (int, error) {
	o.setReading(true)
	defer o.setReading(false)
	return o.File.Read(p)
}

func (o *Output) setReading(reading bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.reading = reading
	switch {
	case o.giveUp == nil:
	case reading:
		o.startClock()
	default:
		o.deadline.Stop()
		o.left -= time.Since(o.since)
	}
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
