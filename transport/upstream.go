package transport

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// maxNotices bounds the notifications on their way; one more waits.
const maxNotices = 64

// Upstream is a server behind a connection that comes back when it is lost.
// Its methods may be called concurrently. They may wait for a server that
// reads slowly, but never for a reply.
type Upstream struct {
	endpoint    Endpoint
	opts        Options
	clock       clock
	idPrefix    string
	lastID      atomic.Uint64
	epoch       atomic.Uint64
	notices     chan struct{}
	largeFrames chan struct{}
	heard       chan struct{}
	hear        func()

	// patience ends when connections that are closing must hurry.
	patience context.Context
	hurry    context.CancelFunc
	closing  sync.WaitGroup

	mu        sync.Mutex
	closed    bool
	link      *link // the current connection; nil while there is none
	links     map[*link]struct{}
	open      map[string]*outgoing // requests that are not yet settled, by id
	queue     []*outgoing          // frames that wait for a connection or a handshake
	draining  bool                 // a goroutine is sending the queue
	session   session
	questions questions
	outage    outage
}

// New starts to connect to endpoint. Close must be called.
func New(endpoint Endpoint, opts Options) *Upstream {
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	opts.MaxMessageBytes = cmp.Or(opts.MaxMessageBytes, DefaultMaxMessageBytes)
	if opts.Receive == nil {
		opts.Receive = func(jsonrpc.Message) {}
	}
	if opts.Log == nil {
		opts.Log = func(string) {}
	}
	if opts.Redact == nil {
		opts.Redact = func(s string) string { return s }
	}
	u := &Upstream{
		endpoint: endpoint, opts: opts, idPrefix: `"filter-` + rand.Text()[:12] + "-",
		notices: make(chan struct{}, maxNotices), heard: make(chan struct{}),
		links: map[*link]struct{}{}, open: map[string]*outgoing{}, draining: true,
		questions:   questions{open: map[string]*question{}, abandoned: map[string]bool{}},
		largeFrames: make(chan struct{}, maxLargeFrames),
	}
	u.hear = sync.OnceFunc(func() { close(u.heard) })
	u.patience, u.hurry = context.WithCancel(context.Background())
	u.epoch.Store(1)
	go u.drain(u.newLink())
	return u
}

// NewID returns a request id that no client uses.
func (u *Upstream) NewID() jsonrpc.Value {
	return append(strconv.AppendUint([]byte(u.idPrefix), u.lastID.Add(1), 10), '"')
}

// Epoch names the current connection, or the next if there is none. What was
// learned in one epoch may not hold in another.
func (u *Upstream) Epoch() uint64 { return u.epoch.Load() }

// UsesHeaderMarks reports whether a call with these params needs Request.Headers.
func (u *Upstream) UsesHeaderMarks(params jsonrpc.Value) bool {
	h, ok := u.endpoint.(HTTP)
	return ok && !h.LegacySSE && Version(params) != ""
}

// AwaitStart waits until the server has sent a message, for at most the
// timeout, and no longer than ctx lives.
func (u *Upstream) AwaitStart(ctx context.Context) {
	await(ctx, u.heard, u.opts.Timeout)
}

// Request sends a request, connecting first if need be.
func (u *Upstream) Request(r Request) {
	u.submit(&outgoing{Request: r, key: r.Message.ID.Key()})
}

// Hold lets frames for a child gather until release is called, so that a burst of
// them takes one write. The caller must not wait for their effect in between.
func (u *Upstream) Hold() (release func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.link != nil && !u.draining {
		if c, ok := u.link.conn.(interface{ hold() func() }); ok {
			return c.hold()
		}
	}
	return func() {}
}

// Notify sends a notification, or drops it if there is no connection. A
// cancellation also ends the request that it names.
func (u *Upstream) Notify(m jsonrpc.Message) {
	var named *outgoing
	if id := m.Params.Get("requestId"); m.Method == methodCancelled && id != nil {
		u.mu.Lock()
		if named = u.open[id.Key()]; named != nil {
			u.retire(named)
		}
		u.mu.Unlock()
	}
	u.notify(m, named)
}

// notify sends m. If m cancels a retired request, it goes only where the server
// needs it, and the request's stream is closed after it.
func (u *Upstream) notify(m jsonrpc.Message, cancels *outgoing) {
	if cancels != nil {
		u.mu.Lock()
		needed := cancels.link != nil && cancels.link == u.link
		u.mu.Unlock()
		if !needed || cancels.abort != nil && u.UsesHeaderMarks(cancels.Message.Params) {
			cancels.release()
			return
		}
	}
	u.notices <- struct{}{}
	done := u.logFailure(m.Method)
	u.submit(&outgoing{cancels: cancels, Request: Request{Message: m, Timed: true, Done: func(m jsonrpc.Message, err error) {
		<-u.notices
		cancels.release()
		done(m, err)
	}}})
}

func (u *Upstream) logFailure(what string) func(jsonrpc.Message, error) {
	return func(_ jsonrpc.Message, err error) {
		if err != nil && !errors.Is(err, errClosed) {
			u.logf("%s was not delivered: %v", what, err)
		}
	}
}

func (u *Upstream) logf(format string, args ...any) { u.opts.Log(fmt.Sprintf(format, args...)) }

// Close fails what is open and ends the connection: gracefully until ctx is
// done, and then within a quarter of a second, unless a renewal is under way.
// If the server failed without ever sending a message, Close returns the cause.
func (u *Upstream) Close(ctx context.Context) error {
	defer u.hurry()
	defer context.AfterFunc(ctx, u.hurry)()
	u.flush(ctx)
	u.mu.Lock()
	u.closed = true
	cause := u.outage.cause
	var tell []func()
	for l := range u.links {
		tell = append(tell, l.detach(errClosed))
	}
	tell = append(tell, u.failAll(errClosed, func(*outgoing) bool { return true }))
	u.mu.Unlock()
	// Those who are told may be stuck behind a client that has stopped reading.
	go func() {
		for _, f := range tell {
			f()
		}
	}()
	u.closing.Wait()
	select {
	case <-u.heard:
		return nil
	default:
		return cause
	}
}

// flush gives a connection that is opening, and notifications on their way, a
// moment to get there.
func (u *Upstream) flush(ctx context.Context) {
	for range 200 {
		u.mu.Lock()
		busy := u.draining || len(u.notices) > 0
		u.mu.Unlock()
		if !busy || !sleep(ctx, time.Millisecond) {
			return
		}
	}
}
