package transport

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// flushTime is what Close gives a connection that is opening, and notifications on
// their way.
const flushTime = 200 * time.Millisecond

// Upstream is a server behind a connection that comes back when it is lost.
// Its methods may be called concurrently. They may wait for a server that
// reads slowly, but never for a reply.
type Upstream struct {
	Options
	wire.Dialer

	// batches bounds the answers that the server's open batches hold.
	batches jsonrpc.BatchBudget

	// refusals write the errors with which the server's requests are refused. The goroutine
	// that reads the server must not write to it, or each could wait for the other.
	refusals wire.Workers

	// These change with the state, and are read without its lock.
	epoch   atomic.Uint64
	current atomic.Pointer[link]

	// heard ends at the server's first message.
	heard     context.Context
	markHeard context.CancelFunc

	// graceful ends when the connections that are closing must hurry.
	graceful context.Context
	hurry    context.CancelFunc
	closing  sync.WaitGroup

	// Only update takes mu.
	mu    sync.Mutex
	state state
}

// New starts to connect to a server. Close must be called.
func New(dialer wire.Dialer, opts Options) *Upstream {
	opts.Clock = new(wire.Clock)
	u := &Upstream{
		Options: opts, Dialer: dialer,
		refusals: wire.Workers{Limit: 64},
		state: state{
			links: map[*link]bool{}, open: map[string]*outgoing{}, draining: true,
			questions: map[string]*question{}, abandoned: map[string]bool{},
			replay: replay{initialized: jsonrpc.NewRequest(nil, mcp.Initialized, nil), steps: map[string]jsonrpc.Message{}},
		},
	}
	u.batches.Limit = opts.MaxMessageBytes
	u.heard, u.markHeard = context.WithCancel(context.Background())
	u.graceful, u.hurry = context.WithCancel(context.Background())
	u.epoch.Store(1)
	u.state.Upstream = u
	first := u.state.newLink() // Nobody else has u yet.
	go func() {
		first.connect()
		u.drain()
	}()
	return u
}

// Epoch names the current connection, or the next if there is none. What was
// learned in one epoch may not hold in another.
func (u *Upstream) Epoch() uint64 { return u.epoch.Load() }

// Announcing reports whether a stream is open on which the server can announce
// changes to a session.
func (u *Upstream) Announcing() bool {
	l := u.current.Load()
	return l != nil && l.announcing.Load()
}

// AwaitStart waits until the server has sent a message, for at most the
// timeout, and no longer than ctx lives.
func (u *Upstream) AwaitStart(ctx context.Context) {
	wire.Await(ctx, u.heard.Done(), u.Timeout)
}

// Request sends a request, connecting first if need be.
func (u *Upstream) Request(m jsonrpc.Message, terms Terms) { u.submit(u.newOutgoing(m, terms)) }

// Hold lets frames for a child gather until release is called, so that a burst of
// them takes one write. The caller must not wait for their effect in between.
func (u *Upstream) Hold() (release func()) {
	release = func() {}
	u.update(func(s *state) {
		if s.link != nil && !s.draining {
			release = s.link.conn.Hold()
		}
	})
	return release
}

// Notify sends a notification, or drops it if there is no connection. A
// cancellation also ends the request that it names.
func (u *Upstream) Notify(m jsonrpc.Message) {
	needed := true
	if m.Method == mcp.Cancelled {
		u.update(func(s *state) {
			switch named := s.open[m.Params.Get("requestId").Key()]; {
			case named == nil:
			case named.replayed: // The Upstream made this request, so the caller cannot mean it.
				needed = false
			default:
				named.noteUnanswered()
				s.remove(named, wire.ErrSettled)
				// Only the connection that was sent the request has anything to cancel.
				needed = named.link != nil && named.link == s.link
			}
		})
	}
	if needed {
		u.submit(u.newOneWay(m))
	}
}

// Close fails what is open and ends the connection: gracefully until ctx is
// done, and then within a quarter of a second, unless a renewal is under way.
// If the server failed without ever sending a message, Close returns the cause.
func (u *Upstream) Close(ctx context.Context) error {
	defer u.hurry()
	defer context.AfterFunc(ctx, u.hurry)()
	flushing, flushed := context.WithTimeout(ctx, flushTime)
	defer flushed()
	u.update(func(s *state) { s.onFlushed = flushed })
	<-flushing.Done()

	var cause error
	// Those who are told may be stuck behind a client that has stopped reading, so
	// Close waits for the change, and not for its effects.
	u.closing.Add(1)
	go u.update(func(s *state) {
		defer u.closing.Done()
		s.closed, cause = true, s.failure
		for l := range s.links {
			s.disconnect(l, wire.ErrClosed)
		}
		s.failWhere(wire.ErrClosed, func(*outgoing) bool { return true })
	})
	u.closing.Wait()
	if u.heard.Err() != nil {
		return nil
	}
	return cause
}

// state is all of the session that changes. A *state is only ever had inside
// Upstream.update, so each of its methods runs under the lock.
type state struct {
	*Upstream
	closed bool

	// link is the current connection, or nil while there is none. links also holds those
	// whose session has just expired, so that Close can end them.
	link  *link
	links map[*link]bool

	// open holds every request that is not yet settled, queued or sent, by its id's key.
	open map[string]*outgoing

	// queue holds the frames that wait for a connection or a handshake. While draining is
	// set, a goroutine is sending it, and a new frame must join it to keep the order.
	queue    []*outgoing
	draining bool

	// questions holds the current server's open requests, by the key of the id that the client sees.
	questions map[string]*question

	// abandoned holds the ids of earlier servers' questions. A new server counts
	// from the start again, and a late answer must not pass for one to its own
	// question, so that goes out under an alias. Once full, it holds every id.
	abandoned map[string]bool

	// backlog is the cost of the undelivered frames that maxBacklog bounds.
	backlog int

	replay

	// These describe the outage: the run of failures since the server last did useful work.
	failure error
	backoff time.Duration
	retryAt time.Time

	// onFlushed is set by Close, and is called once no notification is on its way.
	onFlushed func()

	// effects are what later has put off until the lock is released.
	effects []func()
}

// update is the only way to the state. Nothing that can block or call back runs
// under its lock: change leaves that to state.later.
func (u *Upstream) update(change func(s *state)) {
	u.mu.Lock()
	s := &u.state
	change(s)

	// Whatever is queued is on its way, so no request can be forgotten.
	if len(s.queue) > 0 && !s.draining {
		s.draining = true
		go u.drain()
	}
	if s.onFlushed != nil && !s.draining && s.backlog == 0 {
		s.onFlushed()
	}
	outlivedClose := s.closed && len(s.open)+len(s.queue) > 0
	if s.backlog < 0 || outlivedClose {
		panic("transport: a frame was settled twice, or outlived Close")
	}
	effects := s.effects
	s.effects = nil
	u.mu.Unlock()
	for _, effect := range effects {
		effect()
	}
}

// later runs effect on the same goroutine, once the lock has been released.
func (s *state) later(effect func()) { s.effects = append(s.effects, effect) }
