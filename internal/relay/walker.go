package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// Walker fetches a server's catalog, for proxy and for the other commands alike.
type Walker struct {
	Up     *transport.Upstream
	Filter *match.Filter

	changes atomic.Uint64
	ownIDs  ownIDs
}

// Distrust notes that the tools may have changed.
func (w *Walker) Distrust() { w.changes.Add(1) }

// Stamp describes the present, for the gate.
func (w *Walker) Stamp() gate.Stamp {
	return gate.Stamp{Epoch: w.Up.Epoch(), Changes: w.changes.Load(), Announcing: w.Up.Announcing(), Time: time.Now()}
}

// Walk fetches every page, asking with params, and judges the catalog.
func (w *Walker) Walk(ctx context.Context, params jsonrpc.Value) (*gate.Catalog, error) {
	c, err := w.walkOnce(ctx, params)
	if _, unrun := errors.AsType[*transport.TurnedAway](err); unrun {
		return w.walkOnce(ctx, params) // from the start: cursors belong to a session
	}
	return c, err
}

func (w *Walker) walkOnce(ctx context.Context, params jsonrpc.Value) (*gate.Catalog, error) {
	start, pages := w.Stamp(), gate.NewPages()
	for {
		result, err := w.Ask(ctx, start.Epoch, mcp.List, params)
		if err != nil {
			return nil, err
		}
		next, err := pages.Add(result)
		if err != nil {
			return nil, err
		}
		if next == nil {
			break
		}
		params = params.Replace("cursor", next)
	}
	// The first page may have waited for a connection. A stateless server announces
	// only to a client that subscribes, and must give a ttlMs instead.
	stamp := w.Stamp()
	stamp.Epoch, stamp.Changes = start.Epoch, start.Changes
	stamp.Announcing = stamp.Announcing && mcp.Version(params) == ""
	return gate.NewCatalog(pages, w.Filter, w.Up.UsesHeaderMarks(params), stamp), nil
}

// ServerError is a server's JSON-RPC error to one of the relay's own requests.
type ServerError struct {
	Method string
	Body   jsonrpc.Value
}

func (e *ServerError) Error() string {
	message, _ := e.Body.Get("message").Text()
	return fmt.Sprintf("the server refused %s: %s (code %s)", e.Method, message, e.Body.Get("code"))
}

// Ask sends a request of the relay's own, on the connection that epoch names unless
// that is 0, and waits for the result.
func (w *Walker) Ask(ctx context.Context, epoch uint64, method string, params jsonrpc.Value) (jsonrpc.Value, error) {
	type outcome struct {
		result jsonrpc.Value
		err    error
	}
	id, done := w.Up.NewID(), make(chan outcome, 1)
	w.ownIDs.add(id)
	w.Up.Request(transport.Request{
		Message: jsonrpc.NewRequest(id, method, params), Timed: true, Epoch: epoch,
		Done: func(reply jsonrpc.Message, err error) {
			if reply.Error != nil {
				err = &ServerError{method, slices.Clone(reply.Error)}
			}
			done <- outcome{slices.Clone(reply.Result), err}
		},
	})
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		w.Up.Notify(mcp.Cancellation(id, "no longer needed"))
		return nil, ctx.Err()
	}
}
