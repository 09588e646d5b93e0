package transport_test

import (
	"context"
	"fmt"
	"io"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

func Example() {
	// A transport.Command or a transport.HTTP would do as well.
	echo := transport.InProcess(func(in io.Reader, out io.Writer) {
		frames, replies := jsonrpc.NewReader(in, 1<<20), jsonrpc.NewWriter(out)
		for frame, err := frames.Next(); err == nil; frame, err = frames.Next() {
			m, _ := jsonrpc.Parse(frame)
			_ = replies.Send(jsonrpc.NewResult(m.ID, m.Params).Raw)
		}
	})
	up := transport.New(echo, transport.Options{})
	defer func() { _ = up.Close(context.Background()) }()

	done := make(chan struct{})
	up.Request(transport.Request{
		Message: jsonrpc.NewRequest(up.NewID(), "echo", jsonrpc.Value(`{"n":1.50}`)),
		Done: func(reply jsonrpc.Message, err error) {
			fmt.Println(string(reply.Result), err)
			close(done)
		},
	})
	<-done
	// Output: {"n":1.50} <nil>
}
