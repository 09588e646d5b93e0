//go:build !minimal

package httpwire

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// maxNotifications are posted at once. Others wait their turn, but their sender does not.
const maxNotifications = 64

// exchange is one POST of a frame, and its response.
type exchange struct {
	jsonrpc.Message // It is a copy, since the frame's bytes last only until Send returns.

	frame *wire.Frame
	request

	ctx   context.Context
	abort context.CancelFunc

	// stopWatching keeps the end of the frame from winding the exchange down.
	stopWatching func() bool

	// writing ends once the request is on the wire, or never will be.
	writing context.Context
}

// isOpen reports whether the session still waits for the frame.
func (x *exchange) isOpen() bool { return x.frame.Ctx.Err() == nil }

// start posts f in the background, and has read take a successful response. For a
// request, an error of read's stands only if no answer was received on the way.
func (c *client) start(f *wire.Frame, target *url.URL, header http.Header, read func(*exchange, *http.Response) error) {
	x := &exchange{frame: f}
	if f.IsResponse() {
		x.Raw = bytes.Clone(f.Raw) // It may be an array of them.
	} else {
		x.Message = f.Clone()
	}
	x.ctx, x.abort = context.WithCancel(c.ctx)
	x.request = request{method: http.MethodPost, target: target, header: header, body: x.Raw, tries: f.Tries, mayRenew: true}
	x.writing, x.wrote = context.WithCancel(x.ctx)
	cancelled := c.cancelledBy(x.Message)
	run := func() {
		defer c.exchanges.CompareAndDelete(f.Key, x)
		defer x.abort()
		x.stopWatching = context.AfterFunc(f.Ctx, x.windDown)
		defer x.stopWatching()
		if cancelled != nil {
			// The request has a connection of its own, and must not be overtaken.
			<-cancelled.writing.Done()
			defer cancelled.abort()
		}
		err := c.post(x, read)
		if notRun, ok := errors.AsType[*wire.NotRun](err); ok {
			notRun.Message = x.Message
		}
		if err != nil || !x.IsRequest() {
			f.Finish(err)
		}
	}
	switch {
	case x.IsRequest():
		c.exchanges.Store(f.Key, x)
		go run()
	case x.IsResponse():
		go run() // the server may acknowledge nothing else until it has this
	default:
		c.notifications.Go(run)
	}
}

// windDown ends an exchange for which the session no longer waits.
func (x *exchange) windDown() {
	if errors.Is(context.Cause(x.frame.Ctx), wire.ErrSettled) {
		wire.Sleep(x.ctx, wire.Linger)
	}
	x.abort()
}

// cancelledBy returns the exchange of the request that m cancels, or nil.
func (c *client) cancelledBy(m jsonrpc.Message) *exchange {
	if m.Method != mcp.Cancelled {
		return nil
	}
	found, _ := c.exchanges.Load(m.Params.Get("requestId").Key())
	x, _ := found.(*exchange)
	return x
}

func (c *client) post(x *exchange, read func(*exchange, *http.Response) error) error {
	resp, err := c.try(x.ctx, x.request)
	if err != nil {
		return c.mendHandshake(x, 0, err)
	}
	defer func() { _ = resp.Body.Close() }()
	if !succeeded(resp) {
		return c.mendHandshake(x, resp.StatusCode, c.refused(x, resp))
	}
	return read(x, resp)
}

// mendHandshake takes the failure of a POST, whose status is 0 if none came. It keeps a lost
// notifications/initialized from leaving the session half open, by sending it again, which
// does no harm. Some servers fail at every notification and work all the same, so only one
// that says to come back later loses its session here.
func (c *client) mendHandshake(x *exchange, status int, err error) error {
	switch {
	case x.Method != mcp.Initialized || errors.As(err, new(*wire.NotRun)) || !x.isOpen() || status == http.StatusUnauthorized:
	case isPassing(status) && x.tries.Allow(wire.Undelivered):
		wire.Sleep(x.ctx, minRetry)
		return &wire.NotRun{Why: wire.Undelivered, Cause: err}
	case IsBusy(status):
		c.Lose(err)
	}
	return err
}
