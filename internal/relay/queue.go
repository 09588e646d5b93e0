package relay

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// maxWalks is how many walks a call waits for while the tools keep changing.
const maxWalks = 3

// queue holds the lists and calls that wait for the catalog. One walk runs at a
// time. All of it, and every function in this file, needs Relay.order.
type queue struct {
	waiting  []*waiter
	stopWalk context.CancelFunc // nil while no walk runs
	warnings []string           // of the last catalog
}

type waiter struct {
	*request
	call   jsonrpc.Message // a copy, if it is one
	params jsonrpc.Value   // to list with
	since  time.Time

	// onWalk means that the walk under way began after it came, and with its params.
	// Only such a walk may answer a list, or fail a call.
	onWalk bool
}

func (r *Relay) list(req *request, m jsonrpc.Message) {
	if !m.Params.IsNull() && !m.Params.IsObject() {
		r.refuseParams(req, errors.New("they are not an object"))
		return
	}
	// The one page has no cursor, so none that the client sends is the relay's.
	r.awaitCatalog(req, m, m.Params.Replace("cursor", nil))
}

func (r *Relay) awaitCatalog(req *request, m jsonrpc.Message, params jsonrpc.Value) {
	w := &waiter{request: req, params: params, since: time.Now()}
	if req.method == mcp.Call {
		w.call = m.Clone()
	}
	r.queue.waiting = append(r.queue.waiting, w)
	r.startWalk()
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
	q := &r.queue
	if q.stopWalk != nil || len(q.waiting) == 0 || r.ctx.Err() != nil {
		return
	}
	params := q.waiting[0].params
	for _, w := range q.waiting {
		w.onWalk = bytes.Equal(w.params, params)
	}
	ctx, stop := context.WithCancel(r.ctx)
	q.stopWalk = stop
	go func() {
		defer stop()
		c, err := r.walker.Walk(ctx, params)
		r.order.Lock()
		defer r.order.Unlock()
		if ctx.Err() == nil {
			r.finishWalk(c, err)
		}
		q.stopWalk = nil
		r.startWalk()
	}()
}

// finishWalk refills the gate, and then serves the queue in order.
func (r *Relay) finishWalk(c *gate.Catalog, err error) {
	r.gate.Fill(c, err)
	r.warn(c)
	waiting := r.queue.waiting
	r.queue.waiting = nil
	listWaits := slices.ContainsFunc(waiting, func(w *waiter) bool { return w.method == mcp.List && !w.onWalk })
	for _, w := range waiting {
		// Walks take turns, so a silent server's timeouts would add up. Whoever has sat
		// through most of one shares it.
		served := w.onWalk || errors.Is(err, os.ErrDeadlineExceeded) && time.Since(w.since) > r.Transport.Timeout/2
		switch {
		case !r.requests.isOpen(w.request):
		case w.method == mcp.List && served:
			r.answerList(w.request, c, err)
		case w.method == mcp.List, err != nil && !served:
			r.queue.waiting = append(r.queue.waiting, w)
		default:
			w.walks++
			r.judge(w.request, w.call, waitAfter(w.walks, listWaits))
		}
	}
}

// waitAfter says whether a call has waited long enough. A list that is waiting may
// show the client that the tool is gone, so it earns the call one more walk.
func waitAfter(walks int, listWaits bool) gate.Wait {
	if walks > maxWalks || walks == maxWalks && !listWaits {
		return gate.LastWalk
	}
	return gate.Walked
}

func (r *Relay) answerList(req *request, c *gate.Catalog, err error) {
	if err != nil {
		r.fail(req, err)
		return
	}
	_ = r.record(req, ListEntry(c)) // a list runs nothing
	if c.Err != nil {
		r.fail(req, c.Err)
		return
	}
	r.answer(req, jsonrpc.NewResult(req.id, c.Result()))
}

// warn logs a catalog's warnings, unless they are those of the one before.
func (r *Relay) warn(c *gate.Catalog) {
	if c == nil {
		return
	}
	warnings := slices.Clone(c.Warnings)
	if c.Err != nil {
		warnings = append(warnings, text.Sentence(c.Err))
	}
	if !slices.Equal(warnings, r.queue.warnings) {
		for _, warning := range warnings {
			r.Transport.Log("warning: " + warning)
		}
	}
	r.queue.warnings = warnings
}
