package relay

import (
	"context"
	"errors"
	"slices"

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

// walk is one fetch of the catalog, on a goroutine of its own. All of it, and
// every method in this file, needs Relay.order.
type walk struct {
	number      int
	listChanges uint64 // at its start
	wantsMarks  bool
	waiting     []*request
	stop        context.CancelFunc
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
