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

// ReadCall takes from a tools/call what the gate judges.
func ReadCall(up *transport.Upstream, params jsonrpc.Value) (gate.Call, error) {
	fields, err := readParams(mcp.Call, params)
	name, named := fields[1].Text()
	if err == nil && !named {
		err = errors.New("they need a tool's name")
	}
	return gate.Call{Name: name, NeedsMarks: up.UsesHeaderMarks(params)}, err
}

// judge is the only way upstream for a call, at its first try and at every other.
// It needs r.order.
func (r *Relay) judge(req *request, m jsonrpc.Message, wait gate.Wait) {
	call, err := ReadCall(r.up, m.Params)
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
	default:
		r.refuse(req, call.Name, decision.Rule)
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

func (r *Relay) refuse(req *request, name, rule string) {
	why := "it is hidden by the filter"
	switch rule {
	case gate.NotListed:
		why = "the server does not list it"
	case "pins:new", "pins:changed":
		why = "it is new, or differs from its pin"
	case gate.InvalidHeaderMark:
		why = "its definition has an invalid x-mcp-header"
	}
	message := fmt.Sprintf(`tool "%s" is not available: %s`, text.Shorten(r.Transport.Redact(name), 200), why)
	_ = r.record(req, audit.Entry{Rule: rule}) // it is refused either way
	r.Transport.Log(fmt.Sprintf("refused a call: %s (%s)", message, rule))
	r.answer(req, r.errorReply(req.id, jsonrpc.InvalidParams, message))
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
