package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

const loginHint = "run `filter-mcp-tools login` with the same server flags or config"

// tokenError is an authorization server's refusal.
type tokenError struct {
	status      int
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

// refusalIn quotes only the two standard members: the rest of a body may hold tokens.
func refusalIn(status int, body []byte) *tokenError {
	e := &tokenError{status: status}
	_ = json.Unmarshal(body, e)
	return e
}

func (e *tokenError) Error() string {
	said := cmp.Or(e.Code, fmt.Sprintf("HTTP %d", e.status))
	if e.Description != "" && len(e.Description) < 1000 { // a cut could leave half a secret
		said += " (" + e.Description + ")"
	}
	return said
}

// isFinal reports whether the grant is dead, and not just the server unwell.
func (e *tokenError) isFinal() bool {
	if e.Code == "temporarily_unavailable" || e.Code == "server_error" {
		return false
	}
	return e.Code == "invalid_grant" || e.status == http.StatusBadRequest || e.status == http.StatusUnauthorized ||
		e.Code != "" && (e.status/100 == 2 || e.status == http.StatusForbidden)
}

// scopes picks what to ask for: the user's choice, else the challenge's, else all
// that the server names. A step-up adds to what was asked for before.
func (c *Client) scopes(as *authServer, before signIn, asked challenge) []string {
	scopes := strings.Fields(c.opts.Scope)
	if len(scopes) == 0 || asked.stepUp {
		scopes = append(scopes, asked.scopes...)
	}
	if len(scopes) == 0 {
		scopes = as.guards.Scopes
	}
	var union []string
	for _, scope := range slices.Concat(before.Scopes, scopes) {
		if !slices.Contains(union, scope) {
			union = append(union, scope)
		}
	}
	return union
}

func (c *Client) clientCredentials(ctx context.Context, as *authServer, asked challenge) (signIn, error) {
	before := *c.current.Load()
	if err := c.checkBinding(as, before); err != nil {
		return signIn{}, err
	}
	s := signIn{Issuer: as.Issuer, ClientID: c.opts.ClientID, AuthMethod: before.AuthMethod, Scopes: c.scopes(as, before, asked)}
	form := url.Values{"grant_type": {"client_credentials"}}
	for name, value := range c.opts.Params {
		form.Set(name, value)
	}
	if s.Scopes != nil {
		form.Set("scope", strings.Join(s.Scopes, " "))
	}
	return c.requestToken(ctx, as, s, form, "check the client's id, secret and scopes")
}

// refresh is not cancelled with ctx: once it is sent, its answer is the only copy
// of the next refresh token.
func (c *Client) refresh(ctx context.Context, as *authServer, s signIn) (signIn, error) {
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {s.RefreshToken}}
	return c.requestToken(context.WithoutCancel(ctx), as, s, form, "try again later, or "+loginHint)
}

// requestToken returns s with the tokens that a grant gives.
func (c *Client) requestToken(ctx context.Context, as *authServer, s signIn, form url.Values, hint string) (signIn, error) {
	form.Set("resource", as.guards.Resource)
	status, body, err := c.postAsClient(ctx, as, &s, form)
	if err != nil {
		return signIn{}, err
	}
	var granted struct {
		AccessToken  string          `json:"access_token"`
		RefreshToken string          `json:"refresh_token"`
		Type         string          `json:"token_type"`
		ExpiresIn    json.RawMessage `json:"expires_in"` // some servers quote it
	}
	_ = json.Unmarshal(body, &granted) // what matters is checked below
	c.opts.Hide(granted.AccessToken)
	c.opts.Hide(granted.RefreshToken)
	switch {
	case status/100 != 2 || granted.AccessToken == "":
		return signIn{}, text.Errorf("%s gave no token: %w", as.Issuer, refusalIn(status, body)).WithHint(hint)
	case !isBearerToken(granted.AccessToken) || needsProof(granted.Type):
		return signIn{}, text.Errorf("%s gave a token that is not a bearer token", as.Issuer).WithHint(operatorHint)
	}
	s.AccessToken = granted.AccessToken
	s.RefreshToken = cmp.Or(granted.RefreshToken, s.RefreshToken)
	s.MetadataURL = cmp.Or(as.metadataURL, s.MetadataURL)
	life, _ := time.ParseDuration(strings.Trim(string(granted.ExpiresIn), `"`) + "s")
	s.setLife(life)
	return s, nil
}

func isBearerToken(token string) bool {
	return !strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' })
}

// needsProof reports whether a token of this type is of no use by itself. Any other
// word is an issuer's own name for a bearer token.
func needsProof(tokenType string) bool {
	return slices.Contains([]string{"dpop", "mac", "pop", "n_a"}, strings.ToLower(tokenType))
}
