package transport

import (
	"maps"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

// replay is what a new server must be told to stand where the old one stood.
type replay struct {
	initialize  jsonrpc.Message
	initialized jsonrpc.Message

	// steps holds the log level and the subscriptions, by stepKey.
	steps map[string]jsonrpc.Message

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
	return isHandshake(method) || slices.Contains([]string{mcp.SetLevel, mcp.Subscribe, mcp.Unsubscribe}, method)
}

// record notes a request that the server has answered.
func (r *replay) record(request, reply jsonrpc.Message) {
	if reply.Error != nil {
		return
	}
	if request.Method == mcp.Initialize {
		r.initialize = request
		return
	}
	r.forget(request)
	if request.Method == mcp.SetLevel || request.Method == mcp.Subscribe {
		r.steps[stepKey(request)] = request
		r.subscribed += subscriptionCost(request)
	}
}

// stepKey names what a request sets. In the order of keys, the log level comes first.
func stepKey(m jsonrpc.Message) string {
	if m.Method != mcp.Subscribe && m.Method != mcp.Unsubscribe {
		return m.Method
	}
	uri, _ := m.Params.Get("uri").Text()
	return "uri " + uri
}

// forget drops the step that sets the same as m.
func (r *replay) forget(m jsonrpc.Message) {
	key := stepKey(m)
	r.subscribed -= subscriptionCost(r.steps[key])
	delete(r.steps, key)
}

// maxSubscribed bounds what is kept to subscribe again on a new connection.
const maxSubscribed = 16 << 20

func (r *replay) hasRoomFor(m jsonrpc.Message) bool {
	return m.Method != mcp.Subscribe ||
		r.subscribed+subscriptionCost(m)-subscriptionCost(r.steps[stepKey(m)]) <= maxSubscribed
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
	r.forget(step)
	return true
}

func (r *replay) script() []jsonrpc.Message {
	if r.initialize.Raw == nil {
		return nil
	}
	script := []jsonrpc.Message{r.initialize, r.initialized}
	for _, key := range slices.Sorted(maps.Keys(r.steps)) {
		script = append(script, r.steps[key])
	}
	return script
}
