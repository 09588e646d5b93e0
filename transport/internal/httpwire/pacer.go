package httpwire

import (
	"context"
	"io"
)

const (
	smallFrame     = 64 << 10
	maxLargeFrames = 8
)

// largeFrameLimiter reads the frames of one HTTP response. Past smallFrame, a frame needs one
// of a few places until it has been delivered, so that behind a slow client the
// other responses wait in the network, not in memory.
type largeFrameLimiter struct {
	ctx    context.Context
	places chan struct{}
	src    io.Reader
	read   int
	placed bool
}

func (c *client) newLimiter() *largeFrameLimiter {
	return &largeFrameLimiter{ctx: c.ctx, places: c.largeFrames}
}

func (r *largeFrameLimiter) Read(p []byte) (int, error) {
	if r.read > smallFrame && !r.placed {
		select {
		case r.places <- struct{}{}:
			r.placed = true
		case <-r.ctx.Done():
			return 0, context.Cause(r.ctx)
		}
	}
	n, err := r.src.Read(p)
	r.read += n
	return n, err
}

func (r *largeFrameLimiter) delivered() {
	if r.placed {
		<-r.places
	}
	r.read, r.placed = 0, false
}
