//go:build !minimal

package oauth

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

const maxDocumentBytes = 1 << 20

// secureURL checks a URL before it is fetched or opened. Only a server on this
// machine may name others here, and only those may use plain http.
func (c *Client) secureURL(what, raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, text.Errorf("%s is not an http or https URL", what).WithHint(operatorHint)
	case isLoopback(u) && !isLoopback(c.opts.Server):
		return nil, text.Errorf("%s, %s, is on this machine, and the server is not", what, httpwire.SafeURL(u)).WithHint(operatorHint)
	case u.Scheme == "http" && !isLoopback(u):
		return nil, text.Errorf("%s, %s, is not encrypted", what, httpwire.SafeURL(u)).WithHint("OAuth needs https, except on loopback")
	}
	return u, nil
}

func isLoopback(u *url.URL) bool {
	ip := net.ParseIP(u.Hostname())
	return isLocalhost(u) || ip.IsLoopback() || ip.IsUnspecified()
}

// checkRedirect lets metadata move, but nothing that carries a code or a secret.
func (c *Client) checkRedirect(next *http.Request, via []*http.Request) error {
	if via[0].Method != http.MethodGet {
		return http.ErrUseLastResponse
	}
	if len(via) > 5 {
		return errors.New("too many redirects")
	}
	if next.Header = via[0].Header.Clone(); httpwire.Origin(next.URL) != httpwire.Origin(c.opts.Server) {
		next.Header = plainHeader()
	}
	_, err := c.secureURL("a redirect", next.URL.String())
	return err
}

func plainHeader() http.Header {
	return http.Header{"Accept": {"application/json"}, "User-Agent": {httpwire.UserAgent}}
}

func (c *Client) exchange(ctx context.Context, method string, target *url.URL, header http.Header, body string) (status int, reply []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, method, target.String(), strings.NewReader(body))
	if err != nil {
		return 0, nil, httpwire.WithoutURL(err)
	}
	req.Header, req.Close = plainHeader(), true
	req.GetBody = nil // with it, net/http may spend a code or a refresh token twice
	maps.Copy(req.Header, header)
	resp, err := c.http.Do(req)
	if err == nil {
		defer func() { _ = resp.Body.Close() }()
		reply, err = io.ReadAll(io.LimitReader(resp.Body, maxDocumentBytes))
	}
	if err != nil {
		return 0, nil, httpwire.NoAnswer(target, err)
	}
	return resp.StatusCode, reply, nil
}
