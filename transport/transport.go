// Package transport carries frames to and from one MCP server: a child
// process, Streamable HTTP or legacy SSE. An Upstream keeps the connection up
// and ends every request once.
package transport

import (
	"errors"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// The values of Options that are left zero.
const (
	DefaultTimeout         = 30 * time.Second
	DefaultMaxMessageBytes = 64 << 20
)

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

	// Timed applies Options.Timeout, after which the error is an os.ErrDeadlineExceeded.
	Timed bool

	// Epoch, if not 0, confines the request to that connection.
	Epoch uint64

	// Headers are the called tool's x-mcp-header marks.
	Headers []HeaderMark

	// SendOnce leaves every further try to the caller. Without it, the Upstream itself
	// follows a redirect, and tries again after it has renewed the credentials.
	SendOnce bool

	// After is why the last try did not run, if this is another. It carries the count
	// of tries, and where a redirect leads.
	After *TurnedAway
}

// TurnedAway is the error of a request that is known not to have run, and that
// may succeed if it is checked against a fresh catalog and sent again.
type TurnedAway struct {
	Request jsonrpc.Message
	Reply   jsonrpc.Message // the server's own error, if it gave one
	Cause   error

	// Refused means that the server read the request and would not run it. Otherwise
	// it was redirected, or did not arrive.
	Refused bool

	// Final means that the request has had its tries.
	Final bool

	next wire.Tries
}

func (t *TurnedAway) Error() string { return t.Cause.Error() }
func (t *TurnedAway) Unwrap() error { return t.Cause }

var errReplaced = errors.New("the connection to the server was replaced")

// Version returns the protocol revision that a stateless request names in its
// _meta, or "" for a request that belongs to a session.
func Version(params jsonrpc.Value) string { return mcp.Version(params) }

// HeaderMark says that a tool's argument is repeated in an Mcp-Param header.
type HeaderMark = mcp.HeaderMark

// HeaderMarks reads the x-mcp-header marks in a tool's definition. Revision
// 2026-07-28 has a client hide a tool whose marks are invalid.
func HeaderMarks(definition jsonrpc.Value) ([]HeaderMark, error) { return mcp.HeaderMarks(definition) }
