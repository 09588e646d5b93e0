//go:build !minimal

package oauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

const loginHint = "run `filter-mcp-tools login` with the same server flags or config"

// refusal is an issuer's. It has only the two standard members, as the rest of a body may hold tokens.
type refusal struct {
	status      int
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e refusal) succeeded() bool { return e.status/100 == 2 }

func (e refusal) Error() string {
	said := cmp.Or(e.Code, fmt.Sprintf("HTTP %d", e.status))
	if e.Description != "" && len(e.Description) < 1000 { // a cut could leave half a secret
		said += " (" + e.Description + ")"
	}
	return said
}

// isFinal reports whether the grant is dead, and not just the server unwell.
func (e refusal) isFinal() bool {
	switch e.Code {
	case "invalid_grant":
		return true
	case "temporarily_unavailable", "server_error":
		return false
	case "": // With another status, this may be a gateway's page.
		return e.hasStandardStatus()
	}
	return e.hasStandardStatus() || e.succeeded() || e.status == http.StatusForbidden
}

// hasStandardStatus is true of the two that RFC 6749 gives to refusals.
func (e refusal) hasStandardStatus() bool {
	return e.status == http.StatusBadRequest || e.status == http.StatusUnauthorized
}

// scopesToAsk picks what to ask for: the user's choice, else the challenge's, else all
// that the server names. A step-up adds to what was asked for before.
func (f *flow) scopesToAsk(before signIn) []string {
	scopes := strings.Fields(f.Scope)
	if len(scopes) == 0 || f.stepUp {
		scopes = append(scopes, f.wantedScopes...)
	}
	if len(scopes) == 0 {
		scopes = f.resource.Scopes
	}
	seen := map[string]int{}
	isRepeat := func(scope string) bool { seen[scope]++; return seen[scope] > 1 }
	return slices.DeleteFunc(slices.Concat(before.Scopes, scopes), isRepeat)
}

func (f *flow) clientCredentials(ctx context.Context) (signIn, error) {
	before := *f.current.Load()
	if err := f.checkBinding(before); err != nil {
		return signIn{}, err
	}
	s := signIn{Issuer: f.Issuer, ClientID: f.ClientID, AuthMethod: before.AuthMethod, Scopes: f.scopesToAsk(before)}
	form := url.Values{"grant_type": {"client_credentials"}}
	f.addChoices(form, s.Scopes)
	return f.requestToken(ctx, s, form, "check the client's id, secret and scopes")
}

// addChoices adds the scopes and the user's own parameters to a request.
func (c *Client) addChoices(request url.Values, scopes []string) {
	if scopes != nil {
		request.Set("scope", strings.Join(scopes, " "))
	}
	for name, value := range c.Params {
		request.Set(name, value)
	}
}

// requestToken returns s with the tokens that a grant gives, or else as it was. If it
// has to find out how the client must prove itself, it notes that too.
func (f *flow) requestToken(ctx context.Context, s signIn, grant url.Values, hint string) (_ signIn, err error) {
	grant.Set("resource", f.resource.Resource)
	secret := s.ClientSecret
	if s.ClientID == f.ClientID {
		secret = cmp.Or(f.ClientSecret, secret)
	}
	var granted reply
	for i, method := range f.methodsFor(s, secret) {
		form := maps.Clone(grant)
		header := f.authenticate(method, s.ClientID, secret, form)
		if granted, err = f.post(ctx, "the token endpoint", f.TokenURL, header, form.Encode()); err != nil {
			return s, err
		}
		if i > 0 && granted.succeeded() {
			s.AuthMethod = method
		}
		if !granted.isOfClient() {
			break
		}
	}
	switch {
	case !granted.succeeded() || granted.AccessToken == "":
		return s, text.Errorf("%s gave no token: %w", f.Issuer, granted.refusal).WithHint(hint)
	case !httpwire.IsPrintable(granted.AccessToken) || slices.Contains(proofTypes, strings.ToLower(granted.TokenType)):
		return s, operatorError("%s gave a token that is not a bearer token", f.Issuer)
	}
	s.AccessToken = granted.AccessToken
	s.RefreshToken = cmp.Or(granted.RefreshToken, s.RefreshToken)
	s.MetadataURL = cmp.Or(f.metadataURL, s.MetadataURL)
	s.ExpiresAt, s.RefreshAt = time.Time{}, time.Time{}
	if life, _ := time.ParseDuration(strings.Trim(string(granted.ExpiresIn), `"`) + "s"); life > 0 {
		s.ExpiresAt = time.Now().Add(life).UTC().Truncate(time.Millisecond)
		s.RefreshAt = s.ExpiresAt.Add(-min(life/4, maxLead))
	}
	return s, nil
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
func (as *authServer) methodsFor(s signIn, secret string) []string {
	switch {
	case secret == "":
		return []string{authNone}
	case s.AuthMethod != "":
		return []string{s.AuthMethod}
	case !slices.Contains(as.AuthMethods, authPost):
		return []string{authBasic}
	case !slices.Contains(as.AuthMethods, authBasic):
		return []string{authPost}
	}
	return []string{authBasic, authPost, authBasicWithID}
}

// isOfClient reports whether the issuer did not know who was asking. It checks that
// before it looks at a grant, which therefore is not spent.
func (e refusal) isOfClient() bool {
	if !e.hasStandardStatus() {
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
		c.Hide(proof)
		header.Set("Authorization", "Basic "+proof)
	}
	return header
}

// escapeForBasic writes a space as %20, since not every issuer reads + as one.
func escapeForBasic(s string) string {
	return strings.ReplaceAll(url.QueryEscape(s), "+", "%20")
}
