package transport

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/batch"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// suspects picks the requests that a reply could be for, by where it arrived.
// It is asked only about a reply whose id cannot be read.
type suspects func(*outgoing) bool

func anyRequest(*outgoing) bool { return true }

func only(request *outgoing) suspects {
	return func(out *outgoing) bool { return out == request }
}

// receive takes one frame from the server. It never writes to the server.
func (l *link) receive(frame []byte, from suspects) {
	elements, ok := jsonrpc.Batch(frame)
	if !ok {
		l.receiveOne(frame, nil, from)
		return
	}
	answers := batch.New(l.u.opts.MaxMessageBytes, func(array []byte) {
		l.reply(jsonrpc.Message{Raw: array})
	})
	for element := range elements.Elements() {
		l.receiveOne(element, answers, from)
	}
	go answers.Skip() // the last one in writes
}

func (l *link) receiveOne(frame []byte, answers *batch.Batch, from suspects) {
	m, err := jsonrpc.Parse(frame)
	if bad, ok := errors.AsType[*jsonrpc.FrameError](err); ok {
		if !bad.HasVersion {
			l.output("server stdout", string(frame))
			l.suspectDamage(frame)
		}
		l.reject(bad, from)
		return
	}
	l.u.hear()
	if !m.IsResponse() {
		l.forward(m, answers, from)
	} else if !l.answer(m) {
		l.stray(m)
	}
}

var envelopeID = sync.OnceValue(func() *regexp.Regexp {
	const id = `"id": ?(-?\d+|"[^"\\]*")`
	return regexp.MustCompile(`"jsonrpc": ?"2.0", ?` + id + `|` + id + `, ?"(?:jsonrpc|result|error)"`)
})

// suspectDamage fails a request whose answer seems to be in a line that is not
// JSON-RPC, as when a print without a line end came first. It waits a moment, in
// case the line was only a log of the answer.
func (l *link) suspectDamage(line []byte) {
	found := envelopeID().FindSubmatch(line)
	if found == nil || bytes.Contains(line, []byte(`"method":`)) {
		return
	}
	l.u.mu.Lock()
	defer l.u.mu.Unlock()
	if out := l.u.open[jsonrpc.Value(slices.Concat(found[1], found[2])).Key()]; out != nil && !out.suspected {
		out.suspected = true
		time.AfterFunc(linger, func() {
			l.failWhere(text.Errorf("the server's answer is not JSON-RPC").WithHint("the server may be printing other text to stdout"), only(out))
		})
	}
}

// reject answers whoever waits on a frame that cannot be passed on.
func (l *link) reject(bad *jsonrpc.FrameError, from suspects) {
	for _, element := range bad.Elements {
		l.reject(element, from)
	}
	if bad.Elements != nil || !bad.HasVersion && !bad.OverLimit {
		return
	}
	err := fmt.Errorf("the server sent a message that is %s", bad.Reason)
	l.u.opts.Log(err.Error())
	switch {
	case bad.HasMethod && !bad.HasAnswer:
		if len(bad.IDs) > 0 {
			l.refuse(bad.IDs[0], bad.Code, bad.Error())
		}
	case len(bad.IDs) > 0:
		l.failWhere(err, func(out *outgoing) bool {
			return slices.ContainsFunc(bad.IDs, func(id jsonrpc.Value) bool { return id.Key() == out.key })
		})
	case bad.OverLimit || bad.Code == jsonrpc.ParseError:
		l.failWhere(err, from) // a whole frame with no id answers nothing, but this one's may be lost
	}
}

// stray drops a response that answers no open request.
func (l *link) stray(m jsonrpc.Message) {
	detail, _ := m.Error.Get("message").Text()
	l.u.logf("dropped a response to no open request (id %.40s) %s", string(m.ID), l.excerpt(detail))
	// JavaScript rounds integers above 2^53, so the right id will never come.
	if rounded, err := strconv.ParseFloat(string(m.ID), 64); err == nil && max(rounded, -rounded) >= 1<<53 {
		l.failWhere(errors.New("the server answered under a rounded id; use ids below 2^53"), func(out *outgoing) bool {
			id, err := strconv.ParseFloat(out.key, 64)
			return err == nil && id == rounded
		})
	}
}

func (l *link) failWhere(cause error, doomed func(*outgoing) bool) {
	l.u.mu.Lock()
	tell := l.u.failAll(cause, func(out *outgoing) bool {
		if out.link != l || !doomed(out) {
			return false
		}
		out.release()
		return true
	})
	l.u.mu.Unlock()
	tell()
}

// output logs what a server printed beside the protocol.
func (l *link) output(source, line string) {
	l.u.logf("%s: %s", source, text.Shorten(l.redactStart(line), 8<<10))
}

// excerpt makes the start of a server's text fit into an error.
func (l *link) excerpt(said string) string {
	return text.Shorten(text.OneLine(l.redactStart(said)), 300)
}

// redactStart redacts far more than its callers keep, so that they never cut a
// secret in two.
func (l *link) redactStart(said string) string {
	return l.u.opts.Redact(said[:min(len(said), 64<<10)])
}
