package transport

import (
	"bytes"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/batch"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// The bounds on the server's open requests to the client.
const (
	maxQuestions = 4096
	maxIDBytes   = 1 << 10
)

// questions are the current server's open requests to the client.
type questions struct {
	open map[string]*question // by the id that the client sees

	// abandoned holds the ids of earlier servers' questions. A new server counts
	// from the start again, and a late answer must not pass for one to its own
	// question, so that goes out under an alias. Once full, it holds every id.
	abandoned map[string]bool
}

type question struct {
	id, shownID jsonrpc.Value
	answers     *batch.Batch
	from        suspects // the request on whose stream it came
}

// abandon closes the questions that gone picks. It needs u.mu, and returns what
// tells the client, to be called without it.
func (u *Upstream) abandon(gone func(*question) bool) (tell func()) {
	q := &u.questions
	var ids []jsonrpc.Value
	for key, asked := range q.open {
		if gone(asked) {
			if len(q.abandoned) < maxQuestions {
				q.abandoned[key] = true
			}
			delete(q.open, key)
			ids = append(ids, asked.shownID)
		}
	}
	return func() {
		for _, id := range ids {
			u.opts.Receive(cancellation(id, "the server that asked is gone"))
		}
	}
}

// forward passes a request or notification of the current server to the client.
func (l *link) forward(m jsonrpc.Message, answers *batch.Batch, from suspects) {
	u, q := l.u, &l.u.questions
	withdraw := func() {}
	u.mu.Lock()
	switch {
	case l != u.link && (m.IsRequest() || m.Method == methodCancelled):
		u.mu.Unlock()
		return
	case m.IsRequest() && (len(q.open) >= maxQuestions || len(m.ID) > maxIDBytes):
		u.mu.Unlock()
		l.refuse(m.ID, jsonrpc.InternalError, "too many requests to the client are open, or the id is too long")
		return
	case m.IsRequest():
		// An id that is in use again shows a server that restarted unseen.
		key := m.ID.Key()
		if q.open[key] != nil || q.abandoned[key] {
			withdraw = u.abandon(func(old *question) bool { return old.id.Key() == key })
		}
		asked := &question{id: bytes.Clone(m.ID), answers: answers, from: from}
		asked.shownID = asked.id
		if q.abandoned[key] || len(q.abandoned) == maxQuestions {
			asked.shownID = u.NewID()
			m = m.With("id", asked.shownID)
		}
		q.open[asked.shownID.Key()] = asked
		answers.Expect()
	case m.Method == methodCancelled:
		m = q.cancel(m)
	}
	u.mu.Unlock()
	withdraw()
	u.opts.Receive(m)
}

// cancel closes the question that a server's cancellation names, and returns
// the notification as the client must see it.
func (q *questions) cancel(m jsonrpc.Message) jsonrpc.Message {
	named := m.Params.Get("requestId").Key()
	for key, asked := range q.open {
		if asked.id.Key() != named {
			continue
		}
		delete(q.open, key)
		go asked.answers.Skip() // the last one in writes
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
	u.mu.Lock()
	l, asked := u.link, u.questions.open[key]
	delete(u.questions.open, key)
	u.mu.Unlock()
	if l == nil || asked == nil {
		return false
	}
	if asked.id.Key() != key {
		m = m.With("id", asked.id)
	}
	if asked.answers != nil {
		asked.answers.Add(m)
	} else {
		l.reply(m)
	}
	return true
}

// reply sends an answer past the queue: a handshake may be waiting for it.
func (l *link) reply(m jsonrpc.Message) {
	u := l.u
	out := &outgoing{Request: Request{
		Message: jsonrpc.Message{Raw: bytes.Clone(m.Raw)}, Timed: true, Done: u.logFailure("an answer"),
	}}
	if <-l.dialed; l.conn == nil {
		return
	}
	u.mu.Lock()
	u.register(out)
	l.bind(out)
	u.mu.Unlock()
	l.conn.send(out)
}

// refuse answers a server's request with an error, if there is room to. It does
// not wait, since the server may not read until it has been read.
func (l *link) refuse(id jsonrpc.Value, code int, reason string) {
	m := jsonrpc.NewError(id, code, "filter-mcp-tools: "+reason)
	select {
	case l.u.notices <- struct{}{}:
		go func() {
			l.reply(m)
			<-l.u.notices
		}()
	default:
	}
}
