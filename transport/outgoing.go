package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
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
	end context.CancelCauseFunc // ends Frame.Ctx, which shows that it is settled

	cost     int // towards the backlog
	done     func(reply jsonrpc.Message, err error)
	timed    bool
	epoch    uint64
	sendOnce bool
	replayed bool // it is the Upstream's own, and no caller may cancel it

	// Part of the state:
	link      *link // nil while queued
	stopTimer func()
	inDoubt   bool
}

func (u *Upstream) newOutgoing(r Request) *outgoing {
	out := &outgoing{done: r.Done, timed: r.Timed, epoch: r.Epoch, sendOnce: r.SendOnce}
	out.Message, out.Marks = r.Message, r.Headers
	if r.Message.IsRequest() {
		out.Key = r.Message.ID.Key()
	} else if !r.Message.IsResponse() {
		out.countInBacklog()
	}
	if isReplayed(r.Message.Method) {
		out.Message = r.Message.Clone() // it is kept for the next connection
	}
	if r.After != nil {
		out.Tries = r.After.next
	}
	out.Ctx, out.end = context.WithCancelCause(context.Background())
	out.Finish = func(err error) { u.finish(out, err) }
	return out
}

// newOneWay takes a frame that gets no reply: a notification, a response, or an array
// of responses. Nobody waits for it, so a failure is only logged.
func (u *Upstream) newOneWay(m jsonrpc.Message) *outgoing {
	what := cmp.Or(m.Method, "an answer")
	return u.newOutgoing(Request{Message: m, Timed: true, Done: func(_ jsonrpc.Message, err error) {
		if err != nil && !errors.Is(err, wire.ErrClosed) {
			u.settings.Logf("%s was not delivered: %v", what, err)
		}
	}})
}

func (out *outgoing) countInBacklog() { out.cost = len(out.Message.Raw) + frameOverhead }

func (out *outgoing) isSettled() bool { return out.Ctx.Err() != nil }

// submit sends out, or queues it behind a connection or a handshake.
func (u *Upstream) submit(out *outgoing) {
	var conn wire.Conn
	u.update(func(s *state) {
		if !u.admit(s, out) {
			return
		}
		if s.link == nil || s.draining || isHandshake(out.Message.Method) {
			out.Message = out.Message.Clone()
			s.queue = append(s.queue, out)
			return
		}
		conn = u.bind(s, out, s.link)
	})
	if conn != nil {
		conn.Send(&out.Frame)
	}
}

// admit opens out, before it is written, or else tells its sender why not.
func (u *Upstream) admit(s *state, out *outgoing) bool {
	var err error
	switch {
	case s.closed:
		err = wire.ErrClosed
	case s.open[out.Key] != nil:
		err = errors.New("a request with this id is still open")
	case out.Key == "" && s.link == nil && !s.draining:
		err = errors.New("the server is not connected")
	case out.cost > 0 && s.backlog > maxBacklog:
		err = fmt.Errorf("over the limit of %d MiB in messages that the server has not taken", maxBacklog>>20)
	case !out.replayed && !s.replay.hasRoomFor(out.Message):
		err = fmt.Errorf("over the limit of %d MiB in subscriptions", maxSubscribed>>20)
	default:
		err = u.outdated(out) // before it could cause a connection
	}
	if err != nil {
		out.end(err)
		s.later(func() { out.done(jsonrpc.Message{}, err) })
		return false
	}
	if out.Key != "" {
		s.open[out.Key] = out
	}
	s.backlog += out.cost
	s.replay.subscribed += subscriptionCost(out.Message)
	if method := out.Message.Method; out.timed || method == mcp.Initialize || method == mcp.Discover {
		out.stopTimer = u.settings.Clock.After(u.settings.Timeout, func() { u.timeOut(out, method) })
	}
	return true
}

// outdated keeps what was decided for one connection off the next.
func (u *Upstream) outdated(out *outgoing) error {
	if out.epoch == 0 || out.epoch == u.Epoch() {
		return nil
	}
	return out.turnedAway(&wire.Unrun{Why: wire.Undelivered, Cause: errReplaced, Message: out.Message.Clone()})
}

// bind commits out to a link. It returns the connection to send it on, or nil if out
// has been settled instead.
func (u *Upstream) bind(s *state, out *outgoing, l *link) wire.Conn {
	if err := u.outdated(out); err != nil {
		s.settle(out, jsonrpc.Message{}, err)
		return nil
	}
	out.link = l
	l.probed = l.probed || out.Message.Method == mcp.Discover
	return l.conn
}

// settle gives out its one outcome, unless it has had it.
func (s *state) settle(out *outgoing, reply jsonrpc.Message, err error) {
	if s.remove(out, cmp.Or(err, wire.ErrSettled)) {
		s.later(func() { out.done(reply, err) })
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
	s.replay.subscribed -= subscriptionCost(out.Message)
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
	queue := s.queue
	s.queue = nil // or each removal would search it
	for _, out := range s.open {
		if out.link != nil && doomed(out) {
			s.settle(out, jsonrpc.Message{}, cause)
		}
	}
	var spared []*outgoing
	for _, out := range queue {
		if doomed(out) {
			s.settle(out, jsonrpc.Message{}, cause)
		} else {
			spared = append(spared, out)
		}
	}
	s.queue = spared
}
