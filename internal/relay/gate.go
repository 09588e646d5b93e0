package relay

import (
	"errors"
	"fmt"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// gate is what calls are judged by. All of it, and every method in this file,
// needs Relay.order.
type gate struct {
	catalog  *Catalog // nil if the latest walk failed
	filledBy *walk
	newest   *walk // the last to start
	warnings []string
}

func (r *Relay) list(req *request, m jsonrpc.Message) {
	if !m.Params.IsNull() && !m.Params.IsObject() {
		r.refuseParams(req, errors.New("they are not an object"))
		return
	}
	// The one page has no cursor, so none that the client sends is the relay's.
	r.startWalk(m.Params.Replace("cursor", nil)).add(req)
}

func (r *Relay) call(req *request, m jsonrpc.Message) {
	fields, err := readParams(m.Params, "name", "arguments")
	name, named := fields[0].Text()
	if err == nil && !named {
		err = errors.New("they need a tool's name")
	}
	if err != nil {
		r.refuseParams(req, err)
		return
	}
	wantsMarks := r.up.UsesHeaderMarks(m.Params)
	c := r.currentCatalog(wantsMarks)
	if c != nil && c.byName[name] != nil && c.Err == nil || !r.Filter.Restricts() && !wantsMarks {
		r.decide(req, m, name, c)
		return
	}
	if verdict := r.Filter.JudgeName(name); !verdict.Kept {
		if c != nil && c.Err != nil {
			r.fail(req, c.Err)
		} else {
			r.refuse(req, name, verdict.Rule)
		}
		return
	}
	req.held = m.Clone()
	r.joinWalk(req)
}

func (r *Relay) currentCatalog(wantsMarks bool) *Catalog {
	c := r.gate.catalog
	if c == nil || !r.isCurrent(r.gate.filledBy) || c.epoch != r.up.Epoch() || c.expired() || wantsMarks && c.marks == nil {
		return nil
	}
	return c
}

func (r *Relay) isCurrent(w *walk) bool { return w.listChanges == r.listChanges.Load() }

// decide is the only way upstream for a call. Only a filter that can hide
// nothing may come with no catalog.
func (r *Relay) decide(req *request, m jsonrpc.Message, name string, c *Catalog) {
	outbound, allowed := transport.Request{Message: m}, audit.Entry{Allowed: true}
	switch {
	case !r.Filter.Restricts() && (c == nil || c.byName[name] == nil):
	case c.Err != nil:
		r.fail(req, c.Err)
		return
	case c.byName[name] == nil:
		r.refuse(req, name, notListed)
		return
	case !c.byName[name].Kept:
		r.refuse(req, name, c.byName[name].Rule)
		return
	default:
		outbound.Epoch, outbound.Headers, allowed.Rule = c.epoch, c.marks[name], c.byName[name].Rule
	}
	if !req.retried {
		if err := r.record(req, allowed); err != nil {
			r.fail(req, err)
			return
		}
	}
	r.forward(req, outbound)
}

// The reasons for a refusal that are not the filter's.
const (
	notListed         = "notListed"
	invalidHeaderMark = "invalidHeaderMark"
)

func (r *Relay) refuse(req *request, name, rule string) {
	why := "it is hidden by the filter"
	switch rule {
	case notListed:
		why = "the server does not list it"
	case "pins:new", "pins:changed":
		why = "it is new, or differs from its pin"
	case invalidHeaderMark:
		why = "its definition has an invalid x-mcp-header"
	}
	message := fmt.Sprintf(`tool "%s" is not available: %s`, text.Shorten(r.Transport.Redact(name), 200), why)
	_ = r.record(req, audit.Entry{Rule: rule}) // it is refused either way
	r.Transport.Log(fmt.Sprintf("refused a call: %s (%s)", message, rule))
	r.answer(req, r.errorReply(req.id, jsonrpc.InvalidParams, message))
}
