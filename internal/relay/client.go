package relay

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

// pump reads the client. It waits for slow readers, but never for a reply.
func (r *Relay) pump(in io.Reader) {
	defer close(r.pumpEnded)
	frames := jsonrpc.NewReader(in, r.MaxMessageBytes)
	if r.door != nil {
		frames.Burst = r.door.Hold
	}
	for {
		frame, err := frames.Next()
		signal(r.frameRead)
		if bad, ok := errors.AsType[*jsonrpc.FrameError](err); ok {
			r.reject(bad, nil)
		} else if err != nil {
			return
		} else if elements, ok := jsonrpc.Batch(frame); ok {
			r.fromClientBatch(elements)
		} else {
			r.fromClient(frame, nil)
		}
	}
}

// fromClientBatch takes a batch apart, so that each element meets the gate alone.
func (r *Relay) fromClientBatch(elements jsonrpc.Value) {
	count := 0
	for range elements.Elements() {
		count++
	}
	if count == 0 || count > maxOpenRequests {
		message := fmt.Sprintf("a batch must hold 1 to %d messages", maxOpenRequests)
		r.write(r.errorReply(nil, jsonrpc.InvalidRequest, message).Raw)
		return
	}
	answers := r.batches.New(r.write)
	defer answers.Skip()
	for element := range elements.Elements() {
		r.fromClient(element, answers)
	}
}

func (r *Relay) fromClient(raw []byte, answers *jsonrpc.BatchAnswers) {
	f, err := gate.Read(raw)
	if bad, ok := errors.AsType[*jsonrpc.FrameError](err); ok {
		r.reject(bad, answers)
		return
	}
	m := f.Message()
	r.trace("client", m)
	r.order.Lock()
	defer r.order.Unlock()
	switch {
	case m.IsRequest():
		r.open(f, answers)
	case r.Broken != nil, m.Method == mcp.Cancelled && !r.cancel(m), r.door.Tell(f):
		// There is no server, or it never had the cancelled request, or the frame has gone to it.
	case m.IsResponse():
		id := r.Redact(string(m.ID))
		r.Logf("dropped the client's response to no open request (id %.40s)", id)
	default:
		r.Logf("dropped a %.40q without an id", r.Redact(m.Method))
		r.recordUndecided(r.newRequest(m, nil), reasonNoID)
	}
}

// reject answers a frame that must not go upstream.
func (r *Relay) reject(bad *jsonrpc.FrameError, answers *jsonrpc.BatchAnswers) {
	if bad.Elements != nil && answers == nil {
		answers = r.batches.New(r.write)
		defer answers.Skip()
		for _, element := range bad.Elements {
			r.reject(element, answers)
		}
		return
	}
	var id jsonrpc.Value
	if len(bad.IDs) == 1 && utf8.Valid(bad.IDs[0]) {
		id = bad.IDs[0]
	}
	if bad.HasAnswer && !bad.HasMethod {
		// It was an answer, so the id is the server's, and the server is waiting.
		if id != nil && r.door != nil {
			instead, _ := gate.Read(r.errorReply(id, jsonrpc.InternalError, "the client's answer is "+bad.Reason).Raw)
			r.door.Tell(instead)
		}
		id = nil
	}
	answers.Expect()
	r.deliver(answers, r.errorReply(id, bad.Code, bad.Error()))
}

func (r *Relay) deliver(answers *jsonrpc.BatchAnswers, reply jsonrpc.Message) {
	if answers != nil {
		answers.Add(reply)
	} else {
		r.write(reply.Raw)
	}
}

// cancel closes the request that a cancellation names, and reports whether the server
// should hear of it.
func (r *Relay) cancel(m jsonrpc.Message) (passOn bool) {
	fields, err := m.Params.Fields("requestId")
	if err != nil {
		r.write(r.errorReply(nil, jsonrpc.InvalidParams, "the message is ambiguous: "+err.Error()).Raw)
		return false
	}
	req := r.requests.find(fields[0].Key())
	if req == nil {
		return true
	}
	r.requests.close(req, req.answers.Skip)
	if !req.sent {
		r.recordUndecided(req, reasonCancelled)
		r.stopWaiting(req)
	}
	return req.sent
}
