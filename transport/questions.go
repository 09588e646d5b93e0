package transport

import (
	"bytes"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// The bounds on the server's open requests to the client.
const (
	maxQuestions = 4096
	maxIDBytes   = 1 << 10
)

// question is an open request of the current server's to the client.
type question struct {
	// id is the server's, and key is its Key. shownID is the client's, which differs
	// only where an earlier server has left the same id open.
	id, shownID jsonrpc.Value
	key         string

	answers *jsonrpc.BatchAnswers // It is nil unless the question came in a batch.
	on      *wire.Frame           // This is the request on whose stream it came, if any.
}

// forward passes a request or notification of the server's to the client.
func (l *link) forward(m jsonrpc.Message, answers *jsonrpc.BatchAnswers, on *wire.Frame) {
	if !m.IsRequest() && m.Method != mcp.Cancelled {
		l.Options.Receive(m)
		return
	}
	l.update(func(s *state) {
		switch {
		case l != s.link:
			return // No answer could reach a server that has been replaced.
		case !m.IsRequest():
			// A server ends a subscription with the same notification that withdraws a
			// question. If both are open under this id, it means the question.
			key := m.Params.Get("requestId").Key()
			listen := s.openOn(l, key)
			if listen != nil && s.questions[key] == nil && listen.Method == mcp.Listen {
				s.settle(listen, jsonrpc.Message{}, mcp.ErrCancelledByServer)
			}
			m = s.withdraw(m, key)
		case len(s.questions) >= maxQuestions || len(m.ID) > maxIDBytes || answers.IsFull():
			s.later(func() {
				l.refuse(m.ID, jsonrpc.InternalError, "too many requests to the client are open, or the id is too long")
			})
			return
		default:
			m = s.ask(m, &question{id: bytes.Clone(m.ID), key: m.ID.Key(), answers: answers, on: on})
		}
		s.later(func() { s.Receive(m) })
	})
}

// ask opens a question, and returns it as the client must see it.
func (s *state) ask(m jsonrpc.Message, asked *question) jsonrpc.Message {
	key := asked.key
	// An id that is in use again shows a server that restarted unseen.
	if s.questions[key] != nil || s.abandoned[key] {
		s.abandon(func(old *question) bool { return old.key == key })
	}
	asked.shownID = asked.id
	if s.abandoned[key] || len(s.abandoned) == maxQuestions {
		asked.shownID = mcp.NewID()
		m = m.With("id", asked.shownID)
	}
	s.questions[asked.shownID.Key()] = asked
	asked.answers.Expect()
	return m
}

// abandon closes the questions that gone picks, and tells the client.
func (s *state) abandon(gone func(*question) bool) {
	for key, asked := range s.questions {
		if gone(asked) {
			if len(s.abandoned) < maxQuestions {
				s.abandoned[key] = true
			}
			s.closeQuestion(key)
			s.later(func() { s.Receive(mcp.Cancellation(asked.shownID, "the server that asked is gone")) })
		}
	}
}

// closeQuestion ends a question that gets no answer.
func (s *state) closeQuestion(key string) {
	go s.questions[key].answers.Skip() // It may complete a batch, which the server's reader must not write.
	delete(s.questions, key)
}

// withdraw closes the question that a server's cancellation names, and returns
// the notification as the client must see it.
func (s *state) withdraw(m jsonrpc.Message, named string) jsonrpc.Message {
	for key, asked := range s.questions {
		if asked.key != named {
			continue
		}
		s.closeQuestion(key)
		if key != named {
			return m.With("params", m.Params.Replace("requestId", asked.shownID))
		}
		break
	}
	return m
}

// Respond sends the client's answer to a question of the current server, and
// reports whether there is one under that id.
func (u *Upstream) Respond(m jsonrpc.Message) bool {
	key := m.ID.Key()
	var l *link
	var asked *question
	u.update(func(s *state) {
		l, asked = s.link, s.questions[key]
		delete(s.questions, key)
	})
	if l == nil || asked == nil {
		return false
	}
	if asked.key != key {
		m = m.With("id", asked.id)
	}
	if asked.answers != nil {
		asked.answers.Add(m)
	} else {
		l.sendPastQueue(u.newOneWay(jsonrpc.Message{Raw: m.Raw}))
	}
	return true
}

// refuse answers a server's request with an error. It runs on the goroutine that reads the
// server, so it leaves the write to a worker: the server may not read until it has been read.
func (l *link) refuse(id jsonrpc.Value, code int, reason string) {
	out := l.newOneWay(jsonrpc.NewError(id, code, "filter-mcp-tools: "+reason))
	out.countInBacklog()
	out.Timed = false // Its timeout starts only when a worker takes it.
	<-l.dialed
	l.update(func(s *state) {
		if s.admitOn(out, l) {
			l.refusals.Go(func() {
				stopTimer := l.startTimer(out)
				defer stopTimer()
				out.send()
				<-out.Ctx.Done()
			})
		}
	})
}
