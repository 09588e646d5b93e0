// Package transport carries frames to and from one MCP server: a child
// process, Streamable HTTP or legacy SSE. An Upstream keeps the connection up
// and ends every request once.
package transport

import (
	"context"
	"errors"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// The values of Options that are left zero.
const (
	DefaultTimeout         = 30 * time.Second
	DefaultMaxMessageBytes = 64 << 20
)

// Endpoint is where a server is: a Command, an HTTP or an InProcess.
type Endpoint interface {
	// dial opens a connection whose frames and end are reported to l.
	dial(l *link) (conn, error)
}

// conn is one connection to a server. Its methods may be called concurrently.
type conn interface {
	// send puts out on the wire. It may wait for a slow reader, never for a
	// reply. It calls link.finish when out needs no reply and has been
	// delivered, or cannot get one.
	send(out *outgoing)

	// close releases everything, gracefully until ctx is done and then quickly.
	close(ctx context.Context)
}

// Options configure an Upstream. Its functions may be called concurrently.
type Options struct {
	Timeout         time.Duration // for connecting and for timed requests
	MaxMessageBytes int

	// Receive gets the server's requests and notifications. It must not keep
	// the message's bytes, nor call the Upstream on the same goroutine.
	Receive func(jsonrpc.Message)

	// Burst is called before several messages from a child that arrived together,
	// and what it returns after them.
	Burst func() (end func())

	// Log gets diagnostics and a child's stderr, unescaped, a line at a time.
	Log func(line string)

	// Lost is told why a connection ended, unless Close ended it.
	Lost func(cause error)

	// Missed is called when notifications may have been lost on a connection
	// that goes on.
	Missed func()

	// Redact removes secrets from what a server wrote, before that is cut short
	// or passed on as an error.
	Redact func(string) string
}

// Request is a request for the server.
type Request struct {
	Message jsonrpc.Message

	// Done is called once, unless the request is cancelled, and perhaps before
	// Request returns. The reply is valid only during the call, and the same
	// limits apply as to Options.Receive.
	Done func(reply jsonrpc.Message, err error)

	// Timed applies Options.Timeout.
	Timed bool

	// Epoch, if not 0, confines the request to that connection.
	Epoch uint64

	// Headers are the called tool's x-mcp-header marks.
	Headers []HeaderMark
}

// TurnedAway is the error of a request that is known not to have run, and that
// may succeed if it is checked against a fresh catalog and sent again.
type TurnedAway struct {
	Request jsonrpc.Message
	Reply   jsonrpc.Message // the server's own error, if it gave one
	Cause   error
}

func (t *TurnedAway) Error() string { return t.Cause.Error() }
func (t *TurnedAway) Unwrap() error { return t.Cause }

var (
	errClosed   = errors.New("the relay is shutting down")
	errReplaced = errors.New("the connection to the server was replaced")
)

const (
	methodDiscover    = "server/discover"
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodCancelled   = "notifications/cancelled"
	methodSetLevel    = "logging/setLevel"
	methodSubscribe   = "resources/subscribe"
	methodUnsubscribe = "resources/unsubscribe"
)

// Version returns the protocol revision that a stateless request names in its
// _meta, or "" for a request that belongs to a session.
func Version(params jsonrpc.Value) string {
	version, _ := params.Get("_meta", "io.modelcontextprotocol/protocolVersion").Text()
	return version
}

func cancellation(id jsonrpc.Value, reason string) jsonrpc.Message {
	params := jsonrpc.Value("{}").Replace("requestId", id).Replace("reason", jsonrpc.Quote(reason))
	return jsonrpc.NewRequest(nil, methodCancelled, params)
}

// sleep waits for d, and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	await(ctx, nil, d)
	return ctx.Err() == nil
}

// await reports whether event came within d, and before ctx was done.
func await(ctx context.Context, event <-chan struct{}, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-event:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}
