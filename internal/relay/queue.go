// This file guarantees that a call that waits for the catalog keeps its own bytes and its
// place in line, and meets the gate again before it is sent.

package relay

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

// queue holds the lists and calls that wait for the catalog. One walk runs at a
// time. All of it, and every function in this file, needs Relay.order.
type queue struct {
	waiting  []*waiter
	stopWalk context.CancelFunc // nil while no walk runs
	warnings []string           // of the last catalog
}

type waiter struct {
	*request
	call   *gate.Frame   // nil for a list
	params jsonrpc.Value // to list with
	since  time.Time

	// onWalk means that the walk under way began after it came, and with its params.
	// Only such a walk may answer a list, or fail a call.
	onWalk bool
}

// awaitCatalog queues a list, or a call that cannot be judged yet.
func (r *Relay) awaitCatalog(req *request, f *gate.Frame) {
	w := &waiter{request: req, since: time.Now()}
	if params := f.Message().Params; req.method == mcp.List {
		// The one page has no cursor, so none that the client sends is the relay's.
		w.params = params.Replace("cursor", nil)
	} else {
		f.Keep()
		w.call, w.params = f, protocolParams(params)
	}
	r.waiting = append(r.waiting, w)
	r.startWalk()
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

// stopWaiting takes a cancelled request off the queue. A walk ends with the last
// request that it was for.
func (q *queue) stopWaiting(req *request) {
	q.waiting = slices.DeleteFunc(q.waiting, func(w *waiter) bool { return w.request == req })
	if q.stopWalk != nil && !slices.ContainsFunc(q.waiting, func(w *waiter) bool { return w.onWalk }) {
		q.stopWalk()
	}
}

// startWalk walks for the first in the queue, unless a walk is under way.
func (r *Relay) startWalk() {
	if r.stopWalk != nil || len(r.waiting) == 0 || r.ctx.Err() != nil {
		return
	}
	params := r.waiting[0].params
	for _, w := range r.waiting {
		w.onWalk = bytes.Equal(w.params, params)
	}
	ctx, stop := context.WithCancel(r.ctx)
	r.stopWalk = stop
	go func() {
		defer stop()
		adopt := r.door.Walk(ctx, params)
		r.order.Lock()
		defer r.order.Unlock()
		if ctx.Err() == nil {
			r.finishWalk(adopt())
		}
		r.stopWalk = nil
		r.startWalk()
	}()
}

// finishWalk serves the queue in order, once the gate has the walk's outcome.
func (r *Relay) finishWalk(c *gate.Catalog, err error) {
	r.warn(c)
	waiting := r.waiting
	r.waiting = nil
	listWaits := slices.ContainsFunc(waiting, func(w *waiter) bool { return w.method == mcp.List && !w.onWalk })
	for _, w := range waiting {
		// Walks take turns, so a silent server's timeouts would add up. Whoever has sat
		// through most of one shares it.
		sharesTimeout := errors.Is(err, os.ErrDeadlineExceeded) && time.Since(w.since) > r.Timeout/2
		served := w.onWalk || sharesTimeout
		switch {
		case !r.requests.isOpen(w.request):
		case w.method == mcp.List && served:
			r.answerList(w.request, c, err)
		case w.method == mcp.List, err != nil && !served:
			r.waiting = append(r.waiting, w)
		default:
			r.route(w.request, w.call, listWaits)
		}
	}
}

func (r *Relay) answerList(req *request, c *gate.Catalog, err error) {
	if err == nil {
		summary := c.Summary()
		_ = r.record(req, ListEntry(summary)) // a list runs nothing
		err = summary.Err
	}
	if err != nil {
		r.fail(req, err)
		return
	}
	r.answer(req, jsonrpc.NewResult(req.id, c.Result()))
}

// warn logs a catalog's warnings, unless they are those of the one before.
func (r *Relay) warn(c *gate.Catalog) {
	if c == nil {
		return
	}
	summary := c.Summary()
	warnings := summary.Warnings
	if summary.Err != nil {
		warnings = append(warnings, text.Sentence(summary.Err))
	}
	if !slices.Equal(warnings, r.warnings) {
		for _, warning := range warnings {
			r.Log("warning: " + warning)
		}
	}
	r.warnings = warnings
}
