//go:build !minimal

package httpwire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

const eventStream = "text/event-stream"

// request is one HTTP request, before it has its credentials.
type request struct {
	method   string
	target   *url.URL // It is nil for the configured URL.
	header   http.Header
	body     []byte
	tries    wire.Tries
	mayRenew bool   // A 401 or 403 may lead to new credentials.
	wrote    func() // If not nil, it is called once the request is on the wire.
}

// try makes a request exactly once. If another try could do better, and this one
// cannot have run, the error is a *wire.NotRun.
func (c *client) try(ctx context.Context, r request) (*http.Response, error) {
	began := time.Now()
	credentials, err := c.credentials(ctx)
	if err != nil {
		return nil, err
	}
	resp, err := c.roundTrip(ctx, r, credentials)
	if err != nil {
		return nil, err
	}
	if err := c.turnedAway(r, Refusal{resp, credentials, began}); err != nil {
		page(resp) // so that the connection is used again
		_ = resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

// tryUntilRun is for a request that carries no frame, and so may be repeated here.
func (c *client) tryUntilRun(ctx context.Context, r request) (*http.Response, error) {
	for {
		resp, err := c.try(ctx, r)
		notRun, ok := errors.AsType[*wire.NotRun](err)
		if !ok {
			return resp, err
		}
		r.tries = r.tries.After(notRun)
	}
}

// statusOf makes a request whose response is of no other use, and returns 0 if none came.
func (c *client) statusOf(ctx context.Context, r request) int {
	resp, err := c.tryUntilRun(ctx, r)
	if err != nil {
		return 0
	}
	_ = resp.Body.Close()
	return resp.StatusCode
}

// ping returns the status that a ping gets, or 0 if none, and whether the wait ended in time.
func (c *client) ping(target *url.URL, header http.Header, id jsonrpc.Value) (status int, inTime bool) {
	ctx, cancel := context.WithTimeout(c.ctx, c.Timeout)
	defer cancel()
	body := jsonrpc.NewRequest(id, "ping", nil).Raw
	status = c.statusOf(ctx, request{method: http.MethodPost, target: target, header: header, body: body})
	return status, ctx.Err() == nil
}

func (c *client) credentials(ctx context.Context) (http.Header, error) {
	if c.Credentials == nil {
		return nil, nil
	}
	c.renewing.RLock() // a token that has ended is refreshed here
	defer c.renewing.RUnlock()
	return c.Credentials.Header(ctx)
}

// roundTrip goes past http.Client, which would follow redirects by itself.
func (c *client) roundTrip(ctx context.Context, r request, credentials http.Header) (*http.Response, error) {
	var connected, started, dropped atomic.Bool
	pool := c.pool.Load()
	trace := &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			connected.Store(true)
			dropped.Store(c.mayBeClosing(info))
			if dropped.Load() {
				_ = info.Conn.Close()       // before a byte is written
				pool.CloseIdleConnections() // they are older still
			}
		},
		WroteHeaders: func() { started.Store(true) },
	}
	if r.wrote != nil {
		trace.WroteRequest = func(httptrace.WroteRequestInfo) { r.wrote() }
	}
	req, err := c.build(httptrace.WithClientTrace(ctx, trace), r, credentials)
	if err != nil {
		return nil, err
	}
	resp, err := pool.RoundTrip(req)
	if err == nil {
		c.noteKeepAlive(resp)
		c.cookies.SetCookies(req.URL, resp.Cookies())
		return resp, nil
	}
	// The server cannot have run a request of which no header was written, whose connection
	// was closed above, or that HTTP/2 says was not processed. If no connection could be
	// made at all, another try would only fail again.
	isUnwritten := connected.Load() && !started.Load()
	undelivered := isUnwritten || dropped.Load() || isUnprocessed(err)
	err = NoAnswer(req.URL, err)
	if undelivered && ctx.Err() == nil && r.tries.Allow(wire.Undelivered) {
		return nil, &wire.NotRun{Why: wire.Undelivered, Cause: err}
	}
	return nil, err
}

func (c *client) build(ctx context.Context, r request, credentials http.Header) (*http.Request, error) {
	target := cmp.Or(r.tries.Location, r.target, c.URL)
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), nil)
	if err != nil {
		return nil, WithoutURL(err)
	}
	if r.body != nil {
		// GetBody stays nil. With it, net/http sends a POST again after an HTTP/2
		// PROTOCOL_ERROR, and after a dropped connection if it has an Idempotency-Key.
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(r.body)), int64(len(r.body))
	}
	req.Header.Set("User-Agent", UserAgent)
	if user := c.URL.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	maps.Copy(req.Header, credentials)
	maps.Copy(req.Header, r.header)
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	// Every target is in the configured origin. A cookie that the user has set stays as it is.
	for _, cookie := range c.cookies.Cookies(target) {
		if _, err := req.Cookie(cookie.Name); err != nil {
			req.AddCookie(cookie)
		}
	}
	return req, nil
}

// isUnprocessed spots the two ways in which HTTP/2 promises that a request was not
// processed (RFC 9113, 8.7). net/http gives them only as text. Should that text
// change, such a request fails, which a test with a real GOAWAY would show. Other errors
// name GOAWAY too, as when the connection drops after one, and then the request may have run.
func isUnprocessed(err error) bool {
	cause, ok := strings.CutPrefix(err.Error(), "http2: Transport: cannot retry err [")
	isPromise := strings.Contains(cause, "graceful shutdown GOAWAY") || strings.Contains(cause, "; REFUSED_STREAM")
	return ok && isPromise
}

// turnedAway returns a *wire.NotRun if a response asks for another try: at another URL,
// or with other credentials, which it then renews. Any other error is the renewal's.
func (c *client) turnedAway(r request, resp Refusal) error {
	isMoved := false
	switch resp.StatusCode {
	case http.StatusUnauthorized:
		return c.renew(r, resp, wire.Unauthorized)
	case http.StatusForbidden:
		return c.renew(r, resp, wire.Forbidden)
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		isMoved = true
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		// These may follow a POST that ran, and would turn it into a GET.
		isMoved = r.method == http.MethodGet
	}
	// Only a redirect within the origin is taken, since the credentials go along.
	location, err := resp.Location()
	if !isMoved || err != nil || Origin(location) != Origin(c.URL) || !r.tries.Allow(wire.Moved) {
		return nil
	}
	return &wire.NotRun{Why: wire.Moved, Cause: c.statusError("", resp.Response, nil), Location: location}
}

func (c *client) renew(r request, resp Refusal, why wire.Reason) error {
	if !r.mayRenew || c.Credentials == nil || !r.tries.Allow(why) {
		return nil
	}
	c.renewing.RLock()
	defer c.renewing.RUnlock()
	resume := c.Clock.Pause()
	defer resume()
	// Others may be waiting for this sign-in, so it outlives the request.
	if renewed, err := c.Credentials.Renew(c.ctx, resp); err != nil || !renewed {
		return err
	}
	return &wire.NotRun{Why: why, Cause: c.statusError("", resp.Response, nil)}
}

func succeeded(resp *http.Response) bool { return resp.StatusCode/100 == 2 }

func mediaType(resp *http.Response) string {
	media, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return media
}
