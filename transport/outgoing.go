// This file guarantees that each frame for the server is settled once, and that a request
// with an epoch goes out on that connection or not at all.

package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// A notification, or a refusal of the server's question, never makes its sender wait.
// It counts towards a backlog until it has been delivered, and past that is dropped.
const (
	maxBacklog    = 64 << 20
	frameOverhead = 2 << 10
)

// outgoing is a frame on its way to the server, from submit to settle.
type outgoing struct {
	wire.Frame
	Terms

	// end ends Frame.Ctx, which is what shows that the frame is settled.
	end context.CancelCauseFunc

	// id is a request's, which outlives its frame.
	id jsonrpc.Value

	// cost is what the frame adds to the backlog until it is delivered.
	cost int

	// replayed marks a step of the handshake that the Upstream repeats for the client.
	replayed bool

	// The rest is part of the state, and is used only under its lock.
	link      *link // It is nil while the frame is queued.
	stopTimer func()
	inDoubt   bool // Something came that may have been its answer; see settleSoon.
}

func (u *Upstream) newOutgoing(m jsonrpc.Message, terms Terms) *outgoing {
	out := &outgoing{Terms: terms, id: bytes.Clone(m.ID)}
	out.Message, out.Marks = m, terms.Headers
	if m.IsRequest() {
		out.Key = m.ID.Key()
	} else if !m.IsResponse() {
		out.countInBacklog()
	}
	if isReplayed(m.Method) {
		out.Message = m.Clone() // It is kept for the next connection.
	}
	if terms.After != nil {
		out.Tries = terms.After.next
	}
	out.Ctx, out.end = context.WithCancelCause(context.Background())
	out.Finish = func(err error) { u.finish(out, err) }
	return out
}

// newOneWay takes a frame that gets no reply: a notification, a response, or an array
// of responses. Nobody waits for it, so a failure is only logged.
func (u *Upstream) newOneWay(m jsonrpc.Message) *outgoing {
	what := cmp.Or(m.Method, "an answer")
	return u.newOutgoing(m, Terms{Timed: true, Done: func(_ jsonrpc.Message, err error) {
		if err != nil && !errors.Is(err, wire.ErrClosed) {
			u.Logf("%s was not delivered: %v", what, err)
		}
	}})
}

func (out *outgoing) countInBacklog() { out.cost = len(out.Raw) + frameOverhead }

func (out *outgoing) isSettled() bool { return out.Ctx.Err() != nil }

// submit sends out, or queues it behind a connection or a handshake.
func (u *Upstream) submit(out *outgoing) {
	var isBound bool
	u.update(func(s *state) {
		switch {
		case !s.admit(out):
		case s.link == nil || s.draining || isHandshake(out.Method):
			out.Message = out.Clone()
			s.queue = append(s.queue, out)
		default:
			isBound = s.bind(out, s.link)
		}
	})
	if isBound {
		out.send()
	}
}

// send writes a frame that is bound. It may wait, so it never runs under the lock.
func (out *outgoing) send() { out.link.conn.Send(&out.Frame) }

// admit opens out, before it is written, or else tells its sender why not.
func (s *state) admit(out *outgoing) bool {
	var err error
	switch {
	case s.closed:
		err = wire.ErrClosed
	case s.open[out.Key] != nil:
		err = errors.New("a request with this id is still open")
	case out.Key == "" && s.link == nil && !s.draining: // Only a request is worth a new connection.
		err = errors.New("the server is not connected")
	case out.cost > 0 && s.backlog > maxBacklog:
		err = fmt.Errorf("over the limit of %d MiB in messages that the server has not taken", maxBacklog>>20)
	case !out.replayed && !s.hasRoomFor(out.Message):
		err = fmt.Errorf("over the limit of %d MiB in subscriptions", maxSubscribed>>20)
	default:
		err = s.outdated(out) // It is refused here, before it could cause a connection.
	}
	if err != nil {
		out.end(err)
		s.later(func() { out.Done(jsonrpc.Message{}, err) })
		return false
	}
	if out.Key != "" {
		s.open[out.Key] = out
	}
	s.backlog += out.cost
	s.subscribed += subscriptionCost(out.Message)
	// The opening of a session is always timed, since everything else waits behind it.
	if out.Timed || isInitialize(out) || out.Method == mcp.Discover {
		out.stopTimer = s.startTimer(out)
	}
	return true
}

// outdated keeps what was decided for one connection off the next.
func (u *Upstream) outdated(out *outgoing) error {
	if out.Epoch == 0 || out.Epoch == u.Epoch() {
		return nil
	}
	return out.turnedAway(&wire.NotRun{Why: wire.Undelivered, Cause: errReplaced, Message: out.Clone()})
}

// bind commits out to a link. It reports false if out has been settled instead.
func (s *state) bind(out *outgoing, l *link) bool {
	if err := s.outdated(out); err != nil {
		s.settle(out, jsonrpc.Message{}, err)
		return false
	}
	out.link = l
	l.probed = l.probed || out.Method == mcp.Discover
	return true
}

// settle gives out its one outcome, unless it has had it.
func (s *state) settle(out *outgoing, reply jsonrpc.Message, err error) {
	if s.remove(out, cmp.Or(err, wire.ErrSettled)) {
		if out.Method == mcp.Initialized && out.link != nil && err == nil {
			s.takesInitialized = true
		}
		s.later(func() { out.Done(reply, err) })
	}
}

// remove is the only place where a frame stops being open. It reports whether out was.
func (s *state) remove(out *outgoing, cause error) bool {
	if out.isSettled() {
		return false
	}
	out.end(cause)
	delete(s.open, out.Key)
	s.backlog -= out.cost
	s.subscribed -= subscriptionCost(out.Message)
	if out.stopTimer != nil {
		out.stopTimer()
	}
	if out.link == nil {
		s.queue = slices.DeleteFunc(s.queue, func(queued *outgoing) bool { return queued == out })
	}
	return true
}

// failWhere settles the open and queued frames that doomed picks.
func (s *state) failWhere(cause error, doomed func(*outgoing) bool) {
	sent := slices.DeleteFunc(slices.Collect(maps.Values(s.open)), func(out *outgoing) bool { return out.link == nil })
	queue := s.queue
	s.queue = nil // Otherwise each removal would search it.
	for _, out := range append(sent, queue...) {
		if doomed(out) {
			s.settle(out, jsonrpc.Message{}, cause)
		}
	}
	s.queue = slices.DeleteFunc(queue, (*outgoing).isSettled)
}

// finish is Frame.Finish: a wire has delivered a frame, or knows that it will get no reply.
func (u *Upstream) finish(out *outgoing, err error) {
	u.update(func(s *state) {
		notRun, isNotRun := errors.AsType[*wire.NotRun](err)
		refusal, isReply := errors.AsType[*wire.ErrorReply](err)
		switch {
		case out.isSettled():
		case err == nil:
			s.settle(out, jsonrpc.Message{}, nil)
		case isReply:
			s.failure = refusal.Cause
			s.noteAnswer(out, refusal.Reply)
			s.settle(out, refusal.Reply, nil)
		case isNotRun && out.staysOnLink(notRun):
			out.Message, out.Tries = notRun.Message, out.Tries.After(notRun)
			s.later(out.send)
		case isNotRun && isInitialize(out):
			s.fail(out, notRun.Cause)
		case isNotRun:
			s.fail(out, out.turnedAway(notRun))
		default:
			// The server's questions on this request's stream have lost their asker with it.
			s.abandon(func(q *question) bool { return q.on == &out.Frame })
			s.fail(out, err)
		}
	})
}

// staysOnLink reports whether the Upstream itself sends out again. It does that for
// handshakes, notifications and pages, which no gate has judged, and never for a
// request with SendOnce.
func (out *outgoing) staysOnLink(notRun *wire.NotRun) bool {
	needsCaller := notRun.Why == wire.SessionUnknown || notRun.Why == wire.HeaderMismatch
	return !out.SendOnce && !needsCaller && out.Tries.Allow(notRun.Why)
}

func (out *outgoing) turnedAway(notRun *wire.NotRun) *TurnedAway {
	return &TurnedAway{NotRun: notRun, Final: !out.Tries.Allow(notRun.Why), next: out.Tries.After(notRun)}
}

// fail settles out with an error. A link on which initialize fails is of no use.
func (s *state) fail(out *outgoing, cause error) {
	if l := out.link; l != nil && isInitialize(out) {
		l.probed = false // Only a connection that broke can be blamed on server/discover.
		s.disconnect(l, cause)
	}
	if !s.closed {
		s.failure = cause
	}
	s.settle(out, jsonrpc.Message{}, cause)
}

// timeoutError is an os.ErrDeadlineExceeded with words of its own. It is also a
// context.DeadlineExceeded, for the gate, which may not import os.
type timeoutError struct{ error }

func (e timeoutError) Unwrap() []error {
	return []error{e.error, os.ErrDeadlineExceeded, context.DeadlineExceeded}
}

func (u *Upstream) startTimer(out *outgoing) (stop func()) {
	return u.Clock.After(u.Timeout, func() {
		u.update(func(s *state) { s.timeOut(out) })
	})
}

func (s *state) timeOut(out *outgoing) {
	if out.isSettled() {
		return
	}
	l := out.link
	out.noteUnanswered()
	err := text.Errorf("the server did not answer %s within %s", cmp.Or(out.Method, "a message"), s.Timeout).
		WithHint("raise --timeout if the server is only slow")
	isSentRequest := l != nil && out.Key != ""
	if isSentRequest {
		s.later(l.conn.TimedOut) // This comes first, so that no later request takes the same path.
	}
	s.fail(out, timeoutError{l.explain(err)})
	// The server is told to stop work on a request that it still has. An older server
	// may know nothing of server/discover, so it hears no more of that.
	if isSentRequest && l == s.link && out.Method != mcp.Discover {
		s.later(func() {
			if l.ctx.Err() == nil {
				l.submit(l.newOneWay(mcp.Cancellation(out.id, "timed out")))
			}
		})
	}
}
