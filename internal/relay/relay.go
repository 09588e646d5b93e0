// Package relay stands between a client and an upstream. It answers tools/list
// from the judged catalog, gates tools/call on it, and passes on the rest.
package relay

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

const (
	methodList        = "tools/list"
	methodCall        = "tools/call"
	methodDiscover    = "server/discover"
	methodListen      = "subscriptions/listen"
	methodCancelled   = "notifications/cancelled"
	methodListChanged = "notifications/tools/list_changed"
)

const (
	finishTime = 5 * time.Second       // for open requests, after the client's last
	lastWrites = 50 * time.Millisecond // for their errors, after a signal
)

// Options configure a relay.
type Options struct {
	Endpoint transport.Endpoint
	Filter   *match.Filter

	// Transport needs MaxMessageBytes, Log and Redact. Receive, Missed and Burst are the relay's.
	Transport transport.Options

	// Audit, if not nil, records each list and call. No call goes out unrecorded.
	Audit *audit.Log

	// Trace, if not nil, is told of each frame.
	Trace func(from string, m jsonrpc.Message)

	// HungUp, if not nil, is closed when the client has closed its end, though
	// frames may be left to read.
	HungUp <-chan struct{}

	// Broken, if not nil, is why there is no Endpoint or Filter. Every request
	// gets it as its answer, since clients do not show stderr.
	Broken error
}

// Relay serves one client.
type Relay struct {
	Options
	ctx      context.Context // done when there is no time or no client left
	abort    context.CancelFunc
	up       *transport.Upstream
	out      *jsonrpc.Writer
	requests requests

	listChanges atomic.Uint64 // how often the tools may have changed
	initialized atomic.Bool   // the client has given up its probe
	framesRead  atomic.Uint64
	walkSlots   chan struct{}

	// order is held while a client's frame is decided and sent, so that frames
	// that waited for the catalog keep their order and can be cancelled.
	// The upstream's reader never takes it.
	order sync.Mutex
	gate  gate
}

// Run relays until in ends, out fails or ctx is done, and ends the upstream. It
// returns an error only if the upstream never started.
func Run(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	r := &Relay{
		Options: opts, out: jsonrpc.NewWriter(out), walkSlots: make(chan struct{}, maxWalks),
		requests: requests{open: map[string]*request{}, changed: make(chan struct{}, 1)},
	}
	r.ctx, r.abort = context.WithCancel(ctx)
	defer r.abort()
	if r.Broken == nil {
		r.Transport.Receive, r.Transport.Missed, r.Transport.Burst = r.fromServer, r.distrustCatalog, r.holdWrites
		r.up = transport.New(r.Endpoint, r.Transport)
	}

	// Nothing unblocks a read of stdin, so the pump is left behind on a signal.
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		r.pump(in)
	}()
	if r.Broken != nil {
		select {
		case <-ended:
		case <-r.ctx.Done():
		}
		return r.Broken
	}
	r.finishRequests(ended)
	return r.shutDown(ended)
}

// finishRequests waits for the end of the input, and then for the open requests.
func (r *Relay) finishRequests(pumpEnded <-chan struct{}) {
	select {
	case <-pumpEnded:
	case <-r.HungUp: // the pump may be stuck on a server that has stopped reading
	case <-r.ctx.Done():
	}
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
		return req.method != methodListen && (req.method != methodDiscover || !r.initialized.Load())
	})
}

// awaitSilence returns once the pump has read nothing for finishTime.
func (r *Relay) awaitSilence(ctx context.Context) {
	const step = finishTime / 50
	for quiet := time.Duration(0); quiet < finishTime; quiet += step {
		before := r.framesRead.Load()
		select {
		case <-time.After(step):
		case <-ctx.Done():
			return
		}
		if r.framesRead.Load() != before {
			quiet = -step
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

// fromServer passes on a request or notification of the server's.
func (r *Relay) fromServer(m jsonrpc.Message) {
	if m.Method == methodListChanged {
		r.distrustCatalog() // before the client can act on it
	}
	r.trace("server", m)
	r.write(m.Raw)
}

func (r *Relay) distrustCatalog() { r.listChanges.Add(1) }

func (r *Relay) trace(from string, m jsonrpc.Message) {
	if r.Trace != nil {
		r.Trace(from, m)
	}
}

func (r *Relay) write(frame []byte) {
	if r.out.Send(frame) != nil {
		r.abort()
	}
}

// holdWrites gathers the frames for the client. Shutdown waits for any answer among them.
func (r *Relay) holdWrites() (release func()) {
	r.requests.hold(1)
	flush := r.out.Hold()
	return func() {
		defer r.requests.hold(-1)
		if flush() != nil {
			r.abort()
		}
	}
}

// answer gives req its one answer, unless it has had it or was cancelled.
func (r *Relay) answer(req *request, reply jsonrpc.Message) {
	r.requests.close(req, func() {
		r.recordUndecided(req, reasonError)
		r.deliver(req.answers, reply)
	})
}

// fail answers req with an error that a person can read in their client.
func (r *Relay) fail(req *request, cause error) {
	code := jsonrpc.InternalError
	if bad, ok := errors.AsType[*jsonrpc.FrameError](cause); ok {
		code = bad.Code
	}
	if req.method == methodDiscover {
		// Clients then try initialize, and they do show its error.
		code = jsonrpc.MethodNotFound
	}
	r.answer(req, r.errorReply(req.id, code, text.Sentence(cause)))
}

func (r *Relay) errorReply(id jsonrpc.Value, code int, message string) jsonrpc.Message {
	return jsonrpc.NewError(id, code, "filter-mcp-tools: "+text.Escape(r.Transport.Redact(message)))
}
