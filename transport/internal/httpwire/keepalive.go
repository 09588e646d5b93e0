package httpwire

import (
	"crypto/tls"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"time"
)

// usualKeepAlive is how long Node and uvicorn keep an idle connection.
const usualKeepAlive = 5 * time.Second

// noteKeepAlive reads how long the server will keep a connection.
func (c *client) noteKeepAlive(resp *http.Response) {
	_, rest, _ := strings.Cut(strings.ToLower(resp.Header.Get("Keep-Alive")), "timeout=")
	written, _, _ := strings.Cut(rest, ",")
	if seconds, err := strconv.ParseUint(strings.TrimSpace(written), 10, 16); err == nil {
		c.keepAlive.Store(new(time.Duration(seconds) * time.Second))
	}
}

// mayBeClosing reports whether the server may be about to close an idle connection. A
// call that met the close could not be told from one that ran. HTTP/2 has GOAWAY for this.
func (c *client) mayBeClosing(info httptrace.GotConnInfo) bool {
	if secure, ok := info.Conn.(*tls.Conn); !info.WasIdle || ok && secure.ConnectionState().NegotiatedProtocol == "h2" {
		return false
	}
	keepAlive := *c.keepAlive.Load()
	return info.IdleTime > max(keepAlive-time.Second, keepAlive/2)
}
