package relay

import (
	"bytes"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/door"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// This file follows one request from its opening to its answer and its audit line.

// request is a request of the client's that has not been answered.
type request struct {
	id      jsonrpc.Value
	key     string
	method  string
	size    int
	answers *jsonrpc.BatchAnswers // nil outside a batch

	tool     string // for the audit log only
	recorded atomic.Bool

	// These two need Relay.order.
	sent    bool             // the server may have it, so it must hear of a cancellation
	lastTry *door.TurnedAway // why the last try did not run; nil at the first
}

func (r *Relay) newRequest(m jsonrpc.Message, answers *jsonrpc.BatchAnswers) *request {
	req := &request{id: bytes.Clone(m.ID), key: m.ID.Key(), method: m.Method, size: len(m.Raw), answers: answers}
	if r.Audit != nil && gate.Resembles(m.Method, mcp.Call) {
		req.tool, _ = m.Params.Get("name").Text()
	}
	return req
}

// open takes a new request. It needs r.order.
func (r *Relay) open(f *gate.Frame, answers *jsonrpc.BatchAnswers) {
	answers.Expect()
	req := r.newRequest(f.Message(), answers)
	switch err := r.requests.add(req); {
	case err != nil:
		r.recordUndecided(req, reasonError)
		r.deliver(answers, r.errorReply(req.id, jsonrpc.InvalidRequest, err.Error()))
	case r.Broken != nil:
		r.fail(req, r.Broken)
	default:
		r.route(req, f, false)
	}
}

// route carries out the gate's decision: at first, after each walk that a call has
// waited for, and before each further try. It needs r.order.
func (r *Relay) route(req *request, f *gate.Frame, listWaits bool) {
	switch d := r.door.Judge(f, listWaits); {
	case d.Outcome == gate.Allow:
		r.send(req, d)
	case d.Outcome == gate.NeedCatalog:
		r.awaitCatalog(req, f)
	case d.Err != nil:
		r.fail(req, d.Err)
	case d.BadParams != nil:
		message := fmt.Sprintf("bad params for %.100s: %v", r.Redact(req.method), d.BadParams)
		r.answer(req, r.errorReply(req.id, jsonrpc.InvalidParams, message))
	case d.Rule == gate.NoSuchMethod:
		message := fmt.Sprintf("no method is spelled %.40q", r.Redact(req.method))
		r.answer(req, r.errorReply(req.id, jsonrpc.MethodNotFound, message))
	case d.Violation != nil:
		r.refuseArguments(req, f.Message().Params, d)
	default:
		r.refuse(req, f.Message().Params, d)
	}
}

// send puts an allowed request upstream. No call goes out without its audit line.
func (r *Relay) send(req *request, d gate.Decision) {
	if req.lastTry == nil {
		if err := r.record(req, audit.Entry{Allowed: true, Rule: d.Rule}); err != nil {
			r.fail(req, err)
			return
		}
	}
	req.sent = true
	if req.method == mcp.Initialize {
		r.initialized.Store(true)
	}
	r.door.Send(d.Pass, req.lastTry, func(reply jsonrpc.Message, err error) { r.sent(req, reply, err) })
}

// sent takes the outcome of one try. It may run on the server's pump, so it must not
// take r.order.
func (r *Relay) sent(req *request, reply jsonrpc.Message, err error) {
	switch turned, didNotRun := errors.AsType[*door.TurnedAway](err); {
	case err == nil:
		r.trace("server", reply)
		r.answer(req, reply)
	case errors.Is(err, mcp.ErrCancelledByServer):
		r.requests.close(req, req.answers.Skip) // the client gets the cancellation instead
	case didNotRun && !turned.Final:
		go r.sendAgain(req, turned)
	case didNotRun && turned.Reply.Raw != nil:
		r.answer(req, turned.Reply)
	default:
		r.fail(req, err)
	}
}

// sendAgain is the only place where a client's request gets another try. It is for one
// that is known not to have run, and that the client has not cancelled meanwhile.
func (r *Relay) sendAgain(req *request, turned *door.TurnedAway) {
	r.order.Lock()
	defer r.order.Unlock()
	if r.requests.isOpen(req) {
		req.lastTry, req.sent = turned, false
		f, _ := gate.Read(turned.Message.Raw) // the same bytes were read once before
		r.route(req, f, false)
	}
}

func (r *Relay) refuse(req *request, params jsonrpc.Value, d gate.Decision) {
	name := r.Redact(d.Tool)
	message := d.Explain(name)
	entry := audit.Entry{Tool: name, Rule: d.Rule}
	if r.AuditValues && d.Rule == gate.Resources {
		uri, _ := params.Get("uri").Text()
		entry.Value = new(r.Redact(uri))
	}
	_ = r.record(req, entry) // it is refused either way
	r.Logf("refused a call: %s (%s)", message, d.Rule)
	r.answer(req, r.errorReply(req.id, jsonrpc.InvalidParams, message))
}

// refuseArguments answers with a tool result, which clients show to the model. It is
// not redacted: it holds only what the client wrote, and what the list shows it.
func (r *Relay) refuseArguments(req *request, params jsonrpc.Value, d gate.Decision) {
	argument := r.Redact(d.Violation.Argument)
	entry := audit.Entry{Rule: d.Rule, Argument: argument, Problem: string(d.Violation.Problem)}
	if r.AuditValues {
		if value := d.Violation.Value(); value != nil {
			entry.Value = new(r.Redact(*value)) // before the log cuts it
		}
	}
	_ = r.record(req, entry) // it is refused either way
	line := fmt.Sprintf("refused a call to %s for the argument %q (%s)", d.Tool, text.Shorten(argument, 100), d.Rule)
	if d.Rule == arguments.Undeclared {
		line += "; if the client adds this key itself, list it in filter.extraArguments"
	}
	r.Log(line)

	message := "filter-mcp-tools: " + text.Escape(d.Explain(d.Tool))
	result := jsonrpc.Value(fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"isError":true}`, jsonrpc.Quote(message)))
	if mcp.Version(params) != "" {
		result = result.Replace("resultType", jsonrpc.Quote("complete"))
	} else if params.Get("task").IsObject() { // its only result is a new task, and none was made
		r.answer(req, jsonrpc.NewError(req.id, jsonrpc.InvalidParams, message))
		return
	}
	r.answer(req, jsonrpc.NewResult(req.id, result))
}

// answer gives req its one answer, unless it has had it or was cancelled.
func (r *Relay) answer(req *request, reply jsonrpc.Message) {
	r.requests.close(req, func() {
		r.recordUndecided(req, reasonError)
		r.deliver(req.answers, reply)
	})
}

// fail answers req with an error that a person can read in their client.
func (r *Relay) fail(req *request, cause error) {
	// A server's own error to a walk is passed on whole: a client may act on its code.
	if refusal, ok := errors.AsType[*door.ServerError](cause); ok {
		reply := jsonrpc.NewError(req.id, jsonrpc.InternalError, "")
		r.answer(req, reply.With("error", text.RedactJSON(refusal.Body, r.Redact)))
		return
	}
	code := jsonrpc.InternalError
	if bad, ok := errors.AsType[*jsonrpc.FrameError](cause); ok {
		code = bad.Code
	}
	if req.method == mcp.Discover {
		// Clients then try initialize, and they do show its error.
		code = jsonrpc.MethodNotFound
	}
	r.answer(req, r.errorReply(req.id, code, text.Sentence(cause)))
}

// Why a list or call got no further, where no rule decided.
const (
	reasonError     = "error"
	reasonCancelled = "cancelled"
	reasonNoID      = "noId"
)

// maxToolName is MCP's bound on a tool's name. With no rule, a longer one is allowed too.
const maxToolName = 128

// ListEntry describes a list of a catalog, for the audit log.
func ListEntry(c gate.Summary) audit.Entry {
	e := audit.Entry{Event: audit.List, Allowed: c.Err == nil, Kept: &c.Kept, Total: &c.Total}
	if !e.Allowed {
		e.Rule = reasonError
	}
	return e
}

// record logs the decision on a request that the gate judges.
func (r *Relay) record(req *request, e audit.Entry) error {
	if r.Audit == nil || !gate.IsGuarded(req.method, r.Filter) {
		return nil
	}
	req.recorded.Store(true)
	e.Event = audit.Call
	if req.method == mcp.List {
		e.Event = audit.List
	} else if gate.Resembles(req.method, mcp.Read) {
		e.Event = audit.ResourceRead
	}
	switch {
	case e.Tool != "": // the caller has redacted it
	case e.Allowed && len(req.tool) <= maxToolName:
		e.Tool = req.tool
	default:
		e.Tool = r.Redact(req.tool) // it may be anything that a client wrote
	}
	err := r.Audit.Record(e)
	if err != nil {
		err = fmt.Errorf("the audit log cannot be written: %w", err)
		r.Log(text.Sentence(err))
	}
	return err
}

// recordUndecided logs a list or call that ends before any decision on it.
func (r *Relay) recordUndecided(req *request, reason string) {
	if !req.recorded.Load() {
		_ = r.record(req, audit.Entry{Rule: reason}) // nothing went out
	}
}
