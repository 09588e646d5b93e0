package relay

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/batch"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// pump reads the client. It waits for slow readers, but never for a reply.
func (r *Relay) pump(in io.Reader) {
	frames := jsonrpc.NewReader(in, r.Transport.MaxMessageBytes)
	if r.up != nil {
		frames.Burst = r.up.Hold
	}
	for {
		frame, err := frames.Next()
		signal(r.frameRead)
		if bad, ok := errors.AsType[*jsonrpc.FrameError](err); ok {
			r.reject(bad, nil)
			continue
		}
		if err != nil {
			return
		}
		if elements, ok := jsonrpc.Batch(frame); ok {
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
		r.write(r.errorReply(nil, jsonrpc.InvalidRequest, fmt.Sprintf("a batch must hold 1 to %d messages", maxOpenRequests)).Raw)
		return
	}
	answers := r.batches.New(r.write)
	defer answers.Skip()
	for element := range elements.Elements() {
		r.fromClient(element, answers)
	}
}

func (r *Relay) fromClient(frame []byte, answers *batch.Batch) {
	m, err := jsonrpc.Parse(frame)
	if err == nil && !utf8.Valid(frame) {
		// A decoder that drops bad bytes would read other keys.
		err = &jsonrpc.FrameError{
			Code: jsonrpc.ParseError, Reason: "not UTF-8",
			IDs: []jsonrpc.Value{m.ID}, HasMethod: !m.IsResponse(), HasAnswer: m.IsResponse(),
		}
	}
	if bad, ok := errors.AsType[*jsonrpc.FrameError](err); ok {
		r.reject(bad, answers)
		return
	}
	r.trace("client", m)
	r.order.Lock()
	defer r.order.Unlock()
	switch {
	case m.IsRequest():
		r.request(m, answers)
	case r.Broken != nil:
	case !m.IsResponse():
		r.notify(m)
	case !r.up.Respond(m):
		r.Transport.Log(fmt.Sprintf("dropped the client's response to no open request (id %.40s)", r.Transport.Redact(string(m.ID))))
	}
}

// reject answers a frame that must not go upstream.
func (r *Relay) reject(bad *jsonrpc.FrameError, answers *batch.Batch) {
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
		if id != nil && r.up != nil {
			r.up.Respond(r.errorReply(id, jsonrpc.InternalError, "the client's answer is "+bad.Reason))
		}
		id = nil
	}
	answers.Expect()
	r.deliver(answers, r.errorReply(id, bad.Code, bad.Error()))
}

func (r *Relay) deliver(answers *batch.Batch, reply jsonrpc.Message) {
	if answers != nil {
		answers.Add(reply)
	} else {
		r.write(reply.Raw)
	}
}

func (r *Relay) open(req *request) error {
	switch {
	case r.walker.ownIDs.has(req.key):
		return errors.New("the relay has used this id itself")
	case req.answers.IsFull():
		return fmt.Errorf("over the limit of %d bytes in answers to open batches", r.batches.Limit)
	}
	return r.requests.add(req)
}

func (r *Relay) request(m jsonrpc.Message, answers *batch.Batch) {
	answers.Expect()
	req := r.newRequest(m, answers)
	err := r.open(req)
	switch {
	case err != nil:
		r.recordUndecided(req, reasonError)
		r.deliver(answers, r.errorReply(m.ID, jsonrpc.InvalidRequest, err.Error()))
	case r.Broken != nil:
		r.fail(req, r.Broken)
	default:
		r.route(req, m)
	}
}

// route decides a request. It needs r.order.
func (r *Relay) route(req *request, m jsonrpc.Message) {
	if m.Method == mcp.Call {
		r.judge(req, m, gate.NotYet)
		return
	}
	_, err := readParams(m.Method, m.Params)
	switch {
	case err != nil:
		r.refuseParams(req, err)
	case m.Method == mcp.List:
		r.list(req, m)
	case isGuarded(m.Method):
		r.answer(req, r.errorReply(req.id, jsonrpc.MethodNotFound, fmt.Sprintf("no method is spelled %.40q", r.Transport.Redact(m.Method))))
	default:
		if m.Method == mcp.Initialize {
			r.initialized.Store(true)
			r.walker.Distrust() // a new session may have other tools
		}
		r.send(req, transport.Request{Message: m})
	}
}

// readParams returns the members of a method's params that the relay reads, _meta
// first. It fails if one of them, or the request's revision, is ambiguous.
func readParams(method string, params jsonrpc.Value) (fields []jsonrpc.Value, err error) {
	switch method {
	case mcp.Call:
		fields, err = params.Fields("_meta", "name", "arguments")
	case mcp.List:
		fields, err = params.Fields("_meta", "cursor")
	case mcp.Subscribe, mcp.Unsubscribe:
		fields, err = params.Fields("_meta", "uri")
	default:
		fields, err = params.Fields("_meta")
	}
	if err == nil && fields[0] != nil {
		_, err = fields[0].Fields(mcp.MetaPrefix + "protocolVersion")
	}
	return fields, err
}

func (r *Relay) refuseParams(req *request, err error) {
	r.answer(req, r.errorReply(req.id, jsonrpc.InvalidParams, fmt.Sprintf("bad params for %.100s: %v", r.Transport.Redact(req.method), err)))
}

// isGuarded reports whether a lenient server could take method for one of the
// two that the relay guards.
func isGuarded(method string) bool {
	method, _, _ = strings.Cut(method, "\x00")
	method = strings.TrimSpace(method)
	return strings.EqualFold(method, mcp.Call) || strings.EqualFold(method, mcp.List)
}

func (r *Relay) notify(m jsonrpc.Message) {
	if isGuarded(m.Method) {
		r.Transport.Log(fmt.Sprintf("dropped a %.40q without an id", r.Transport.Redact(m.Method)))
		r.recordUndecided(r.newRequest(m, nil), reasonNoID)
		return
	}
	if m.Method != mcp.Cancelled || r.cancel(m) {
		r.up.Notify(m)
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
	key := fields[0].Key()
	req := r.requests.find(key)
	if req == nil {
		return !r.walker.ownIDs.has(key)
	}
	r.requests.close(req, req.answers.Skip)
	if !req.sent {
		r.recordUndecided(req, reasonCancelled)
		r.queue.stopWaiting(req)
	}
	return req.sent
}
