package transport

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// outgoing is a frame on its way to the server.
type outgoing struct {
	Request
	key   string // the id's, for a request
	owned bool   // Message is a copy, which outlives the call that brought it

	// Under Upstream.mu:
	link      *link // nil while queued
	settled   bool
	suspected bool // its answer may have come damaged
	stopTimer func()
	finished  chan struct{} // if not nil, closed once settled

	// Set, with link, over HTTP only.
	ctx     context.Context // the life of the exchange
	abort   context.CancelFunc
	writing context.Context // done once the request is on the wire

	cancels *outgoing // for a cancellation, the request that it must not overtake
}

func (u *Upstream) submit(out *outgoing) {
	m := out.Message
	if _, remote := u.endpoint.(HTTP); remote || isReplayed(m.Method) {
		out.own()
	}
	u.mu.Lock()
	if err := u.refusal(out); err != nil {
		u.mu.Unlock()
		out.Done(jsonrpc.Message{}, err)
		return
	}
	u.register(out)
	if u.link != nil && !u.draining && !isHandshake(m.Method) {
		l := u.link
		l.bind(out)
		u.mu.Unlock()
		l.conn.send(out)
		return
	}
	out.own()
	u.queue = append(u.queue, out)
	if !u.draining {
		u.draining = true
		go u.drain(nil)
	}
	u.mu.Unlock()
}

func (out *outgoing) own() {
	if !out.owned {
		out.Message, out.owned = out.Message.Clone(), true
	}
}

// refusal says why out cannot be sent at all. It needs u.mu.
func (u *Upstream) refusal(out *outgoing) error {
	switch {
	case u.closed:
		return errClosed
	case out.key == "" && u.link == nil && !u.draining:
		return errors.New("the server is not connected")
	case u.open[out.key] != nil:
		return errors.New("a request with this id is still open")
	}
	return u.outdated(out)
}

func (u *Upstream) outdated(out *outgoing) error {
	if out.Epoch == 0 || out.Epoch == u.Epoch() {
		return nil
	}
	out.own()
	return &TurnedAway{Request: out.Message, Cause: errReplaced}
}

// register opens out, before it is written. It needs u.mu.
func (u *Upstream) register(out *outgoing) {
	method := out.Message.Method
	if out.key != "" {
		u.open[out.key] = out
	}
	if isHandshake(method) {
		out.finished = make(chan struct{})
	}
	if out.Timed || method == methodInitialize || method == methodDiscover {
		out.stopTimer = u.clock.after(u.opts.Timeout, func() { u.expire(out, method) })
	}
}

// retire closes out, and reports whether it was still open. It needs u.mu.
func (u *Upstream) retire(out *outgoing) bool {
	if out.settled {
		return false
	}
	out.settled = true
	delete(u.open, out.key)
	if out.stopTimer != nil {
		out.stopTimer()
	}
	if out.link == nil {
		u.queue = slices.DeleteFunc(u.queue, func(queued *outgoing) bool { return queued == out })
	}
	if out.finished != nil {
		close(out.finished)
	}
	return true
}

// failAll retires the open and queued frames that doomed picks. It needs u.mu,
// and returns what tells their senders, to be called without it.
func (u *Upstream) failAll(cause error, doomed func(*outgoing) bool) (tell func()) {
	queue := u.queue
	u.queue = nil
	var failed []*outgoing
	for _, out := range u.open {
		if out.link != nil && doomed(out) && u.retire(out) {
			failed = append(failed, out)
		}
	}
	var spared []*outgoing
	for _, out := range queue {
		if !doomed(out) {
			spared = append(spared, out)
		} else if u.retire(out) {
			failed = append(failed, out)
		}
	}
	u.queue = spared
	return func() {
		for _, out := range failed {
			out.Done(jsonrpc.Message{}, cause)
		}
	}
}

func (u *Upstream) expire(out *outgoing, method string) {
	err := text.Errorf("the server did not answer %s within %s", cmp.Or(method, "a message"), u.opts.Timeout).
		WithHint("raise --timeout if the server is only slow")
	u.mu.Lock()
	l := out.link
	if method == methodInitialize && l != nil && !out.settled {
		u.mu.Unlock()
		l.failHandshake(err)
		return
	}
	if !u.retire(out) {
		u.mu.Unlock()
		return
	}
	if l != nil {
		err = l.explain(err)
	}
	u.outage.cause = err
	u.mu.Unlock()
	out.Done(jsonrpc.Message{}, err)
	if out.key == "" || method == methodDiscover {
		out.release()
	} else {
		u.notify(cancellation(out.id(), "timed out"), out)
	}
}

// id rebuilds the request's id from its key, for when its frame is gone.
func (out *outgoing) id() jsonrpc.Value {
	if out.key[0] == '"' {
		return jsonrpc.Quote(out.key[1:])
	}
	return jsonrpc.Value(out.key)
}

// release ends the HTTP exchange of out, if there is one.
func (out *outgoing) release() {
	if out != nil && out.abort != nil {
		out.abort()
	}
}

// awaitTurn keeps a cancellation behind its request, which has its own connection.
func (out *outgoing) awaitTurn() {
	if out.cancels != nil {
		<-out.cancels.writing.Done()
	}
}
