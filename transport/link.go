package transport

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

// expiryGrace is how long requests in flight have to learn for themselves that
// their session has expired, and so that they did not run.
const expiryGrace = 2 * time.Second

// link is the life of one connection, from dialing to its loss. It is the
// wire.Session that the connection reports to.
type link struct {
	u          *Upstream
	ctx        context.Context // ends, with the cause, when the link is lost
	end        context.CancelCauseFunc
	conn       wire.Conn // set before dialed is closed; may be nil if dialing failed
	dialed     chan struct{}
	revision   atomic.Value // a string
	announcing atomic.Bool

	// Part of the state:
	probed   bool // it was sent server/discover, and has answered no initialize
	replayed bool // the Upstream has done the handshake for the client
}

// newLink makes the current link.
func (u *Upstream) newLink(s *state) *link {
	l := &link{u: u, dialed: make(chan struct{})}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	s.link, s.links[l] = l, struct{}{}
	u.current.Store(l)
	return l
}

func (l *link) Revision() string {
	revision, _ := l.revision.Load().(string)
	return revision
}

func (l *link) Announcing(open bool) { l.announcing.Store(open) }

func (l *link) Missed() {
	// What a replaced link missed is of no account: its successor has another epoch.
	if l.u.opts.Missed != nil && l == l.u.current.Load() {
		l.u.opts.Missed()
	}
}

func (l *link) Lose(cause error) {
	cause = l.explain(cause)
	l.u.update(func(s *state) { l.u.disconnect(s, l, cause) })
}

// Expire replaces the link, but leaves the requests in flight a moment to be turned
// away, which lets them be sent again.
func (l *link) Expire(cause error) {
	l.u.update(func(s *state) {
		switch {
		case l != s.link:
		case l.replayed && s.draining:
			// It expired as soon as it was made, so another try would go round for ever.
			l.u.disconnect(s, l, cause)
		default:
			l.u.stopUsing(s, l, cause)
			go func() {
				wire.Sleep(l.ctx, expiryGrace)
				l.Lose(cause)
			}()
		}
	})
}

// explain adds what the connection knows, if there is one. l may be nil.
func (l *link) explain(err error) error {
	if l == nil {
		return err
	}
	<-l.dialed
	if l.conn == nil {
		return err
	}
	return l.conn.Explain(err)
}

// disconnect ends a link, and fails the frames that depended on it.
func (u *Upstream) disconnect(s *state, l *link, cause error) {
	if l.ctx.Err() != nil {
		return
	}
	l.end(cause)
	delete(s.links, l)
	u.closing.Go(func() {
		<-l.dialed
		if l.conn != nil {
			l.conn.Close(u.graceful)
		}
	})
	if l != s.link {
		s.failWhere(cause, func(out *outgoing) bool { return out.link == l })
		return
	}
	if u.opts.Lost != nil && !errors.Is(cause, wire.ErrClosed) {
		s.later(func() { u.opts.Lost(cause) })
	}
	u.stopUsing(s, l, cause)
	// Older servers die of the probe, and then the client's handshake deserves a new one.
	startOver := l.probed && !s.closed && u.requeueInitialize(s, l)
	s.failWhere(cause, func(out *outgoing) bool {
		if out.link == nil {
			return !startOver || out.Message.Method == mcp.Discover
		}
		return out.link == l
	})
}

// requeueInitialize takes the client's initialize back from l, and reports whether
// one is now queued.
func (u *Upstream) requeueInitialize(s *state, l *link) bool {
	for _, out := range s.open {
		if out.link != l || !isInitialize(out) {
			continue
		}
		// A new outgoing, since the old connection may still be reading this one.
		again := u.newOutgoing(Request{Message: out.Message, Done: out.done})
		s.remove(out, context.Cause(l.ctx))
		if u.admit(s, again) {
			s.queue = slices.Insert(s.queue, 0, again)
		}
		break
	}
	return slices.ContainsFunc(s.queue, isInitialize)
}

// stopUsing keeps new frames off the current link, which starts a new epoch.
func (u *Upstream) stopUsing(s *state, l *link, cause error) {
	s.link = nil
	s.unanswered = newUnanswered()
	u.current.CompareAndSwap(l, nil)
	u.epoch.Add(1)
	if !s.closed {
		s.outage.extend(cause)
		u.abandon(s, func(*question) bool { return true })
	}
}
