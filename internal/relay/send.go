package relay

import (
	"errors"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// send puts a client's request upstream as it came, once. It needs r.order.
func (r *Relay) send(req *request, outbound transport.Request) {
	req.sent = true
	// Only initialize is left to the session, which holds other frames behind it.
	outbound.SendOnce, outbound.After = req.method != mcp.Initialize, req.lastTry
	outbound.Done = func(reply jsonrpc.Message, err error) { r.sent(req, reply, err) }
	r.up.Request(outbound)
}

// sent takes the outcome of one try. It may run on the server's pump, so it must not
// take r.order.
func (r *Relay) sent(req *request, reply jsonrpc.Message, err error) {
	turned, unrun := errors.AsType[*transport.TurnedAway](err)
	// With no session, a broken stream is all that shows of a restart. After a refusal
	// the server, its marks or the credentials are others, and so may be the tools.
	if err != nil && (!unrun || turned.Refused) || req.method == mcp.Listen {
		r.walker.Distrust()
	}
	switch {
	case err == nil:
		r.trace("server", reply)
		r.answer(req, reply)
	case errors.Is(err, mcp.ErrCancelledByServer):
		r.requests.close(req, req.answers.Skip) // the client gets the cancellation instead
	case unrun && !turned.Final:
		go r.sendAgain(req, turned)
	case unrun && turned.Reply.Raw != nil:
		r.answer(req, turned.Reply)
	default:
		r.fail(req, err)
	}
}

// sendAgain is the only place where a client's request gets another try. It is for
// one that is known not to have run, and it starts from route, so a call is judged anew.
func (r *Relay) sendAgain(req *request, turned *transport.TurnedAway) {
	r.order.Lock()
	defer r.order.Unlock()
	if r.requests.isOpen(req) {
		req.lastTry, req.sent, req.walks = turned, false, 0
		r.route(req, turned.Request)
	}
}
