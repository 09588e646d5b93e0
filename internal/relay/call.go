package relay

import (
	"errors"
	"fmt"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// readCall takes from a tools/call what the gate judges.
func readCall(up *transport.Upstream, params jsonrpc.Value) (gate.Call, error) {
	fields, err := readParams(mcp.Call, params)
	name, named := fields[1].Text()
	if err == nil && !named {
		err = errors.New("they need a tool's name")
	}
	return gate.Call{Name: name, Arguments: fields[2], NeedsMarks: up.UsesHeaderMarks(params)}, err
}

// judge is the only way upstream for a call, at its first try and at every other.
// It needs r.order.
func (r *Relay) judge(req *request, m jsonrpc.Message, wait gate.Wait) {
	call, err := readCall(r.up, m.Params)
	if err != nil {
		r.refuseParams(req, err)
		return
	}
	call.Wait = wait
	decision := r.gate.Judge(call, r.walker.Stamp())
	switch {
	case decision.Outcome == gate.Allow:
		r.allow(req, m, decision)
	case decision.Outcome == gate.NeedCatalog:
		r.awaitCatalog(req, m, protocolParams(m.Params))
	case decision.Err != nil:
		r.fail(req, decision.Err)
	case decision.Violation != nil:
		r.refuseArguments(req, m.Params, call.Name, decision)
	default:
		r.refuseTool(req, call.Name, decision)
	}
}

func (r *Relay) allow(req *request, m jsonrpc.Message, decision gate.Decision) {
	if req.lastTry == nil {
		if err := r.record(req, audit.Entry{Allowed: true, Rule: decision.Rule}); err != nil {
			r.fail(req, err)
			return
		}
	}
	r.send(req, transport.Request{Message: m, Epoch: decision.Epoch, Headers: decision.Marks})
}

func (r *Relay) refuseTool(req *request, name string, decision gate.Decision) {
	name = r.Transport.Redact(name)
	message := decision.Explain(name)
	_ = r.record(req, audit.Entry{Tool: name, Rule: decision.Rule}) // it is refused either way
	r.Transport.Log(fmt.Sprintf("refused a call: %s (%s)", message, decision.Rule))
	r.answer(req, r.errorReply(req.id, jsonrpc.InvalidParams, message))
}

// refuseArguments answers with a tool result, which clients show to the model. It is
// not redacted: it holds only what the client wrote, and what the list shows it.
func (r *Relay) refuseArguments(req *request, params jsonrpc.Value, name string, decision gate.Decision) {
	argument := r.Transport.Redact(decision.Violation.Argument)
	_ = r.record(req, audit.Entry{Rule: decision.Rule, Argument: argument}) // it is refused either way
	r.Transport.Log(fmt.Sprintf("refused a call to %s for the argument %q (%s)", name, text.Shorten(argument, 100), decision.Rule))

	message := "filter-mcp-tools: " + text.Escape(decision.Explain(name))
	result := jsonrpc.Value(fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"isError":true}`, jsonrpc.Quote(message)))
	switch {
	case mcp.Version(params) != "":
		r.answer(req, jsonrpc.NewResult(req.id, result.Replace("resultType", jsonrpc.Quote("complete"))))
	case params.Get("task").IsObject(): // its only result is a new task, and none was made
		r.answer(req, jsonrpc.NewError(req.id, jsonrpc.InvalidParams, message))
	default:
		r.answer(req, jsonrpc.NewResult(req.id, result))
	}
}

// protocolParams takes from a call what a stateless server needs of any request.
func protocolParams(params jsonrpc.Value) jsonrpc.Value {
	own, theirs := jsonrpc.Value("{}"), params.Get("_meta")
	if mcp.Version(params) == "" {
		return own
	}
	meta := own
	for _, name := range []string{"protocolVersion", "clientInfo", "clientCapabilities"} {
		meta = meta.Replace(mcp.MetaPrefix+name, theirs.Get(mcp.MetaPrefix+name))
	}
	return own.Replace("_meta", meta)
}
