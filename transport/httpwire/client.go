//go:build !minimal

// Package httpwire holds the two wires over HTTP: Streamable HTTP and legacy SSE.
package httpwire

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// Server is a server behind a URL.
type Server struct {
	URL         *url.URL
	LegacySSE   bool           // the HTTP+SSE transport of 2024-11-05, not Streamable HTTP
	RootCAs     *x509.CertPool // nil for the system's
	Credentials Credentials    // may be nil

	pacer pacer

	// cookies are for a load balancer. They stay in memory, and outlive a session.
	cookies *cookiejar.Jar
}

// UsesHeaderMarks is true of stateless calls over Streamable HTTP.
func (s *Server) UsesHeaderMarks(params jsonrpc.Value) bool {
	return !s.LegacySSE && mcp.Version(params) != ""
}

// Dial contacts only a legacy server: Streamable HTTP starts with the first frame.
func (s *Server) Dial(ctx context.Context, settings *wire.Settings, session wire.Session) (wire.Conn, error) {
	if s.cookies == nil {
		s.cookies, _ = cookiejar.New(nil) // it has no error
	}
	c := &client{Server: s, Settings: settings, ctx: ctx, Session: session, notifications: wire.Workers{Limit: maxNotifications}}
	c.keepAlive.Store(new(usualKeepAlive))
	c.renewPool()
	if s.LegacySSE {
		return dialLegacy(c)
	}
	return &streamable{client: c}, nil
}

// client is what the two wires share: credentials, exchanges and refusals.
type client struct {
	*Server
	*wire.Settings
	ctx context.Context // It ends when the connection does.
	wire.Session
	pool          atomic.Pointer[http.Transport]
	http2         atomic.Pointer[tls.Conn] // The latest such connection of that pool.
	notifications wire.Workers

	// keepAlive is how long the server last said that it keeps an idle connection.
	keepAlive atomic.Pointer[time.Duration]

	// exchanges holds those of requests by their Frame.Key, for a cancellation to find.
	exchanges sync.Map

	// expired says that the server no longer knows the session, so there is none to delete.
	expired atomic.Bool

	// renewing is read-locked by whatever may renew the credentials, so that Close can wait for it.
	renewing sync.RWMutex
}

func (c *client) Hold() (release func()) { return func() {} }

func (c *client) Close(context.Context) {
	c.pool.Load().CloseIdleConnections()
	// A renewal ends with the connection, unless it awaits the only copy of a new token.
	renewed := make(chan struct{})
	go func() {
		c.renewing.Lock()
		defer c.renewing.Unlock()
		close(renewed)
	}()
	wire.Await(context.Background(), renewed, c.Timeout)
}

// pacerFor returns the pacer for the reply to a method. A page of the catalog has a
// timeout, and only one is asked for at a time, so it waits for no other reply.
func (c *client) pacerFor(method string) *pacer {
	if method == mcp.List {
		return new(pacer)
	}
	return &c.pacer
}

const (
	// streamWindow is what HTTP/2 buffers for a reply that is not being read. It allows
	// 10 MB a second at a round trip of 50 ms.
	streamWindow = 512 << 10

	// connectionWindow has room for every stream that the relay may have open, so that
	// paused ones cannot starve the one that is being read.
	connectionWindow = 1<<31 - 1<<16
)

// renewPool makes later requests use new connections. Those in use are left to finish.
func (c *client) renewPool() {
	pool := NewTransport(c.RootCAs, c.Timeout)
	// Only a silent connection is pinged, because some front ends close one that pings too
	// often. An unanswered ping alone ends nothing: the server may be busy with a call.
	// net/http never stops this timer, so a closed connection stays in memory until it fires.
	pool.HTTP2 = &http.HTTP2Config{
		MaxReceiveBufferPerStream: streamWindow, MaxReceiveBufferPerConnection: connectionWindow,
		SendPingTimeout: c.Timeout, PingTimeout: math.MaxInt64,
	}
	dial := pool.DialContext
	pool.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return &heardConn{Conn: conn}, err
	}
	if old := c.pool.Swap(pool); old != nil {
		old.CloseIdleConnections()
	}
}

// heardConn notes when a connection last brought anything, be it only the answer to a ping.
type heardConn struct {
	net.Conn
	heardAt atomic.Int64 // in Unix nanoseconds
}

func (c *heardConn) Read(p []byte) (int, error) {
	defer func() { c.heardAt.Store(time.Now().UnixNano()) }()
	return c.Conn.Read(p)
}

// TimedOut gives up the idle connections, which may be as dead as the one that timed out.
func (c *client) TimedOut() {
	c.renewPool()
	// Over HTTP/1.1 a call has a connection of its own, of which a timeout says nothing.
	if shared := c.http2.Swap(nil); shared != nil {
		go c.closeIfDead(shared)
	}
}

// closeIfDead is for a path that has gone silent with no reset, as after a laptop has slept.
// It closes an HTTP/2 connection, and so fails the calls on it, if that leaves its ping
// unanswered while a new one can be made. If none can, the server may only be busy.
func (c *client) closeIfDead(shared *tls.Conn) {
	conn, ok := shared.NetConn().(*heardConn)
	address, grace := net.JoinHostPort(c.URL.Hostname(), cmp.Or(c.URL.Port(), "443")), min(c.Timeout, 5*time.Second)
	for since := time.Now().UnixNano(); ok && conn.heardAt.Load() < since && c.ctx.Err() == nil; {
		fresh, err := c.pool.Load().NewClientConn(c.ctx, "https", address)
		if err == nil {
			_ = fresh.Close()
		}
		if wire.Sleep(c.ctx, grace) && err == nil && time.Since(time.Unix(0, conn.heardAt.Load())) >= c.Timeout+grace {
			_ = conn.Close()
			return
		}
	}
}

// usualKeepAlive is how long Node and uvicorn keep an idle connection.
const usualKeepAlive = 5 * time.Second

// noteKeepAlive reads how long the server will keep a connection.
func (c *client) noteKeepAlive(resp *http.Response) {
	_, rest, _ := strings.Cut(strings.ToLower(resp.Header.Get("Keep-Alive")), "timeout=")
	var seconds uint16
	if _, err := fmt.Sscanf(rest, "%d", &seconds); err == nil {
		c.keepAlive.Store(new(time.Duration(seconds) * time.Second))
	}
}

// mayBeClosing takes note of the connection that a request got, and reports whether the
// server may be about to close it for being idle. A
// call that met the close could not be told from one that ran. HTTP/2 has GOAWAY for this.
func (c *client) mayBeClosing(info httptrace.GotConnInfo) bool {
	if secure, ok := info.Conn.(*tls.Conn); ok && secure.ConnectionState().NegotiatedProtocol == "h2" {
		c.http2.Store(secure)
		return false
	}
	keepAlive := *c.keepAlive.Load()
	return info.WasIdle && info.IdleTime > max(keepAlive-time.Second, keepAlive/2)
}
