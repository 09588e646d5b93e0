package relay

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

const (
	finishTime = 5 * time.Second       // for open requests, after the client's last
	lastWrites = 50 * time.Millisecond // for their errors, after a signal
)

// abortIfUnread ends the relay if its client has closed its end and does not read either.
func (r *Relay) abortIfUnread() {
	r.awaitEndOfInput()
	r.output.awaitStuck(r.ctx)
	if r.ctx.Err() == nil {
		r.Log("stdin has ended and stdout is not being read, so the last answers are dropped")
	}
	r.abort()
}

func (r *Relay) awaitEndOfInput() {
	select {
	case <-r.pumpEnded:
	case <-r.HungUp: // the pump may be stuck on a peer that has stopped reading
	case <-r.ctx.Done():
	}
}

// finishRequests waits for the end of the input, and then for the open requests.
func (r *Relay) finishRequests() {
	r.awaitEndOfInput()
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	go func() {
		defer cancel()
		r.door.AwaitStart(ctx)
		r.awaitSilence(ctx)
	}()
	await(ctx, r.pumpEnded)
	// A subscription never ends by itself, and nobody waits for a probe once initialize has followed it.
	r.requests.await(ctx, func(req *request) bool {
		isOldProbe := req.method == mcp.Discover && r.initialized.Load()
		return req.method != mcp.Listen && !isOldProbe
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

func (r *Relay) shutDown() error {
	open := r.requests.all()
	// The server must end even if the client has stopped reading.
	go func() {
		for _, req := range open {
			r.fail(req, errors.New("the relay is shutting down"))
		}
	}()
	err := r.door.Close(r.ctx)

	written, stop := context.WithCancel(context.Background())
	defer stop()
	defer context.AfterFunc(r.ctx, func() { time.AfterFunc(lastWrites, stop) })()
	if r.ctx.Err() == nil {
		await(written, r.pumpEnded) // it answers what was left to read
	}
	r.requests.await(written, func(*request) bool { return true })
	return err
}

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
	for part := range slices.Chunk(p, writeStep) {
		w.steps.Add(1)
		n, err := w.dst.Write(part)
		w.steps.Add(1)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// awaitStuck returns once one write has waited for stuckTime, or ctx is done.
func (w *watchedOutput) awaitStuck(ctx context.Context) {
	last, since := w.steps.Load(), time.Now()
	for time.Since(since) < stuckTime && await(ctx, time.After(stuckTime/10)) {
		if steps := w.steps.Load(); steps != last || steps%2 == 0 {
			last, since = steps, time.Now()
		}
	}
}
