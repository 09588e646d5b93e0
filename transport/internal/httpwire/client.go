// Package httpwire holds the two wires over HTTP: Streamable HTTP and legacy SSE.
package httpwire

import (
	"context"
	"crypto/x509"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

// Credentials is transport.Credentials.
type Credentials interface {
	Header(ctx context.Context) (http.Header, error)
	Renew(ctx context.Context, sent http.Header, refusal *http.Response) (bool, error)
}

// Server is a server behind a URL.
type Server struct {
	*wire.Settings
	URL         *url.URL
	LegacySSE   bool
	RootCAs     *x509.CertPool
	Credentials Credentials // may be nil

	pacer   pacer
	cookies *cookiejar.Jar // for a load balancer; in memory, and for every session
}

// UsesHeaderMarks is true of stateless calls over Streamable HTTP.
func (s *Server) UsesHeaderMarks(params jsonrpc.Value) bool {
	return !s.LegacySSE && mcp.Version(params) != ""
}

// Dial contacts only a legacy server: Streamable HTTP starts with the first frame.
func (s *Server) Dial(ctx context.Context, session wire.Session) (wire.Conn, error) {
	if s.cookies == nil {
		s.cookies, _ = cookiejar.New(nil) // it has no error
	}
	c := &client{Server: s, ctx: ctx, session: session, notifications: wire.Workers{Limit: maxNotifications}}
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
	ctx           context.Context // the life of the connection
	session       wire.Session
	pool          atomic.Pointer[http.Transport]
	keepAlive     atomic.Pointer[time.Duration] // what the server last said
	notifications wire.Workers
	exchanges     sync.Map     // of requests, by their id's key, for a cancellation to find
	expired       atomic.Bool  // the server no longer knows the session
	renewing      sync.RWMutex // read-locked by whatever may renew the credentials
}

func (c *client) Hold() (release func()) { return func() {} }

func (c *client) Explain(err error) error { return err }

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
