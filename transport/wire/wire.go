// Package wire is the seam between the session and the ways to reach a server.
// A wire moves bytes and reports what it saw. It holds no table of open requests,
// and never sends a frame twice.
package wire

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

// Dialer is where a server is. It opens connections to it, one after another.
type Dialer interface {
	// Dial opens a connection that lives until ctx ends. A Conn that comes with an
	// error is only closed.
	Dial(ctx context.Context, settings *Settings, session Session) (Conn, error)

	// UsesHeaderMarks reports whether a call with these params needs Frame.Marks.
	UsesHeaderMarks(params jsonrpc.Value) bool
}

// Conn is one connection. Its methods may be called concurrently.
type Conn interface {
	// Send may wait for a slow reader, but never for a reply.
	Send(f *Frame)

	// Hold lets frames gather until release is called, where that saves writes.
	Hold() (release func())

	// TimedOut says that a request got no answer in time, so the path may be dead.
	TimedOut()

	// Close releases everything, gracefully until ctx is done and then quickly.
	Close(ctx context.Context)
}

// Explainer is a Conn that can add to an error what else it knows, such as a child's last output.
type Explainer interface {
	Explain(err error) error
}

// Session is all that a wire can do to the session.
type Session interface {
	// Receive hands over a frame of the server's. on is the request whose own
	// stream brought it, or nil. The bytes are not kept.
	Receive(frame []byte, on *Frame)

	// Reject is Receive for a frame that was too large to hold.
	Reject(bad *jsonrpc.FrameError, on *Frame)

	// Announcing says whether a stream is open on which the server can announce changes.
	Announcing(open bool)

	// Missed says that notifications may have been lost.
	Missed()

	// Expire says that the server no longer knows the session.
	Expire(cause error)

	// Lose says that the connection has ended.
	Lose(cause error)

	// Revision is what initialize settled on, or "" before it has been answered.
	Revision() string
}

// Frame is a message on its way to the server.
type Frame struct {
	jsonrpc.Message        // its bytes are valid until Send returns
	Key             string // It is the Key of a request's id, and "" for any other frame.
	Marks           []mcp.HeaderMark
	Tries           Tries

	// Ctx ends once the session no longer waits for the frame.
	Ctx context.Context

	// Finish is for a frame that needs no reply and has been delivered, or, with an
	// error, for one that can get no reply. It does nothing once Ctx has ended.
	Finish func(err error)

	// OwnStream is set by a wire that expects the answer on the request's own stream.
	OwnStream atomic.Bool
}

// ErrorReply is a refusal at the wire's level that holds a JSON-RPC error, which
// stands as the request's answer.
type ErrorReply struct {
	Reply jsonrpc.Message
	Cause error
}

func (e *ErrorReply) Error() string { return e.Cause.Error() }

var (
	// ErrClosed ends a connection on purpose.
	ErrClosed = errors.New("the relay is shutting down")

	// ErrSettled ends the Ctx of a frame that was delivered, answered or cancelled.
	// Its exchange may take a moment to end by itself.
	ErrSettled = errors.New("the request has been settled")
)

// Settings are the same for every connection to a server. Their functions may be called concurrently.
type Settings struct {
	Timeout         time.Duration // for connecting and for timed requests
	MaxMessageBytes int
	Clock           *Clock // The session sets it.

	// Burst, if not nil, is called before several messages from a child that arrived
	// together, and what it returns after them.
	Burst func() (end func())

	// Log gets diagnostics and a child's stderr, unescaped, a line at a time.
	Log func(line string)

	// Redact removes secrets from what a server wrote, before that is cut short
	// or passed on as an error.
	Redact func(string) string
}

// Logf logs one line.
func (s *Settings) Logf(format string, args ...any) { s.Log(fmt.Sprintf(format, args...)) }

// LogOutput logs what a server printed beside the protocol.
func (s *Settings) LogOutput(source, line string) {
	s.Logf("%s: %s", source, text.Shorten(s.redactStart(line), 8<<10))
}

// Excerpt makes the start of a server's text fit into an error.
func (s *Settings) Excerpt(said string) string {
	return text.Shorten(text.OneLine(s.redactStart(said)), 300)
}

// redactStart cuts only after it has redacted, or half a secret could show.
func (s *Settings) redactStart(said string) string {
	clean := s.Redact(said)
	return clean[:min(len(clean), 64<<10)]
}
