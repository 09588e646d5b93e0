package relay

import (
	"context"
	"errors"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
)

const (
	finishTime = 5 * time.Second       // for open requests, after the client's last
	lastWrites = 50 * time.Millisecond // for their errors, after a signal
)

// abortIfUnread ends the relay if its client has closed its end and does not read either.
func (r *Relay) abortIfUnread(pumpEnded <-chan struct{}) {
	r.awaitEndOfInput(pumpEnded)
	r.output.awaitStuck(r.ctx)
	if r.ctx.Err() == nil {
		r.Transport.Log("stdin has ended and stdout is not being read, so the last answers are dropped")
	}
	r.abort()
}

func (r *Relay) awaitEndOfInput(pumpEnded <-chan struct{}) {
	select {
	case <-pumpEnded:
	case <-r.HungUp: // the pump may be stuck on a peer that has stopped reading
	case <-r.ctx.Done():
	}
}

// finishRequests waits for the end of the input, and then for the open requests.
func (r *Relay) finishRequests(pumpEnded <-chan struct{}) {
	r.awaitEndOfInput(pumpEnded)
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	go func() {
		defer cancel()
		r.up.AwaitStart(ctx)
		r.awaitSilence(ctx)
	}()
	select {
	case <-pumpEnded:
	case <-ctx.Done():
	}
	r.requests.await(ctx, func(req *request) bool {
		return req.method != mcp.Listen && (req.method != mcp.Discover || !r.initialized.Load())
	})
}

// awaitSilence returns once the pump has read nothing for finishTime.
func (r *Relay) awaitSilence(ctx context.Context) {
	for {
		select {
		case <-r.frameRead:
		case <-time.After(finishTime):
			return
		case <-ctx.Done():
			return
		}
	}
}

func (r *Relay) shutDown(pumpEnded <-chan struct{}) error {
	open := r.requests.all()
	// The server must end even if the client has stopped reading.
	go func() {
		for _, req := range open {
			r.fail(req, errors.New("the relay is shutting down"))
		}
	}()
	err := r.up.Close(r.ctx)

	written, stop := context.WithCancel(context.Background())
	defer stop()
	defer context.AfterFunc(r.ctx, func() { time.AfterFunc(lastWrites, stop) })()
	if r.ctx.Err() == nil {
		select {
		case <-pumpEnded: // it has answered what was left to read
		case <-written.Done():
		}
	}
	r.requests.await(written, func(*request) bool { return true })
	return err
}
