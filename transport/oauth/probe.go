package oauth

import (
	"context"
	"net/http"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/web"
)

// hasEnded asks the server about a token of unknown life that another relay stored.
// The refused request has one more try, and a needless refresh could end that
// relay's token. The question holds no message, so nothing runs.
func (c *Client) hasEnded(ctx context.Context, s signIn, refused *http.Request) bool {
	if !s.ExpiresAt.IsZero() || s.RefreshToken == "" || refused == nil || web.Origin(refused.URL) != web.Origin(c.opts.Server) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout/2)
	defer cancel()
	method, body := http.MethodPost, "{}"
	if refused.Method == http.MethodGet {
		method, body = http.MethodGet, ""
	}
	req, err := http.NewRequestWithContext(ctx, method, refused.URL.String(), strings.NewReader(body))
	if err != nil {
		return false
	}
	if req.Header, err = c.headerWith(ctx, s.AccessToken); err != nil {
		return false
	}
	req.Header.Set("User-Agent", web.UserAgent)
	req.Header.Set("Accept", "application/json, text/event-stream")
	req.Header.Set("Content-Type", "application/json")
	req.Close = true
	resp, err := c.http.Transport.RoundTrip(req) // follows no redirect
	if err != nil {
		return false
	}
	_ = resp.Body.Close()
	return resp.StatusCode == http.StatusUnauthorized || parseChallenge(resp.Header).errorCode == "invalid_token"
}
