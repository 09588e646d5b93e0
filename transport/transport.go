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

// These are the settings of a config that names none.
const (
	DefaultTimeout         = 30 * time.Second
	DefaultMaxMessageBytes = 64 << 20
)

// Options configure an Upstream. Its functions may be called concurrently.
type Options struct {
	wire.Settings

	// Receive gets the server's requests and notifications. It must not keep
	// the message's bytes, nor call the Upstream on the same goroutine.
	Receive func(jsonrpc.Message)

	// Lost, if not nil, is told why a connection ended, unless Close ended it.
	Lost func(cause error)

	// Missed is called when notifications may have been lost on a connection
	// that goes on.
	Missed func()
}

// Terms say how a request is sent, and who hears of its outcome.
type Terms struct {
	// Done is called once, unless the request is cancelled, and perhaps before
	// Request returns. The reply is valid only during the call, and the same
	// limits apply as to Options.Receive.
	Done func(reply jsonrpc.Message, err error)

	// Timed applies Options.Timeout, after which the error is an os.ErrDeadlineExceeded.
	Timed bool

	// Epoch, if not 0, confines the request to that connection.
	Epoch uint64

	// Headers are the called tool's x-mcp-header marks.
	Headers []mcp.HeaderMark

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
	*wire.NotRun

	// Final means that the request has had its tries.
	Final bool

	next wire.Tries
}

func (t *TurnedAway) Unwrap() error { return t.Cause }

var errReplaced = errors.New("the connection to the server was replaced")
