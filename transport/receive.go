// This file guarantees that a response settles only its own request, on the connection
// that was sent it. So a page of tools never answers a request of the client's.

package transport

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// Receive runs on the goroutine that reads the server, so nothing that it leads to may
// write to the server: each could then wait for the other.
func (l *link) Receive(frame []byte, on *wire.Frame) {
	elements, ok := jsonrpc.Batch(frame)
	if !ok {
		l.receiveOne(frame, nil, on)
		return
	}
	answers := l.batches.New(func(array []byte) { l.sendPastQueue(l.newOneWay(jsonrpc.Message{Raw: array})) })
	for element := range elements.Elements() {
		l.receiveOne(element, answers, on)
	}
	go answers.Skip() // If the client has answered them all by now, this writes the array.
}

func (l *link) receiveOne(frame []byte, answers *jsonrpc.BatchAnswers, on *wire.Frame) {
	m, err := jsonrpc.Parse(frame)
	if bad, ok := errors.AsType[*jsonrpc.FrameError](err); ok {
		if !bad.HasVersion {
			l.LogOutput("server stdout", string(frame))
			l.failDamaged(frame)
		}
		l.Reject(bad, on)
		return
	}
	l.markHeard()
	if !m.IsResponse() {
		l.forward(m, answers, on)
		return
	}
	if m.ID.IsNull() && on == nil {
		l.answerInDoubt(m)
		return
	}
	var out *outgoing
	key := m.ID.Key()
	l.update(func(s *state) {
		out = s.answeredBy(l, key, on)
		if out != nil {
			s.noteAnswer(out, m)
			s.remove(out, wire.ErrSettled)
		}
	})
	if out == nil {
		l.dropStray(m)
		return
	}
	if key != out.Key {
		m = m.With("id", out.id)
	}
	out.Done(m, nil) // This is what settle would do, without its allocations for every answer.
}

// answerInDoubt takes an error with no id on a shared stream. It may be about a
// notification, so the request's real answer gets a moment to come first, and "method not
// found", which is what servers say of notifications, counts only for server/discover.
func (l *link) answerInDoubt(m jsonrpc.Message) {
	l.dropStray(m)
	isNotFound := string(m.Error.Get("code")) == strconv.Itoa(jsonrpc.MethodNotFound)
	l.update(func(s *state) {
		out := s.onlyRequest(l, nil)
		if out == nil {
			return
		}
		if !isNotFound || out.Method == mcp.Discover {
			s.settleSoon(out, m.With("id", out.id), nil)
		}
	})
}

// settleSoon settles out in a moment, unless its real answer comes first. Only the
// first call for a request counts.
func (s *state) settleSoon(out *outgoing, reply jsonrpc.Message, err error) {
	if out.inDoubt {
		return
	}
	out.inDoubt = true
	time.AfterFunc(wire.Linger, func() {
		s.update(func(s *state) {
			if !out.isSettled() {
				out.noteUnanswered()
				s.settle(out, reply, err)
			}
		})
	})
}

// noteAnswer learns from the server's reply to out.
func (s *state) noteAnswer(out *outgoing, reply jsonrpc.Message) {
	if isReplayed(out.Method) {
		s.record(out.Message, reply)
	} else {
		s.backoff = 0 // The outage is over only when more than a handshake works.
	}
	if isInitialize(out) {
		revision, _ := reply.Result.Get("protocolVersion").Text()
		out.link.revision.Store(revision)
		out.link.probed = false
	}
}

const idMember = `"id": ?(-?\d+|"[^"\\]*")`

var envelopeID = text.Pattern(`"jsonrpc": ?"2.0", ?` + idMember + `|` + idMember + `, ?"(?:jsonrpc|result|error)"`)

// failDamaged fails a request whose answer seems to be in a line that is not
// JSON-RPC, as when a print without a line end came first. It waits a moment, in
// case the line was only a log of the answer.
func (l *link) failDamaged(line []byte) {
	found := envelopeID().FindSubmatch(line)
	if found == nil || bytes.Contains(line, []byte(`"method":`)) {
		return
	}
	cause := text.Error("the server's answer is not JSON-RPC",
		"the server may be printing other text to stdout")
	l.update(func(s *state) {
		if out := s.answeredBy(l, jsonrpc.Value(slices.Concat(found[1], found[2])).Key(), nil); out != nil {
			s.settleSoon(out, jsonrpc.Message{}, cause)
		}
	})
}

// Reject answers whoever waits on a frame that cannot be passed on.
func (l *link) Reject(bad *jsonrpc.FrameError, on *wire.Frame) {
	for _, element := range bad.Elements {
		l.Reject(element, on)
	}
	// A batch has been dealt with above, and a line with no "jsonrpc" is only stray output.
	isStrayOutput := !bad.HasVersion && !bad.OverLimit
	if bad.Elements != nil || isStrayOutput {
		return
	}
	err := fmt.Errorf("the server sent a message that is %s", bad.Reason)
	l.Log(err.Error())
	switch {
	case bad.HasMethod && !bad.HasAnswer:
		if len(bad.IDs) > 0 {
			l.refuse(bad.IDs[0], bad.Code, bad.Error())
		}
	case len(bad.IDs) > 0:
		l.update(func(s *state) {
			for _, id := range bad.IDs {
				if out := s.answeredBy(l, id.Key(), on); out != nil {
					s.settle(out, jsonrpc.Message{}, err)
				}
			}
		})
	case bad.OverLimit || bad.Code == jsonrpc.ParseError:
		// A whole frame with no id answers nothing, but this one's id may be lost.
		l.failWhere(err, func(out *outgoing) bool { return out.isAnsweredOn(on) })
	}
}

// dropStray drops a response that answers no open request.
func (l *link) dropStray(m jsonrpc.Message) {
	detail, _ := m.Error.Get("message").Text()
	l.Logf("dropped a response to no open request (id %.40s) %s",
		l.Redact(string(m.ID)), l.Excerpt(detail))
	// JavaScript rounds integers above 2^53, so the right id will never come.
	rounded, err := strconv.ParseFloat(string(m.ID), 64)
	if err == nil && math.Abs(rounded) >= 1<<53 && strconv.FormatFloat(rounded, 'f', -1, 64) == m.ID.Key() {
		l.failWhere(errors.New("the server answered under a rounded id; use ids below 2^53"), func(out *outgoing) bool {
			id, err := strconv.ParseFloat(out.Key, 64)
			return err == nil && id == rounded
		})
	}
}

// failWhere fails the requests on this link that doomed picks.
func (l *link) failWhere(cause error, doomed func(*outgoing) bool) {
	l.update(func(s *state) {
		s.failWhere(cause, func(out *outgoing) bool { return out.link == l && doomed(out) })
	})
}

// answeredBy returns the request that a response on l answers, or nil. Some servers answer
// the id 1 as "1", or the other way round, or with null. So it may be a request with
// another id, but only where no second request could be meant.
func (s *state) answeredBy(l *link, key string, on *wire.Frame) *outgoing {
	if key == "" || key == "null" {
		return s.onlyRequest(l, on) // The server could not read the id, and says why.
	}
	exact, twin := s.openOn(l, key), s.openOn(l, twinKey(key))
	switch {
	case twin != nil && on == &twin.Frame: // It came on that request's own stream, which leaves no doubt.
		return twin
	case exact != nil:
		return exact
	case s.open[key] != nil || l.unanswered.has(key):
		// A request with this very id is open on another connection, or has ended with
		// no answer, so this may be a late answer to that one.
		return nil
	}
	return twin
}

// openOn returns the request that is open on l under key, or nil. One that went out on
// another connection does not count: ids prove nothing across servers.
func (s *state) openOn(l *link, key string) *outgoing {
	if out := s.open[key]; out != nil && out.link == l {
		return out
	}
	return nil
}

// twinKey turns the key of the id 1 into that of "1", and back.
func twinKey(key string) string {
	if text, isText := strings.CutPrefix(key, `"`); isText {
		return text
	}
	return `"` + key
}

// unanswered holds the ids of requests that ended while the server had them, where a
// late answer could be taken for that of the twin id. Numbers and texts are kept apart:
// once either set is full, it stands for every id of its kind.
type unanswered struct{ numbers, texts map[string]bool }

const maxUnanswered = 4096

func (u unanswered) setFor(key string) map[string]bool {
	if strings.HasPrefix(key, `"`) {
		return u.texts
	}
	return u.numbers
}

func (u unanswered) has(key string) bool {
	set := u.setFor(key)
	return set[key] || len(set) == maxUnanswered
}

// noteUnanswered runs under the state's lock.
func (out *outgoing) noteUnanswered() {
	// Only an id that reads as a number has a twin, and only a server that had it can answer late.
	digits := strings.TrimPrefix(out.Key, `"`)
	hasTwin := digits != "" && len(digits) <= 32 && strings.Trim(digits, "-.0123456789") == ""
	if hasTwin && out.link != nil && !out.link.unanswered.has(out.Key) {
		out.link.unanswered.setFor(out.Key)[out.Key] = true
	}
}

// onlyRequest returns the one request whose answer is expected where a frame came, or nil.
func (s *state) onlyRequest(l *link, on *wire.Frame) (only *outgoing) {
	for _, out := range s.open {
		// A subscription is open all the time, so on a shared stream it says nothing.
		saysNothing := on == nil && out.Method == mcp.Listen
		if out.link != l || !out.isAnsweredOn(on) || saysNothing {
			continue
		}
		if only != nil {
			return nil
		}
		only = out
	}
	return only
}

// isAnsweredOn reports whether out's answer is expected on the stream of the request
// on, or on the shared stream if that is nil.
func (out *outgoing) isAnsweredOn(on *wire.Frame) bool {
	if on == nil {
		return !out.OwnStream.Load()
	}
	return on == &out.Frame
}
