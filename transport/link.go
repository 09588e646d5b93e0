// This file guarantees that each new connection has a new epoch, and that a lost one
// fails all that it had open.

package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// expiryGrace is how long requests in flight have to learn for themselves that
// their session has expired, and so that they did not run.
const expiryGrace = 2 * time.Second

// link is the life of one connection, from dialing to its loss. It is the
// wire.Session that the connection reports to.
type link struct {
	*Upstream

	// dialAt is when the backoff ends.
	dialAt time.Time

	// ctx ends, with the cause, when the link is lost.
	ctx context.Context
	end context.CancelCauseFunc

	// conn may be read once dialed is closed. It may be nil if dialing failed.
	conn   wire.Conn
	dialed chan struct{}

	revision   atomic.Value // It holds the string that Revision returns.
	announcing atomic.Bool

	// The rest is part of the state, and is used only under its lock.
	probed     bool // It was sent server/discover, and has answered no initialize.
	replayed   bool // The Upstream has done the handshake for the client.
	unanswered unanswered
}

// newLink makes the current link.
func (s *state) newLink() *link {
	l := &link{Upstream: s.Upstream, dialAt: s.retryAt, dialed: make(chan struct{})}
	l.unanswered = unanswered{map[string]bool{}, map[string]bool{}}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	s.link, s.links[l] = l, true
	s.current.Store(l)
	return l
}

func (l *link) Revision() string {
	revision, _ := l.revision.Load().(string)
	return revision
}

func (l *link) Announcing(open bool) { l.announcing.Store(open) }

func (l *link) Missed() {
	// What a replaced link missed is of no account: its successor has another epoch.
	if l == l.current.Load() {
		l.Options.Missed()
	}
}

func (l *link) Lose(cause error) {
	cause = l.explain(cause)
	l.update(func(s *state) { s.disconnect(l, cause) })
}

// Expire replaces the link, but leaves the requests in flight a moment to get the
// server's refusal, which shows that they did not run and so may be sent again.
func (l *link) Expire(cause error) {
	l.update(func(s *state) {
		switch {
		case l != s.link:
		case l.replayed && s.draining:
			// It expired as soon as it was made, so another try would go round for ever.
			s.disconnect(l, cause)
		default:
			s.stopUsing(cause)
			time.AfterFunc(expiryGrace, func() { l.Lose(cause) })
		}
	})
}

// explain adds what the connection knows, if there is one. l may be nil.
func (l *link) explain(err error) error {
	if l == nil {
		return err
	}
	<-l.dialed
	if conn, ok := l.conn.(wire.Explainer); ok {
		return conn.Explain(err)
	}
	return err
}

// disconnect ends a link, and fails the frames that depended on it.
func (s *state) disconnect(l *link, cause error) {
	if l.ctx.Err() != nil {
		return
	}
	l.end(cause)
	delete(s.links, l)
	s.closing.Go(func() {
		<-l.dialed
		if l.conn != nil {
			l.conn.Close(s.graceful)
		}
	})
	if l != s.link {
		s.failWhere(cause, func(out *outgoing) bool { return out.link == l })
		return
	}
	if s.Lost != nil && !errors.Is(cause, wire.ErrClosed) {
		s.later(func() { s.Lost(cause) })
	}
	s.stopUsing(cause)
	// Some older servers exit when they get server/discover. The client's initialize and
	// what is queued behind it are not at fault, so they wait for a new connection.
	startOver := l.probed && !s.closed && s.requeueInitialize(l)
	s.failWhere(cause, func(out *outgoing) bool {
		if out.link == nil {
			return !startOver || out.Method == mcp.Discover
		}
		return out.link == l
	})
}

// requeueInitialize takes the client's initialize back from l, and reports whether
// one is now queued.
func (s *state) requeueInitialize(l *link) bool {
	for _, out := range s.open {
		if out.link == l && isInitialize(out) {
			// A new outgoing, since the old connection may still be reading this one.
			again := s.newOutgoing(out.Message, Terms{Done: out.Done})
			s.remove(out, context.Cause(l.ctx))
			if s.admit(again) {
				s.queue = slices.Insert(s.queue, 0, again)
			}
			break
		}
	}
	return slices.ContainsFunc(s.queue, isInitialize)
}

// stopUsing keeps new frames off the current link, which starts a new epoch.
func (s *state) stopUsing(cause error) {
	s.link = nil
	s.current.Store(nil)
	s.epoch.Add(1)
	if !s.closed {
		s.failure, s.retryAt = cause, time.Now().Add(s.backoff)
		s.backoff = min(max(2*s.backoff, firstBackoff), maxBackoff)
		s.abandon(func(*question) bool { return true })
	}
}

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// drain sends the queue in order, and connects when it must. One runs at a time.
func (u *Upstream) drain() {
	for more := true; more; {
		u.update(func(s *state) {
			switch {
			case len(s.queue) == 0:
				s.draining, more = false, false
			case s.link == nil:
				s.later(s.newLink().connect)
			default:
				s.sendFirst()
			}
		})
	}
}

func (s *state) sendFirst() {
	l, out := s.link, s.queue[0]
	if out.Method == mcp.Initialized && l.replayed {
		s.settle(out, jsonrpc.Message{}, nil) // The replay has sent it already.
		return
	}
	if !s.bind(out, l) {
		return
	}
	s.queue[0], s.queue = nil, s.queue[1:]
	switch out.Method {
	case mcp.Initialize:
		l.replayed = false
	case mcp.Initialized:
		s.initialized = out.Message
	}
	s.later(out.send)
	if isHandshake(out.Method) { // Nothing may overtake it.
		s.later(func() {
			select {
			case <-out.Ctx.Done():
			case <-l.ctx.Done():
			}
		})
	}
}

// connect dials, and replays the session unless the client is opening a new one.
func (l *link) connect() {
	var err error
	if wire.Sleep(l.ctx, time.Until(l.dialAt)) {
		l.conn, err = l.Dial(l.ctx, &l.Settings, l)
	}
	var script []jsonrpc.Message
	isVital := map[string]bool{mcp.Initialize: true}
	l.update(func(s *state) {
		close(l.dialed)
		if err != nil {
			s.disconnect(l, err)
		}
		if !slices.ContainsFunc(s.queue, isInitialize) {
			script = s.script()
		}
		l.replayed = script != nil
		isVital[mcp.Initialized] = s.takesInitialized
	})
	for _, m := range script {
		err := l.replayStep(m)
		switch {
		case l.ctx.Err() != nil:
			l.update(func(s *state) {
				if s.lostDuring(m) {
					s.later(func() { l.Logf("the server fails at a replayed %s, which is now left out", m.Method) })
				}
			})
			return
		case err != nil && isVital[m.Method]:
			l.Lose(fmt.Errorf("reconnecting: %w", err))
		case err != nil:
			l.Logf("reconnecting: %v", err)
		}
	}
	l.update(func(s *state) { s.fatalStep = "" })
}

func (l *link) replayStep(m jsonrpc.Message) error {
	if m.IsRequest() {
		m = m.With("id", mcp.NewID())
	}
	result := make(chan error, 1)
	out := l.newOutgoing(m, Terms{Timed: true, Done: func(reply jsonrpc.Message, err error) {
		if reply.Error != nil {
			message, _ := reply.Error.Get("message").Text()
			err = fmt.Errorf("the server refused %s: %s", m.Method, message)
		}
		result <- err
	}})
	out.replayed = true
	l.sendPastQueue(out)
	select {
	case err := <-result:
		return err
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	}
}

// sendPastQueue is for what a handshake consists of, or may be waiting for.
func (l *link) sendPastQueue(out *outgoing) {
	<-l.dialed
	l.update(func(s *state) {
		if s.admitOn(out, l) {
			s.later(out.send)
		}
	})
}

// admitOn is admit and bind for a frame that makes sense on l alone.
func (s *state) admitOn(out *outgoing, l *link) bool {
	if l != s.link {
		s.later(func() { out.Done(jsonrpc.Message{}, errReplaced) })
		return false
	}
	return s.admit(out) && s.bind(out, l)
}

func isInitialize(out *outgoing) bool { return out.Method == mcp.Initialize }
