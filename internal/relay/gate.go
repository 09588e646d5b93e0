package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

const (
	maxWalks = 4 // at once, since each holds a catalog

	// maxRewalks is how often a call waits again because the tools changed
	// during its walk. A server that says so at every list must not starve it.
	maxRewalks = 2
)

// gate is what calls are judged by. All of it, and every method in this file,
// needs Relay.order.
type gate struct {
	catalog  *Catalog // nil if the latest walk failed
	filledBy *walk
	newest   *walk // the last to start
	warnings []string
}

// walk is one fetch of the catalog, on a goroutine of its own.
type walk struct {
	number      int
	listChanges uint64 // at its start
	wantsMarks  bool
	waiting     []*request
	stop        context.CancelFunc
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

// joinWalk makes a held call wait for the walk under way, or for a new one.
func (r *Relay) joinWalk(req *request) {
	params := req.held.Params
	w := r.gate.newest
	if w == nil || w.waiting == nil || !r.isCurrent(w) || w.wantsMarks != r.up.UsesHeaderMarks(params) {
		w = r.startWalk(protocolParams(params))
	}
	w.add(req)
}

// protocolParams takes from a call what a stateless server needs of any request.
func protocolParams(params jsonrpc.Value) jsonrpc.Value {
	own, theirs := jsonrpc.Value("{}"), params.Get("_meta")
	if transport.Version(params) == "" {
		return own
	}
	meta := own
	for _, name := range []string{"protocolVersion", "clientInfo", "clientCapabilities"} {
		meta = meta.Replace("io.modelcontextprotocol/"+name, theirs.Get("io.modelcontextprotocol/"+name))
	}
	return own.Replace("_meta", meta)
}

func (w *walk) add(req *request) {
	req.walk, w.waiting = w, append(w.waiting, req)
}

// stopWaiting takes a cancelled request off its walk, which ends with the last.
func (r *Relay) stopWaiting(req *request) {
	if w := req.walk; w != nil {
		if w.waiting = slices.DeleteFunc(w.waiting, func(other *request) bool { return other == req }); len(w.waiting) == 0 {
			w.waiting = nil
			w.stop()
		}
	}
}

func (r *Relay) startWalk(params jsonrpc.Value) *walk {
	ctx, stop := context.WithCancel(r.ctx)
	w := &walk{listChanges: r.listChanges.Load(), wantsMarks: r.up.UsesHeaderMarks(params), stop: stop}
	if r.gate.newest != nil {
		w.number = r.gate.newest.number + 1
	}
	r.gate.newest = w
	go func() {
		defer stop()
		select {
		case r.walkSlots <- struct{}{}:
			defer func() { <-r.walkSlots }()
		case <-ctx.Done():
			return
		}
		c, err := Fetch(ctx, r.up, r.Filter, params)
		r.order.Lock()
		defer r.order.Unlock()
		if ctx.Err() == nil {
			r.finishWalk(w, c, err)
		}
	}()
	return w
}

func (r *Relay) finishWalk(w *walk, c *Catalog, err error) {
	g := &r.gate
	overtaken := g.filledBy != nil && g.filledBy.number > w.number
	if !overtaken {
		g.catalog, g.filledBy = c, w
		r.warn(c)
	}
	waiting := w.waiting
	w.waiting = nil
	for _, req := range waiting {
		m := req.held
		name, _ := m.Params.Get("name").Text()
		req.walk, req.held = nil, jsonrpc.Message{}
		switch {
		case !r.requests.isOpen(req):
		case req.method == methodList:
			r.answerList(req, c, err)
		case err != nil && r.Filter.Restricts():
			r.failWalk(req, err)
		case err == nil && (overtaken || !r.isCurrent(w)) && req.rewalks < maxRewalks:
			req.rewalks++
			r.call(req, m)
		default:
			r.decide(req, m, name, c)
		}
	}
}

func (r *Relay) answerList(req *request, c *Catalog, err error) {
	if err != nil {
		r.failWalk(req, err)
		return
	}
	_ = r.record(req, c.AuditEntry()) // a list runs nothing
	if c.Err != nil {
		r.fail(req, c.Err)
	} else {
		r.answer(req, jsonrpc.NewResult(req.id, c.result()))
	}
}

// failWalk passes on a server's own error whole: a client may act on its code.
func (r *Relay) failWalk(req *request, err error) {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		reply := jsonrpc.NewError(req.id, jsonrpc.InternalError, "")
		r.answer(req, reply.With("error", text.RedactJSON(refusal.Body, r.Transport.Redact)))
		return
	}
	r.fail(req, err)
}

// warn logs a catalog's warnings, unless they are those of the one before.
func (r *Relay) warn(c *Catalog) {
	if c == nil {
		return
	}
	warnings := slices.Clone(c.Warnings)
	if c.Err != nil {
		warnings = append(warnings, text.Sentence(c.Err))
	}
	if !slices.Equal(warnings, r.gate.warnings) {
		for _, warning := range warnings {
			r.Transport.Log("warning: " + warning)
		}
	}
	r.gate.warnings = warnings
}
