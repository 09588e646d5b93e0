package transport

import (
	"context"
	"errors"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

const (
	// expiryGrace is how long requests in flight have to learn for themselves
	// that their session has expired, and so that they did not run.
	expiryGrace = 2 * time.Second

	// linger is how long an answered stream may take to end. One that is read
	// to its end leaves a connection to be used again.
	linger = time.Second
)

// link is the life of one connection, from dialing to its loss.
type link struct {
	u      *Upstream
	ctx    context.Context // ends, with the cause, when the link is lost
	end    context.CancelCauseFunc
	conn   conn // set before dialed is closed; nil if dialing failed
	dialed chan struct{}
	closed chan struct{} // conn has released everything

	version    atomic.Pointer[string] // what initialize settled on
	lastOutput atomic.Pointer[string] // the end of a child's stderr
	renewals   atomic.Int32           // calls of Credentials.Renew under way
	expired    atomic.Bool            // the server no longer knows its session

	// Under u.mu:
	probed   bool // it was sent server/discover, and has answered no initialize
	replayed bool // the Upstream has done the handshake for the client
}

// newLink makes the current link. It needs u.mu.
func (u *Upstream) newLink() *link {
	l := &link{u: u, dialed: make(chan struct{}), closed: make(chan struct{})}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	u.link, u.links[l] = l, struct{}{}
	return l
}

func (l *link) dial() {
	c, err := l.u.endpoint.dial(l)
	l.conn = c
	close(l.dialed)
	if err != nil {
		l.lose(err)
	}
}

// bind commits out to this link. It needs u.mu.
func (l *link) bind(out *outgoing) {
	out.link = l
	l.probed = l.probed || out.Message.Method == methodDiscover
	if _, remote := l.u.endpoint.(HTTP); remote {
		ctx, abort := context.WithCancel(l.ctx)
		writing, wrote := context.WithCancel(ctx)
		out.ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { wrote() }})
		out.abort, out.writing = abort, writing
	}
}

// sendAndWait sends out and, if it is a step of the handshake, waits for its end.
func (l *link) sendAndWait(out *outgoing) {
	l.conn.send(out)
	if out.finished != nil {
		select {
		case <-out.finished:
		case <-l.ctx.Done():
		}
	}
}

// finish ends a frame that gets no reply, or, with an error, one that can get
// none. It does nothing if out has already ended.
func (l *link) finish(out *outgoing, err error) {
	u := l.u
	u.mu.Lock()
	if out.link != l || out.settled {
		u.mu.Unlock()
		return
	}
	if err != nil && isInitialize(out) {
		u.mu.Unlock()
		l.failHandshake(err)
		return
	}
	u.retire(out)
	if err != nil && !u.closed {
		u.outage.cause = err
	}
	u.mu.Unlock()
	out.Done(jsonrpc.Message{}, err)
}

// failHandshake gives up a link on which initialize cannot be answered.
func (l *link) failHandshake(cause error) {
	if turned, ok := errors.AsType[*TurnedAway](cause); ok {
		cause = turned.Cause // it goes to other requests, too
	}
	l.u.mu.Lock()
	l.probed = false // only a connection that broke can be the probe's doing
	l.u.mu.Unlock()
	l.lose(cause)
}

// answer hands a response to the request that is open on this link under its
// id, and reports whether there is one.
func (l *link) answer(reply jsonrpc.Message) bool {
	u := l.u
	u.mu.Lock()
	out := u.open[reply.ID.Key()]
	if out == nil || out.link != l {
		u.mu.Unlock()
		return false
	}
	if isReplayed(out.Message.Method) {
		u.session.record(out.Message, reply)
	} else {
		u.outage.backoff = 0
	}
	if isInitialize(out) {
		version, _ := reply.Result.Get("protocolVersion").Text()
		l.version.Store(&version)
		l.probed = false
	}
	u.retire(out)
	u.mu.Unlock()
	if out.abort != nil && out.ctx.Err() == nil {
		// Left running, the timers would hold on to a second's worth of exchanges.
		timer := time.AfterFunc(linger, out.abort)
		context.AfterFunc(out.ctx, func() { timer.Stop() })
	}
	out.Done(reply, nil)
	return true
}

// lose ends the link, and fails the requests that depended on it.
func (l *link) lose(cause error) {
	cause = l.explain(cause)
	l.u.mu.Lock()
	tell := l.detach(cause)
	l.u.mu.Unlock()
	tell()
}

// explain adds a child's last words to an error.
func (l *link) explain(err error) error {
	if output := l.lastOutput.Load(); output != nil {
		return &withOutput{err, *output}
	}
	return err
}

type withOutput struct {
	error
	output string
}

func (e *withOutput) Error() string { return e.error.Error() + "; its last output: " + e.output }
func (e *withOutput) Unwrap() error { return e.error }

// detach is the part of lose that needs u.mu. It returns the rest.
func (l *link) detach(cause error) (tell func()) {
	u := l.u
	if l.ctx.Err() != nil {
		return func() {}
	}
	l.end(cause)
	delete(u.links, l)
	u.closing.Go(func() {
		defer close(l.closed)
		if <-l.dialed; l.conn != nil {
			l.conn.close(u.patience)
		}
	})
	current := l == u.link
	again := current && l.probed && !u.closed && l.requeueInitialize()
	withdraw := l.supersede(cause)
	fail := u.failAll(cause, func(out *outgoing) bool {
		return out.link == l || out.link == nil && current && (!again || out.Message.Method == methodDiscover)
	})
	return func() {
		if current && u.opts.Lost != nil && !errors.Is(cause, errClosed) {
			u.opts.Lost(cause)
		}
		withdraw()
		fail()
	}
}

// requeueInitialize saves the client's handshake from a server that may have
// died of the probe before it, as older ones do. It needs u.mu.
func (l *link) requeueInitialize() bool {
	u := l.u
	for _, out := range u.open {
		if out.link == l && isInitialize(out) {
			// The old connection may still be reading out.
			again := &outgoing{Request: out.Request, key: out.key, owned: true}
			u.retire(out)
			u.register(again)
			u.queue = slices.Insert(u.queue, 0, again)
			break
		}
	}
	return slices.ContainsFunc(u.queue, isInitialize)
}

// supersede stops new frames from using the link. It needs u.mu, and returns
// what withdraws the server's questions, to be called without it.
func (l *link) supersede(cause error) (withdraw func()) {
	u := l.u
	if l != u.link {
		return func() {}
	}
	u.link = nil
	u.epoch.Add(1)
	if u.closed {
		return func() {}
	}
	u.outage.extend(l, cause)
	return u.abandon(func(*question) bool { return true })
}

// expire replaces a link whose session the server no longer knows. It leaves
// the requests in flight a moment to be turned away, which lets them be retried.
func (l *link) expire(cause error) {
	u := l.u
	l.expired.Store(true)
	u.mu.Lock()
	if l == u.link && l.replayed && u.draining {
		// Expired as soon as made: another try would go round for ever.
		u.mu.Unlock()
		l.lose(cause)
		return
	}
	if l == u.link {
		go func() {
			sleep(l.ctx, expiryGrace)
			l.lose(cause)
		}()
	}
	withdraw := l.supersede(cause)
	u.mu.Unlock()
	withdraw()
}
