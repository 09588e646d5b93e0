//go:build !minimal

package oauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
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
	// Some issuers refuse a grant with 200 or 403. Without a code, that may be a gateway's page.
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
	seen := map[string]int{}
	isRepeat := func(scope string) bool { seen[scope]++; return seen[scope] > 1 }
	return slices.DeleteFunc(slices.Concat(before.Scopes, scopes), isRepeat)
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
	case !isBearerToken(granted.AccessToken) || slices.Contains(proofTypes, strings.ToLower(granted.Type)):
		return signIn{}, text.Errorf("%s gave a token that is not a bearer token", as.Issuer).WithHint(operatorHint)
	}
	s.AccessToken = granted.AccessToken
	s.RefreshToken = cmp.Or(granted.RefreshToken, s.RefreshToken)
	s.MetadataURL = cmp.Or(as.guards.url, s.MetadataURL)
	life, _ := time.ParseDuration(strings.Trim(string(granted.ExpiresIn), `"`) + "s")
	s.setLife(life)
	return s, nil
}

func isBearerToken(token string) bool {
	return !strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' })
}

// proofTypes are the tokens that are of no use by themselves. Any other type is an
// issuer's own name for a bearer token.
var proofTypes = []string{"dpop", "mac", "pop", "n_a"}

// The ways in which a client proves itself to the token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"

	// Not a standard name: Basic, with the id in the form too. Some issuers need that
	// and others refuse it, so it is tried last.
	authBasicWithID = "client_secret_basic+client_id"
)

// methodToRegister prefers the form to Basic: some issuers list both, and yet look
// for the client's id in the form alone.
func (as *authServer) methodToRegister() string {
	switch {
	case len(as.AuthMethods) == 0, slices.Contains(as.AuthMethods, authNone):
		return authNone
	case slices.Contains(as.AuthMethods, authPost):
		return authPost
	}
	return authBasic
}

// methodsFor lists the ways to send a client's secret, in the order to try them.
// Basic is RFC 8414's default.
func (as *authServer) methodsFor(s signIn) []string {
	switch {
	case s.AuthMethod != "":
		return []string{s.AuthMethod}
	case !slices.Contains(as.AuthMethods, authPost):
		return []string{authBasic}
	case !slices.Contains(as.AuthMethods, authBasic):
		return []string{authPost}
	}
	return []string{authBasic, authPost, authBasicWithID}
}

// postAsClient sends a grant with the client's proof. If it had to find the method,
// it notes the one that worked in s.
func (c *Client) postAsClient(ctx context.Context, as *authServer, s *signIn, grant url.Values) (status int, body []byte, err error) {
	target, err := c.secureURL("the token endpoint", as.TokenURL)
	if err != nil {
		return 0, nil, err
	}
	secret := s.ClientSecret
	if s.ClientID == c.opts.ClientID {
		secret = cmp.Or(c.opts.ClientSecret, secret)
	}
	methods := as.methodsFor(*s)
	if secret == "" {
		methods = []string{authNone}
	}
	for i, method := range methods {
		form := maps.Clone(grant)
		header := c.authenticate(method, s.ClientID, secret, form)
		status, body, err = c.exchange(ctx, http.MethodPost, target, header, form.Encode())
		if i > 0 && status/100 == 2 {
			s.AuthMethod = method
		}
		if err != nil || !refusalIn(status, body).isOfClient() {
			break
		}
	}
	return status, body, err
}

// isOfClient reports whether the issuer did not know who was asking. It checks that
// before it looks at a grant, which therefore is not spent.
func (e *tokenError) isOfClient() bool {
	if e.status != http.StatusBadRequest && e.status != http.StatusUnauthorized {
		return false
	}
	switch e.Code {
	case "invalid_client":
		return true
	case "unauthorized_client", "":
		return e.status == http.StatusUnauthorized
	case "invalid_request":
		return strings.Contains(e.Description, "client_id")
	}
	return false
}

// authenticate adds the client's proof to form, or to the header that it returns.
func (c *Client) authenticate(method, id, secret string, form url.Values) http.Header {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	if method == authNone || method == authPost || method == authBasicWithID {
		form.Set("client_id", id)
	}
	if method == authPost {
		form.Set("client_secret", secret)
	} else if method != authNone {
		proof := base64.StdEncoding.EncodeToString([]byte(escapeForBasic(id) + ":" + escapeForBasic(secret)))
		c.opts.Hide(proof)
		header.Set("Authorization", "Basic "+proof)
	}
	return header
}

// escapeForBasic writes a space as %20, since not every issuer reads + as one.
func escapeForBasic(s string) string {
	return strings.ReplaceAll(url.QueryEscape(s), "+", "%20")
}
