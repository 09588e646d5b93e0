package httpwire

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

// maxNotifications are posted at once. Others wait their turn, and hold up no pump.
const maxNotifications = 64

// exchange is one POST of a frame, and its response.
type exchange struct {
	frame   *wire.Frame
	message jsonrpc.Message // a copy of the frame's
	tries   wire.Tries

	ctx          context.Context
	abort        context.CancelFunc
	stopWatching func() bool // for the end of the frame

	writing context.Context // done once the request is on the wire, or never will be
	wrote   context.CancelFunc
}

// isOpen reports whether the session still waits for the frame.
func (x *exchange) isOpen() bool { return x.frame.Ctx.Err() == nil }

// start runs post in the background, and finishes f with what it returns.
func (c *client) start(f *wire.Frame, post func(*exchange) error) {
	x := &exchange{frame: f, message: clone(f.Message), tries: f.Tries}
	x.ctx, x.abort = context.WithCancel(c.ctx)
	x.writing, x.wrote = context.WithCancel(x.ctx)
	key, cancelled := x.message.ID.Key(), c.cancelledBy(x.message)
	run := func() {
		defer c.exchanges.CompareAndDelete(key, x)
		defer x.abort()
		x.stopWatching = context.AfterFunc(f.Ctx, x.windDown)
		defer x.stopWatching()
		if cancelled != nil {
			// The request has a connection of its own, and must not be overtaken.
			<-cancelled.writing.Done()
			defer cancelled.abort()
		}
		err := post(x)
		if unrun, ok := errors.AsType[*wire.Unrun](err); ok {
			unrun.Message = x.message
		}
		if err != nil || !x.message.IsRequest() {
			f.Finish(err)
		}
	}
	switch {
	case x.message.IsRequest():
		c.exchanges.Store(key, x)
		go run()
	case x.message.IsResponse():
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

// postOnce sends the exchange's message.
func (c *client) postOnce(x *exchange, target *url.URL, header http.Header) (*http.Response, error) {
	return c.try(x.ctx, request{
		method: http.MethodPost, target: target, header: header, body: x.message.Raw,
		tries: x.tries, mayRenew: true, wrote: x.wrote,
	})
}

func clone(m jsonrpc.Message) jsonrpc.Message {
	if m.IsResponse() {
		return jsonrpc.Message{Raw: bytes.Clone(m.Raw)} // it may be an array of them
	}
	return m.Clone()
}
