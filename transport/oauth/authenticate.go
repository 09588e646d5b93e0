package oauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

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
	switch method {
	case authNone:
		form.Set("client_id", id)
	case authPost:
		form.Set("client_id", id)
		form.Set("client_secret", secret)
	case authBasicWithID:
		form.Set("client_id", id)
		fallthrough
	default:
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
