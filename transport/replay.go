package transport

import (
	"maps"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// replay is what a new server must be told to stand where the old one stood.
type replay struct {
	initialize    jsonrpc.Message
	initialized   jsonrpc.Message
	logLevel      jsonrpc.Message
	subscriptions map[string]jsonrpc.Message

	fatalStep string // during which the last replay lost its connection
}

func isHandshake(method string) bool {
	return method == mcp.Initialize || method == mcp.Initialized
}

func isReplayed(method string) bool {
	return isHandshake(method) || method == mcp.SetLevel ||
		method == mcp.Subscribe || method == mcp.Unsubscribe
}

// record notes a request that the server has answered.
func (r *replay) record(request, reply jsonrpc.Message) {
	if reply.Error != nil {
		return
	}
	uri, _ := request.Params.Get("uri").Text()
	switch request.Method {
	case mcp.Initialize:
		r.initialize = request
	case mcp.SetLevel:
		r.logLevel = request
	case mcp.Subscribe:
		if r.subscriptions == nil {
			r.subscriptions = map[string]jsonrpc.Message{}
		}
		r.subscriptions[uri] = request
	case mcp.Unsubscribe:
		delete(r.subscriptions, uri)
	}
}

// lostDuring notes that a connection was lost during a step. The second time in a row,
// it forgets a step that the session can do without, and says so.
func (r *replay) lostDuring(step jsonrpc.Message) (forgotten bool) {
	if isHandshake(step.Method) || r.fatalStep != string(step.Raw) {
		r.fatalStep = string(step.Raw)
		return false
	}
	if uri, _ := step.Params.Get("uri").Text(); step.Method == mcp.Subscribe {
		delete(r.subscriptions, uri)
	} else {
		r.logLevel = jsonrpc.Message{}
	}
	return true
}

func (r *replay) script() []jsonrpc.Message {
	if r.initialize.Raw == nil {
		return nil
	}
	script := []jsonrpc.Message{r.initialize, r.initialized}
	if r.initialized.Raw == nil {
		script[1] = jsonrpc.NewRequest(nil, mcp.Initialized, nil)
	}
	if r.logLevel.Raw != nil {
		script = append(script, r.logLevel)
	}
	for _, uri := range slices.Sorted(maps.Keys(r.subscriptions)) {
		script = append(script, r.subscriptions[uri])
	}
	return script
}
