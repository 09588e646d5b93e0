package relay

import (
	"context"
	"fmt"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// Refusal is a server's JSON-RPC error to one of the relay's own requests.
type Refusal struct {
	Method string
	Body   jsonrpc.Value
}

func (r *Refusal) Error() string {
	message, _ := r.Body.Get("message").Text()
	return fmt.Sprintf("the server refused %s: %s (code %s)", r.Method, message, r.Body.Get("code"))
}

// Ask sends a request of the relay's own, and waits for the result.
func Ask(ctx context.Context, up *transport.Upstream, epoch uint64, method string, params jsonrpc.Value) (jsonrpc.Value, error) {
	type outcome struct {
		result jsonrpc.Value
		err    error
	}
	id, done := up.NewID(), make(chan outcome, 1)
	up.Request(transport.Request{
		Message: jsonrpc.NewRequest(id, method, params), Timed: true, Epoch: epoch,
		Done: func(reply jsonrpc.Message, err error) {
			if reply.Error != nil {
				err = &Refusal{method, slices.Clone(reply.Error)}
			}
			done <- outcome{slices.Clone(reply.Result), err}
		},
	})
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		up.Notify(jsonrpc.NewRequest(nil, methodCancelled, jsonrpc.Value("{}").Replace("requestId", id)))
		return nil, ctx.Err()
	}
}
