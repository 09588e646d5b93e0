package e2e

import (
	"context"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// networkPath is a TCP proxy between the relay and a server.
type networkPath struct {
	freezes atomic.Int32
	busy    sync.RWMutex
}

// behindPath points the server's flags at a new path to it.
func (s *server) behindPath() *networkPath {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	s.t.Cleanup(func() { _ = listener.Close() })
	address, err := url.Parse(s.url)
	must(s.t, err)
	target := address.Host
	address.Host = listener.Addr().String()
	s.flags[slices.Index(s.flags, s.url)] = address.String()
	p := new(networkPath)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go p.connect(s.t.Context(), near, target)
		}
	}()
	return p
}

// freeze silences the open connections with no reset, as a laptop's sleep does.
// New ones work.
func (p *networkPath) freeze() { p.freezes.Add(1) }

func (p *networkPath) connect(ctx context.Context, near net.Conn, target string) {
	defer func() { _ = near.Close() }()
	born := p.freezes.Load()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = far.Close() }()
	go p.carry(near, far, born)
	go p.carry(far, near, born)
	<-ctx.Done()
}

func (p *networkPath) carry(from, to net.Conn, born int32) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if p.freezes.Load() != born {
			return
		}
		p.busy.RLock()
		_, _ = to.Write(buffer[:n])
		p.busy.RUnlock()
		if err != nil {
			_ = to.Close()
			return
		}
	}
}

// stall holds back all that the path carries, on new connections too, as a server does
// whose one thread is busy with a call.
func (p *networkPath) stall(d time.Duration) {
	p.busy.Lock()
	time.AfterFunc(d, p.busy.Unlock)
}

func TestAServerTooBusyToAnswerAPingKeepsItsCall(t *testing.T) {
	t.Parallel()
	s := newServer(t, "h2")
	path := s.behindPath()
	held := s.serveHolding(repoTools, "tools/call", 1)
	c := filtered(t, s, "--timeout", shortTimeout.String())
	c.send(call(1, "get_repo"))
	running := take(t, held, "the call")
	path.stall(4 * shortTimeout)
	c.ask(request(2, "tools/list"), failure(2, -32603, "did not answer"))
	s.handle(running)
	c.expect(ran(1, "get_repo"))
	c.end(0)
}
