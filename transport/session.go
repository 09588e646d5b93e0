package transport

import (
	"maps"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// session is what a new server must be told to stand where the old one stood.
type session struct {
	initialize    jsonrpc.Message
	initialized   jsonrpc.Message
	logLevel      jsonrpc.Message
	subscriptions map[string]jsonrpc.Message

	fatalStep string // during which the last replay lost its connection
}

func isHandshake(method string) bool {
	return method == methodInitialize || method == methodInitialized
}

func isReplayed(method string) bool {
	return isHandshake(method) || method == methodSetLevel ||
		method == methodSubscribe || method == methodUnsubscribe
}

// record notes a request that the server has answered.
func (s *session) record(request, reply jsonrpc.Message) {
	if reply.Error != nil {
		return
	}
	uri, _ := request.Params.Get("uri").Text()
	switch request.Method {
	case methodInitialize:
		s.initialize = request
	case methodSetLevel:
		s.logLevel = request
	case methodSubscribe:
		if s.subscriptions == nil {
			s.subscriptions = map[string]jsonrpc.Message{}
		}
		s.subscriptions[uri] = request
	case methodUnsubscribe:
		delete(s.subscriptions, uri)
	}
}

// blame notes that a connection was lost during a step. The second time in a row,
// it forgets a step that the session can do without, and says so.
func (s *session) blame(step jsonrpc.Message) (forgotten bool) {
	if isHandshake(step.Method) || s.fatalStep != string(step.Raw) {
		s.fatalStep = string(step.Raw)
		return false
	}
	if uri, _ := step.Params.Get("uri").Text(); step.Method == methodSubscribe {
		delete(s.subscriptions, uri)
	} else {
		s.logLevel = jsonrpc.Message{}
	}
	return true
}

func (s *session) script() []jsonrpc.Message {
	if s.initialize.Raw == nil {
		return nil
	}
	script := []jsonrpc.Message{s.initialize, s.initialized}
	if s.initialized.Raw == nil {
		script[1] = jsonrpc.NewRequest(nil, methodInitialized, nil)
	}
	if s.logLevel.Raw != nil {
		script = append(script, s.logLevel)
	}
	for _, uri := range slices.Sorted(maps.Keys(s.subscriptions)) {
		script = append(script, s.subscriptions[uri])
	}
	return script
}
