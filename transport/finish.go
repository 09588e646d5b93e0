package transport

import (
	"errors"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

// finish takes a wire's last word on a frame.
func (u *Upstream) finish(out *outgoing, err error) {
	u.update(func(s *state) {
		unrun, isUnrun := errors.AsType[*wire.Unrun](err)
		refusal, isReply := errors.AsType[*wire.ErrorReply](err)
		switch {
		case out.isSettled():
		case err == nil:
			s.settle(out, jsonrpc.Message{}, nil)
		case isReply:
			s.outage.cause = refusal.Cause
			s.noteAnswer(out, refusal.Reply)
			s.settle(out, refusal.Reply, nil)
		case isUnrun && out.staysOnLink(unrun):
			out.Message, out.Tries = unrun.Message, out.Tries.After(unrun)
			conn := out.link.conn
			s.later(func() { conn.Send(&out.Frame) })
		case isUnrun && isInitialize(out):
			u.fail(s, out, unrun.Cause)
		case isUnrun:
			u.fail(s, out, out.turnedAway(unrun))
		default:
			u.abandon(s, func(q *question) bool { return q.on == &out.Frame })
			u.fail(s, out, err)
		}
	})
}

// staysOnLink reports whether the Upstream itself sends out again. It does that for
// handshakes, notifications and pages, which no gate has judged, and never for a
// request with SendOnce.
func (out *outgoing) staysOnLink(unrun *wire.Unrun) bool {
	needsCaller := unrun.Why == wire.SessionUnknown || unrun.Why == wire.HeaderMismatch
	return !out.sendOnce && !needsCaller && out.Tries.Allow(unrun.Why)
}

func (out *outgoing) turnedAway(unrun *wire.Unrun) *TurnedAway {
	return &TurnedAway{
		Request: unrun.Message, Reply: unrun.Reply, Cause: unrun.Cause,
		Refused: unrun.Why.IsRefusal(), Final: !out.Tries.Allow(unrun.Why), next: out.Tries.After(unrun),
	}
}

// fail settles out with an error. A link on which initialize fails is of no use.
func (u *Upstream) fail(s *state, out *outgoing, cause error) {
	if l := out.link; l != nil && isInitialize(out) {
		l.probed = false // only a connection that broke can be the probe's doing
		u.disconnect(s, l, cause)
	}
	if !s.closed {
		s.outage.cause = cause
	}
	s.settle(out, jsonrpc.Message{}, cause)
}
