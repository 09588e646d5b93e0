package transport

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// stream is a connection over a pair of byte streams.
type stream struct {
	link   *link
	writer *jsonrpc.Writer
}

func (s stream) send(out *outgoing) {
	s.check(s.writer.Send(out.Message.Raw))
	if out.finished != nil || out.key == "" {
		s.hold()() // flushes: only a plain request can wait for the end of a burst
	}
	if out.key == "" {
		s.link.finish(out, nil)
	}
}

func (s stream) hold() (release func()) {
	flush := s.writer.Hold()
	return func() { s.check(flush()) }
}

func (s stream) check(writeErr error) {
	if writeErr != nil {
		// If the server has exited, its reader has the better story.
		sleep(s.link.ctx, 3*lastWords)
		s.link.lose(errors.New("the server closed its stdin"))
	}
}

func (s stream) read(src io.Reader) {
	frames := jsonrpc.NewReader(src, s.link.u.opts.MaxMessageBytes)
	frames.Burst = s.link.u.opts.Burst
	for {
		frame, err := frames.Next()
		if bad, ok := errors.AsType[*jsonrpc.FrameError](err); ok {
			s.link.reject(bad, anyRequest)
			continue
		}
		if err != nil {
			return
		}
		s.link.receive(frame, anyRequest)
	}
}

// InProcess is a server that runs on a goroutine, and speaks as over stdio.
// It returns when its input ends.
type InProcess func(in io.Reader, out io.Writer)

type inProcess struct {
	stream
	stop func()
}

func (serve InProcess) dial(l *link) (conn, error) { //nolint:unparam // Endpoint has the error
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	p := &inProcess{stream{l, jsonrpc.NewWriter(toServer)}, sync.OnceFunc(func() {
		_ = toServer.Close()
		_ = out.Close()
	})}
	go func() {
		defer p.stop()
		serve(in, out)
	}()
	go func() {
		p.read(fromServer)
		l.lose(errors.New("the server exited"))
	}()
	return p, nil
}

func (p *inProcess) close(context.Context) { p.stop() }
