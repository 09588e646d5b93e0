package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// The bounds on what the client may have open.
const (
	maxOpenRequests = 4096
	maxOpenBytes    = 256 << 20
)

// requests is the one place where the client's requests open and close, which
// is what gives each a single answer.
type requests struct {
	sync.Mutex
	open   map[string]*request
	bytes  int
	writes int // writes of answers that are under way

	holds      int  // bursts whose frames have not been flushed
	heldAnswer bool // an answer is among them

	changed chan struct{} // has a token after any request closed
}

// add opens a request, or says why not.
func (t *requests) add(req *request) error {
	t.Lock()
	defer t.Unlock()
	switch {
	case t.open[req.key] != nil:
		return errors.New("a request with this id is still open")
	case req.answers.IsFull():
		return errors.New("over the limit of --max-message-bytes in answers to open batches")
	case len(t.open) >= maxOpenRequests:
		return fmt.Errorf("over the limit of %d open requests", maxOpenRequests)
	case t.bytes > 0 && t.bytes+req.size > maxOpenBytes:
		return fmt.Errorf("over the limit of %d MiB in open requests", maxOpenBytes>>20)
	}
	t.open[req.key] = req
	t.bytes += req.size
	return nil
}

func (t *requests) find(key string) *request {
	t.Lock()
	defer t.Unlock()
	return t.open[key]
}

func (t *requests) isOpen(req *request) bool { return t.find(req.key) == req }

// close closes req, unless that has been done, and then calls last. Only that
// one call may answer it.
func (t *requests) close(req *request, last func()) {
	t.Lock()
	if t.open[req.key] != req {
		t.Unlock()
		return
	}
	delete(t.open, req.key)
	t.bytes -= req.size
	t.writes++
	t.Unlock()

	last()

	t.Lock()
	t.writes--
	t.heldAnswer = t.holds > 0
	t.Unlock()
	signal(t.changed)
}

// hold counts the bursts whose frames have not been flushed.
func (t *requests) hold(change int) {
	t.Lock()
	t.holds += change
	t.heldAnswer = t.heldAnswer && t.holds > 0
	t.Unlock()
	signal(t.changed)
}

// signal leaves a token in a channel that has room for one.
func signal(token chan<- struct{}) {
	select {
	case token <- struct{}{}:
	default:
	}
}

// await receives from a channel, and reports false if ctx is done first.
func await[T any](ctx context.Context, from <-chan T) bool {
	select {
	case <-from:
		return true
	case <-ctx.Done():
		return false
	}
}

func (t *requests) all() []*request {
	t.Lock()
	defer t.Unlock()
	return slices.Collect(maps.Values(t.open))
}

// await returns once no request that matters is open and every answer has been
// written, or ctx is done. One goroutine at a time may call it.
func (t *requests) await(ctx context.Context, matters func(*request) bool) {
	for t.busy(matters) {
		if !await(ctx, t.changed) {
			return
		}
	}
}

func (t *requests) busy(matters func(*request) bool) bool {
	t.Lock()
	defer t.Unlock()
	for _, req := range t.open {
		if matters(req) {
			return true
		}
	}
	return t.writes > 0 || t.heldAnswer
}
