package transport

import (
	"bytes"
	"context"
	"crypto/x509"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/web"
)

const (
	maxRedirects = 5
	eventStream  = "text/event-stream"
)

// HTTP is a server behind a URL.
type HTTP struct {
	URL         *url.URL
	LegacySSE   bool           // the HTTP+SSE transport of 2024-11-05, not Streamable HTTP
	RootCAs     *x509.CertPool // nil for the system's
	Credentials Credentials    // may be nil
}

// Credentials supply the headers that a server wants. They go to the URL's
// origin and nowhere else. The methods may be called concurrently.
type Credentials interface {
	// Header returns the headers to send. The caller does not change them.
	Header(ctx context.Context) (http.Header, error)

	// Renew is called when the server has answered sent with 401 or 403, and
	// reports whether Header is now worth another try. No timeout runs meanwhile.
	Renew(ctx context.Context, sent http.Header, refusal *http.Response) (bool, error)
}

// client is what both HTTP transports share: credentials, redirects, errors.
type client struct {
	HTTP
	link *link
	http *http.Client
}

func (h HTTP) dial(l *link) (conn, error) {
	c := client{h, l, &http.Client{Transport: web.Transport(h.RootCAs, l.u.opts.Timeout), CheckRedirect: h.checkRedirect}}
	if h.LegacySSE {
		return dialSSE(c)
	}
	return &streamable{client: c}, nil
}

// checkRedirect follows only what keeps the method, the body and the origin.
func (h HTTP) checkRedirect(next *http.Request, via []*http.Request) error {
	status := next.Response.StatusCode
	if status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect ||
		web.Origin(next.URL) != web.Origin(h.URL) || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	next.Header = via[0].Header.Clone()
	return nil
}

// do makes a request with the credentials. If renew is set, it renews them and
// tries again once after a 401 and once after a 403, when nothing can have run.
func (c client) do(ctx context.Context, method string, target *url.URL, header http.Header, body []byte, renew bool) (*http.Response, error) {
	retried := map[int]bool{}
	for {
		resp, sent, err := c.doOnce(ctx, method, target, header, body)
		if err != nil {
			return nil, err
		}
		status := resp.StatusCode
		if !renew || c.Credentials == nil || retried[status] || status != http.StatusUnauthorized && status != http.StatusForbidden {
			return resp, nil
		}
		retried[status] = true
		resume := c.link.u.clock.pause()
		c.link.renewals.Add(1)
		// Others may be waiting for this sign-in, so it outlives the request.
		again, err := c.Credentials.Renew(c.link.ctx, sent, resp)
		c.link.renewals.Add(-1)
		resume()
		if err == nil && !again {
			return resp, nil
		}
		_ = resp.Body.Close()
		if err != nil {
			return nil, err
		}
	}
}

func (c client) doOnce(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*http.Response, http.Header, error) {
	req, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, nil, web.WithoutURL(err)
	}
	req.Header.Set("User-Agent", web.UserAgent)
	if user := c.URL.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	var credentials http.Header
	if c.Credentials != nil {
		if credentials, err = c.Credentials.Header(ctx); err != nil {
			return nil, nil, err
		}
	}
	maps.Copy(req.Header, credentials)
	maps.Copy(req.Header, header)
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, nil, web.NoAnswer(target, err)
	}
	return resp, credentials, nil
}

func succeeded(resp *http.Response) bool { return resp.StatusCode/100 == 2 }

func mediaType(resp *http.Response) string {
	media, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return media
}

func (c client) close(context.Context) {
	c.http.CloseIdleConnections()
	// A renewal ends with the link, unless it awaits the only copy of a new token.
	for start := time.Now(); c.link.renewals.Load() > 0 && time.Since(start) < c.link.u.opts.Timeout; {
		time.Sleep(time.Millisecond)
	}
}
