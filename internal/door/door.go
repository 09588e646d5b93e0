// Package door is the only holder of the upstream. A request goes through it only with
// a Pass of its gate, and the only tools that come back out of it are in a judged
// catalog. So its callers can lose a call, but cannot run, list or read what the rules refuse.
package door

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// Options say which server is behind a Door, and by which rules.
type Options struct {
	Endpoint  wire.Dialer
	Filter    *match.Filter
	Transport // It needs Receive. Missed is the door's.
}

// Transport says how to talk to the server.
type Transport = transport.Options

// TurnedAway is the error of a request that is known not to have run.
type TurnedAway = transport.TurnedAway

// passedOn are the methods of transport.Upstream that carry no frame, and so need no gate.
type passedOn interface {
	Hold() (release func())
	AwaitStart(ctx context.Context)
	Close(ctx context.Context) error
}

// Door stands in front of one server. Its methods may be called concurrently.
type Door struct {
	passedOn

	up      *transport.Upstream
	filter  *match.Filter
	changes atomic.Uint64 // how often the tools may have changed

	mu   sync.Mutex // it is never held while anything waits
	gate *gate.Gate

	// These are the ids of the door's latest requests. They cannot be guessed, but a
	// server may show one in a log message. A client that then used it could be given
	// the unfiltered page as its own answer.
	newerIDs, olderIDs map[string]bool
}

// Open starts to connect. Close must be called.
func Open(opts Options) *Door {
	d := &Door{filter: opts.Filter, gate: gate.New(opts.Filter), newerIDs: map[string]bool{}}
	receive := opts.Receive
	opts.Missed = d.distrust
	opts.Receive = func(m jsonrpc.Message) {
		if m.Method == mcp.ListChanged {
			d.distrust() // before the client can act on it
		}
		receive(m)
	}
	d.up = transport.New(opts.Endpoint, opts.Transport)
	d.passedOn = d.up
	return d
}

// distrust makes the catalog stale.
func (d *Door) distrust() { d.changes.Add(1) }

func (d *Door) stamp() gate.Stamp {
	return gate.Stamp{Epoch: d.up.Epoch(), Changes: d.changes.Load(), Announcing: d.up.Announcing(), Time: time.Now()}
}

// Judge asks the gate about a request. See gate.Gate.Admit.
func (d *Door) Judge(f *gate.Frame, listWaits bool) gate.Decision {
	m := f.Message()
	if d.isOwnID(m.ID) {
		return gate.Decision{Err: &jsonrpc.FrameError{Code: jsonrpc.InvalidRequest, Reason: "refused: the relay has used this id itself"}}
	}
	needsMarks := m.Method == mcp.Call && d.up.UsesHeaderMarks(m.Params)
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.gate.Admit(f, d.stamp(), needsMarks, listWaits)
}

// Send puts the request of a Pass upstream, once. If this is another try, after is why
// the last one did not run. For done, see transport.Terms.
func (d *Door) Send(pass gate.Pass, after *TurnedAway, done func(reply jsonrpc.Message, err error)) {
	d.mu.Lock()
	m, marks, epoch, ok := d.gate.Redeem(pass)
	d.mu.Unlock()
	if !ok {
		done(jsonrpc.Message{}, errNoPass)
		return
	}
	if m.Method == mcp.Initialize {
		d.distrust() // a new session may have other tools
	}
	isListen := m.Method == mcp.Listen
	d.up.Request(m, transport.Terms{
		Headers: marks, Epoch: epoch, After: after,
		// Only initialize is left to the session, which holds other frames behind it.
		SendOnce: m.Method != mcp.Initialize,
		Done: func(reply jsonrpc.Message, err error) {
			// With no session, a broken stream is all that shows of a restart. After a refusal
			// the server, its marks or the credentials are others, and so may be the tools.
			mayHaveChanged := err != nil
			if turned, didNotRun := errors.AsType[*TurnedAway](err); didNotRun {
				mayHaveChanged = turned.Why.IsRefusal()
			}
			if mayHaveChanged || isListen {
				d.distrust()
			}
			done(reply, err)
		},
	})
}

var errNoPass = errors.New("the gate has not let this request through")

// Tell sends a notification, or the answer to a question of the server's. It reports
// false for any other frame, and for an answer that no question awaits.
func (d *Door) Tell(f *gate.Frame) bool {
	m := f.Message()
	switch {
	case m.IsResponse():
		return d.up.Respond(m)
	case m.IsRequest() || gate.IsGuarded(m.Method, d.filter):
		return false
	case m.Method != mcp.Cancelled || !d.isOwnID(m.Params.Get("requestId")):
		d.up.Notify(m)
	}
	return true
}

// Walk fetches every page of tools/list, asking with params, and judges the catalog.
// The only way to that catalog is adopt, which first makes it the gate's. So no call
// is judged by an older one than a client has been shown.
func (d *Door) Walk(ctx context.Context, params jsonrpc.Value) (adopt func() (*gate.Catalog, error)) {
	c, err := d.walkOnce(ctx, params)
	if errors.As(err, new(*TurnedAway)) {
		c, err = d.walkOnce(ctx, params) // from the start: cursors belong to a session
	}
	return func() (*gate.Catalog, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.gate.Fill(c, err)
		return c, err
	}
}

func (d *Door) walkOnce(ctx context.Context, params jsonrpc.Value) (*gate.Catalog, error) {
	start, pages := d.stamp(), gate.NewPages()
	for isFirst := true; ; isFirst = false {
		result, err := d.ask(ctx, start.Epoch, mcp.List, params)
		if err != nil {
			if !isFirst {
				d.distrust() // The pages so far may contradict the last catalog.
			}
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
	// The counts are those of the start, so that a change during the walk leaves the catalog
	// stale. The rest is of the end, as the first page may have waited for a connection.
	stamp := d.stamp()
	stamp.Epoch, stamp.Changes = start.Epoch, start.Changes
	// A stateless server announces only to a client that subscribes, and must give a ttlMs instead.
	stamp.Announcing = stamp.Announcing && mcp.Version(params) == ""
	return gate.NewCatalog(pages, d.filter, d.up.UsesHeaderMarks(params), stamp), nil
}

// ServerError is a server's JSON-RPC error to one of the door's own requests.
type ServerError struct {
	Method string
	Body   jsonrpc.Value
}

func (e *ServerError) Error() string {
	message, _ := e.Body.Get("message").Text()
	return fmt.Sprintf("the server refused %s: %s (code %s)", e.Method, message, e.Body.Get("code"))
}

// Ask sends a request that the gate does not judge, for a command that has no client, and
// waits for the result.
func (d *Door) Ask(ctx context.Context, method string, params jsonrpc.Value) (jsonrpc.Value, error) {
	if gate.IsGuarded(method, d.filter) {
		return nil, errNoPass
	}
	return d.ask(ctx, 0, method, params)
}

// ask uses only the connection that epoch names, unless that is 0.
func (d *Door) ask(ctx context.Context, epoch uint64, method string, params jsonrpc.Value) (jsonrpc.Value, error) {
	// The request is parsed, so that no params can add another method or a second line.
	m, err := jsonrpc.Parse(jsonrpc.NewRequest(d.newID(), method, params).Raw)
	if err != nil {
		return nil, err
	}
	var result jsonrpc.Value
	done := make(chan error, 1)
	d.up.Request(m, transport.Terms{Timed: true, Epoch: epoch, Done: func(reply jsonrpc.Message, err error) {
		result = slices.Clone(reply.Result)
		if reply.Error != nil {
			err = &ServerError{method, slices.Clone(reply.Error)}
		}
		done <- err
	}})
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		d.up.Notify(mcp.Cancellation(m.ID, "no longer needed"))
		return nil, ctx.Err()
	}
}

// idsRemembered is the least number of its own ids that the door knows at any time.
const idsRemembered = 4096

func (d *Door) newID() jsonrpc.Value {
	id := mcp.NewID()
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.newerIDs) == idsRemembered {
		d.newerIDs, d.olderIDs = map[string]bool{}, d.newerIDs
	}
	d.newerIDs[id.Key()] = true
	return id
}

// isOwnID counts the same digits as text too, since a server may answer so.
func (d *Door) isOwnID(id jsonrpc.Value) bool {
	digits := strings.TrimPrefix(id.Key(), `"`)
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.newerIDs[digits] || d.olderIDs[digits]
}
