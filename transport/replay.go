package transport

import (
	"maps"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

// replay is what a new server must be told to stand where the old one stood.
type replay struct {
	initialize    jsonrpc.Message
	initialized   jsonrpc.Message
	logLevel      jsonrpc.Message
	subscriptions map[string]jsonrpc.Message

	// takesInitialized says that the server has once accepted that notification.
	takesInitialized bool

	// subscribed is the cost of the subscriptions, and of the open requests for more.
	subscribed int

	// fatalStep is the message during which the last replay lost its connection.
	fatalStep string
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
		r.unsubscribe(uri)
		r.subscriptions[uri] = request
		r.subscribed += subscriptionCost(request)
	case mcp.Unsubscribe:
		r.unsubscribe(uri)
	}
}

func (r *replay) unsubscribe(uri string) {
	r.subscribed -= subscriptionCost(r.subscriptions[uri])
	delete(r.subscriptions, uri)
}

// maxSubscribed bounds what is kept to subscribe again on a new connection.
const maxSubscribed = 16 << 20

func (r *replay) hasRoomFor(m jsonrpc.Message) bool {
	if m.Method != mcp.Subscribe {
		return true
	}
	uri, _ := m.Params.Get("uri").Text()
	return r.subscribed+subscriptionCost(m)-subscriptionCost(r.subscriptions[uri]) <= maxSubscribed
}

// subscriptionCost is 0 for any other message.
func subscriptionCost(m jsonrpc.Message) int {
	if m.Method != mcp.Subscribe || !m.IsRequest() {
		return 0
	}
	return len(m.Raw) + 1<<10
}

// lostDuring notes that a connection was lost during a step. The second time in a row,
// it forgets a step that the session can do without, and says so.
func (r *replay) lostDuring(step jsonrpc.Message) (forgotten bool) {
	if isHandshake(step.Method) || r.fatalStep != string(step.Raw) {
		r.fatalStep = string(step.Raw)
		return false
	}
	if uri, _ := step.Params.Get("uri").Text(); step.Method == mcp.Subscribe {
		r.unsubscribe(uri)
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
