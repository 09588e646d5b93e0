//go:build !minimal

package oauth

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

// challenge is what a server's refusal asks for, or the clock in its place.
type challenge struct {
	metadataURL  string
	errorCode    string
	wantedScopes []string
	stepUp       bool          // Only more scope will do.
	isEarly      bool          // Nothing was refused: the clock asks.
	refused      string        // This token was sent.
	request      *http.Request // It went with this.
}

// parseChallenge reads the Bearer challenge among any others.
func parseChallenge(header http.Header) (c challenge) {
	part := regexp.MustCompile(`([\w-]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	escape := regexp.MustCompile(`\\(.)`)
	isBearer := false
	for _, found := range part.FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ","), -1) {
		value := escape.ReplaceAllString(found[3], "$1") + found[4]
		switch name := strings.ToLower(found[1]); {
		case found[2] == "":
			isBearer = name == "bearer"
		case !isBearer:
		case name == "resource_metadata":
			c.metadataURL = value
		case name == "error":
			c.errorCode = value
		case name == "scope":
			c.wantedScopes = strings.Fields(value)
		}
	}
	return c
}

// hasEnded asks the server about a token of unknown life that another relay stored.
// The refused request has one more try, and a needless refresh could end that
// relay's token. The question holds no message, so nothing runs.
func (f *flow) hasEnded(ctx context.Context, s signIn) bool {
	refused := f.request
	// There is nothing to ask if the clock can tell, or if no refresh could follow. And
	// the token goes only to the server's own origin.
	if !s.ExpiresAt.IsZero() || s.RefreshToken == "" || refused == nil || !f.isOwn(refused.URL) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, f.Timeout/2)
	defer cancel()
	header, err := f.headerWith(ctx, s.AccessToken)
	if err != nil {
		return false
	}
	header.Set("User-Agent", httpwire.UserAgent)
	header.Set("Accept", "application/json, text/event-stream")
	header.Set("Content-Type", "application/json")
	req := refused.Clone(ctx)
	req.Header, req.Close = header, true
	if req.Body != nil {
		req.Body, req.ContentLength = io.NopCloser(strings.NewReader("{}")), 2
	}
	resp, err := f.http.Transport.RoundTrip(req) // follows no redirect
	if err != nil {
		return false
	}
	_ = resp.Body.Close()
	return resp.StatusCode == http.StatusUnauthorized || parseChallenge(resp.Header).errorCode == "invalid_token"
}
