//go:build !minimal

package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

const maxDocumentBytes = 1 << 20

// secureURL checks a URL before it is fetched or opened. Only a server on this
// machine may name others here, and only those may use plain http.
func (c *Client) secureURL(what, raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	isWeb := err == nil && slices.Contains([]string{"http", "https"}, u.Scheme)
	switch {
	case !isWeb || u.Hostname() == "":
		return nil, operatorError("%s is not an http or https URL", what)
	case isLoopback(u) && !isLoopback(c.Server):
		return nil, operatorError("%s, %s, is on this machine, and the server is not", what, httpwire.SafeURL(u))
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
	next.Header = plainHeader()
	if c.isOwn(next.URL) {
		next.Header = via[0].Header.Clone()
	}
	_, err := c.secureURL("a redirect", next.URL.String())
	return err
}

// isOwn reports whether u is in the server's origin, where alone its headers may go.
func (c *Client) isOwn(u *url.URL) bool { return httpwire.Origin(u) == httpwire.Origin(c.Server) }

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

// reply is an issuer's answer to a grant or a registration.
type reply struct {
	refusal

	AccessToken  string          `json:"access_token"`
	RefreshToken string          `json:"refresh_token"`
	TokenType    string          `json:"token_type"`
	ExpiresIn    json.RawMessage `json:"expires_in"` // Some issuers quote it.

	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	AuthMethod   string `json:"token_endpoint_auth_method"`
	Scope        string `json:"scope"`
}

// post sends body to one of an issuer's endpoints, and hides the secrets that come back.
func (c *Client) post(ctx context.Context, what, endpoint string, header http.Header, body string) (got reply, err error) {
	target, err := c.secureURL(what, endpoint)
	if err != nil {
		return got, err
	}
	status, data, err := c.exchange(ctx, http.MethodPost, target, header, body)
	_ = json.Unmarshal(data, &got) // The caller checks the members that it needs.
	got.status = status
	c.Hide(got.AccessToken)
	c.Hide(got.RefreshToken)
	c.Hide(got.ClientSecret)
	return got, err
}
