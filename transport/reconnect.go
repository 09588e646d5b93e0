package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// outage is the run of failures since the server last did useful work.
type outage struct {
	cause    error
	backoff  time.Duration
	retryAt  time.Time
	lastLink *link
}

func (o *outage) extend(l *link, cause error) {
	o.cause, o.lastLink, o.retryAt = cause, l, time.Now().Add(o.backoff)
	o.backoff = min(max(2*o.backoff, firstBackoff), maxBackoff)
}

// drain sends the queue in order, connecting when it must, and waits at each
// step of a handshake so that nothing overtakes it. One runs at a time. It
// starts by connecting fresh, if that is not nil.
func (u *Upstream) drain(fresh *link) {
	for {
		if fresh != nil {
			u.connect(fresh)
			fresh = nil
		}
		u.mu.Lock()
		if len(u.queue) == 0 {
			u.draining = false
			u.mu.Unlock()
			return
		}
		if u.link == nil {
			fresh = u.newLink()
			u.mu.Unlock()
			continue
		}
		l, out := u.link, u.queue[0]
		method, err := out.Message.Method, u.outdated(out)
		if err != nil || method == methodInitialized && l.replayed {
			u.retire(out)
			u.mu.Unlock()
			out.Done(jsonrpc.Message{}, err)
			continue
		}
		u.queue[0], u.queue = nil, u.queue[1:]
		switch method {
		case methodInitialize:
			l.replayed = false
		case methodInitialized:
			u.session.initialized = out.Message
		}
		l.bind(out)
		u.mu.Unlock()
		l.sendAndWait(out)
	}
}

// connect dials, and replays the session unless the client is opening a new one.
func (u *Upstream) connect(l *link) {
	u.mu.Lock()
	outage := u.outage
	u.mu.Unlock()
	if _, child := u.endpoint.(Command); child && outage.lastLink != nil {
		<-outage.lastLink.closed // it may hold a port or a lock that the next one needs
	}
	if sleep(l.ctx, time.Until(outage.retryAt)) {
		l.dial()
	} else {
		close(l.dialed)
	}

	u.mu.Lock()
	script := u.session.script()
	if slices.ContainsFunc(u.queue, isInitialize) {
		script = nil
	}
	l.replayed = script != nil
	u.mu.Unlock()
	for _, m := range script {
		err := u.replay(l, m)
		switch {
		case l.ctx.Err() != nil:
			u.mu.Lock()
			forgotten := u.session.blame(m)
			u.mu.Unlock()
			if forgotten {
				u.logf("the server fails at a replayed %s, which is now left out", m.Method)
			}
			return
		case err != nil && m.Method == methodInitialize:
			l.lose(fmt.Errorf("reconnecting: %w", err))
		case err != nil:
			u.logf("reconnecting: %v", err)
		}
	}
	u.mu.Lock()
	u.session.fatalStep = ""
	u.mu.Unlock()
}

func isInitialize(out *outgoing) bool { return out.Message.Method == methodInitialize }

func (u *Upstream) replay(l *link, m jsonrpc.Message) error {
	result := make(chan error, 1)
	out := &outgoing{owned: true, Request: Request{Message: m, Timed: true, Done: func(reply jsonrpc.Message, err error) {
		if reply.Error != nil {
			message, _ := reply.Error.Get("message").Text()
			err = errors.New("the server refused " + m.Method + ": " + message)
		}
		result <- err
	}}}
	if m.IsRequest() {
		out.Message = m.With("id", u.NewID())
		out.key = out.Message.ID.Key()
	}
	u.mu.Lock()
	if l != u.link {
		u.mu.Unlock()
		return nil
	}
	u.register(out)
	l.bind(out)
	u.mu.Unlock()
	l.conn.send(out)
	select {
	case err := <-result:
		return err
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	}
}
