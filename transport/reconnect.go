package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// outage is the run of failures since the server last did useful work.
type outage struct {
	cause   error
	backoff time.Duration
	retryAt time.Time
}

func (o *outage) extend(cause error) {
	o.cause, o.retryAt = cause, time.Now().Add(o.backoff)
	o.backoff = min(max(2*o.backoff, firstBackoff), maxBackoff)
}

// drain sends the queue in order, and connects when it must. One runs at a time.
func (u *Upstream) drain() {
	for more := true; more; {
		u.update(func(s *state) {
			switch {
			case len(s.queue) == 0:
				s.draining, more = false, false
			case s.link == nil:
				l := u.newLink(s)
				s.later(func() { u.connect(l) })
			default:
				u.sendFirst(s)
			}
		})
	}
}

func (u *Upstream) sendFirst(s *state) {
	l, out := s.link, s.queue[0]
	method := out.Message.Method
	if method == mcp.Initialized && l.replayed {
		s.settle(out, jsonrpc.Message{}, nil) // the replay has said it
		return
	}
	conn := u.bind(s, out, l)
	if conn == nil {
		return
	}
	s.queue[0], s.queue = nil, s.queue[1:]
	switch method {
	case mcp.Initialize:
		l.replayed = false
	case mcp.Initialized:
		s.replay.initialized = out.Message
	}
	s.later(func() {
		conn.Send(&out.Frame)
		if isHandshake(method) { // nothing may overtake it
			select {
			case <-out.Ctx.Done():
			case <-l.ctx.Done():
			}
		}
	})
}

// connect dials, and replays the session unless the client is opening a new one.
func (u *Upstream) connect(l *link) {
	var retryAt time.Time
	u.update(func(s *state) { retryAt = s.outage.retryAt })
	var err error
	if wire.Sleep(l.ctx, time.Until(retryAt)) {
		l.conn, err = u.dialer.Dial(l.ctx, l)
	}
	var script []jsonrpc.Message
	u.update(func(s *state) {
		close(l.dialed)
		if err != nil {
			u.disconnect(s, l, err)
		}
		if !slices.ContainsFunc(s.queue, isInitialize) {
			script = s.replay.script()
		}
		l.replayed = script != nil
	})
	u.replayAll(l, script)
}

func (u *Upstream) replayAll(l *link, script []jsonrpc.Message) {
	for _, m := range script {
		err := u.replayStep(l, m)
		switch {
		case l.ctx.Err() != nil:
			u.update(func(s *state) {
				if s.replay.lostDuring(m) {
					s.later(func() { u.settings.Logf("the server fails at a replayed %s, which is now left out", m.Method) })
				}
			})
			return
		case err != nil && m.Method == mcp.Initialize:
			l.Lose(fmt.Errorf("reconnecting: %w", err))
		case err != nil:
			u.settings.Logf("reconnecting: %v", err)
		}
	}
	u.update(func(s *state) { s.replay.fatalStep = "" })
}

func (u *Upstream) replayStep(l *link, m jsonrpc.Message) error {
	if m.IsRequest() {
		m = m.With("id", u.NewID())
	}
	result := make(chan error, 1)
	out := u.newOutgoing(Request{Message: m, Timed: true, Done: func(reply jsonrpc.Message, err error) {
		if reply.Error != nil {
			message, _ := reply.Error.Get("message").Text()
			err = errors.New("the server refused " + m.Method + ": " + message)
		}
		result <- err
	}})
	out.replayed = true
	u.sendPastQueue(l, out)
	select {
	case err := <-result:
		return err
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	}
}

// sendPastQueue is for what a handshake consists of, or may be waiting for.
func (u *Upstream) sendPastQueue(l *link, out *outgoing) {
	<-l.dialed
	u.update(func(s *state) {
		if conn := u.admitOn(s, out, l); conn != nil {
			s.later(func() { conn.Send(&out.Frame) })
		}
	})
}

// admitOn is admit and bind for a frame that makes sense on l alone.
func (u *Upstream) admitOn(s *state, out *outgoing, l *link) wire.Conn {
	if l != s.link {
		s.later(func() { out.done(jsonrpc.Message{}, errReplaced) })
		return nil
	}
	if !u.admit(s, out) {
		return nil
	}
	return u.bind(s, out, l)
}

func isInitialize(out *outgoing) bool { return out.Message.Method == mcp.Initialize }
