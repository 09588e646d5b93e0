//go:build !minimal

package stdio

import (
	"context"
	"errors"
	"io"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// InProcess is a server that runs on a goroutine. It returns when its input ends.
type InProcess func(in io.Reader, out io.Writer)

type goroutine struct {
	stream
	toServer, out io.Closer
}

// UsesHeaderMarks is false: there are no headers.
func (InProcess) UsesHeaderMarks(jsonrpc.Value) bool { return false }

// Dial starts the server.
func (serve InProcess) Dial(ctx context.Context, settings *wire.Settings, session wire.Session) (wire.Conn, error) {
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	g := &goroutine{newStream(ctx, settings, session, toServer), toServer, out}
	go func() {
		defer g.Close(ctx)
		serve(in, out)
	}()
	go func() {
		g.read(fromServer)
		session.Lose(errors.New("the server exited"))
	}()
	return g, nil
}

func (g *goroutine) Close(context.Context) { _, _ = g.toServer.Close(), g.out.Close() }
