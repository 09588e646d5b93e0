// Package stdio is the wire to a server that reads and writes lines: a child
// process, or a goroutine.
package stdio

import (
	"context"
	"errors"
	"io"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// stream is a connection over a pair of byte streams.
type stream struct {
	*wire.Settings
	ctx context.Context
	wire.Session
	writer *jsonrpc.Writer
}

func newStream(ctx context.Context, settings *wire.Settings, session wire.Session, toServer io.Writer) stream {
	session.Announcing(true)
	return stream{settings, ctx, session, jsonrpc.NewWriter(toServer)}
}

func (s stream) Send(f *wire.Frame) {
	s.check(s.writer.Send(f.Raw))
	// The session waits for the effect of anything but a plain request, so nothing
	// else may stay in the buffer until the end of a burst.
	if !f.IsRequest() || f.Method == mcp.Initialize {
		flush := s.Hold()
		flush()
	}
	if !f.IsRequest() {
		f.Finish(nil)
	}
}

func (s stream) Hold() (release func()) {
	flush := s.writer.Hold()
	return func() { s.check(flush()) }
}

// TimedOut does nothing: a pipe does not break in silence.
func (s stream) TimedOut() {}

func (s stream) check(writeErr error) {
	if writeErr != nil {
		// If the server has exited, its reader has the better story.
		wire.Sleep(s.ctx, 3*lastWords)
		s.Lose(errors.New("the server closed its stdin"))
	}
}

// read hands the server's frames to the session, until src ends.
func (s stream) read(src io.Reader) {
	frames := jsonrpc.NewReader(src, s.MaxMessageBytes)
	frames.Burst = s.Burst
	for {
		frame, err := frames.Next()
		if bad, ok := errors.AsType[*jsonrpc.FrameError](err); ok {
			s.Reject(bad, nil)
			continue
		}
		if err != nil {
			return
		}
		s.Receive(frame, nil)
	}
}
