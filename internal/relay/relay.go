// Package relay stands between a client and the door. It pumps frames both ways, keeps
// their order, and gives each request one answer. It cannot reach the upstream itself, so
// a bug here can lose a call, but cannot run or list what the rules refuse.
package relay

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/door"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Options configure a relay.
type Options struct {
	// Its Transport needs Timeout, MaxMessageBytes, Log and Redact. Receive and Burst are the relay's.
	door.Options

	// Audit, if not nil, records each list and call. No call goes out unrecorded.
	Audit       *audit.Log
	AuditValues bool // its line of a refused call has the refused value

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
	door     *door.Door // nil if Broken
	out      *jsonrpc.Writer
	output   watchedOutput // under out
	requests requests
	batches  jsonrpc.BatchBudget

	initialized atomic.Bool   // the client has given up its probe
	frameRead   chan struct{} // has a token after the pump has read a frame
	pumpEnded   chan struct{} // is closed when the input has ended

	// order is held while a client's frame is judged and sent, so that frames that
	// waited for the catalog keep their order and can be cancelled. The server's pump
	// never takes it.
	order sync.Mutex
	queue
}

// Run relays until in ends, out fails or ctx is done, and ends the upstream. It
// returns an error only if the upstream never started.
func Run(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	r := &Relay{
		Options: opts, frameRead: make(chan struct{}, 1), pumpEnded: make(chan struct{}),
		requests: requests{open: map[string]*request{}, changed: make(chan struct{}, 1)},
	}
	r.output.dst, r.batches.Limit = out, opts.MaxMessageBytes
	r.out = jsonrpc.NewWriter(&r.output)
	r.ctx, r.abort = context.WithCancel(ctx)
	defer r.abort()
	if r.Broken == nil {
		r.Receive, r.Burst = r.fromServer, r.holdWrites
		r.door = door.Open(r.Options.Options)
	}

	// Nothing unblocks a read of stdin, so the pump is left behind on a signal.
	go r.pump(in)
	go r.abortIfUnread()
	if r.Broken != nil {
		await(r.ctx, r.pumpEnded)
		return r.Broken
	}
	r.finishRequests()
	return r.shutDown()
}

// fromServer passes on a request or notification of the server's.
func (r *Relay) fromServer(m jsonrpc.Message) {
	r.trace("server", m)
	r.write(m.Raw)
}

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

func (r *Relay) errorReply(id jsonrpc.Value, code int, message string) jsonrpc.Message {
	return jsonrpc.NewError(id, code, "filter-mcp-tools: "+text.Escape(r.Redact(message)))
}
