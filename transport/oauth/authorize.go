//go:build !minimal

package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// The bounds on how often a server can have a browser opened.
const (
	maxAttempts   = 3
	attemptWindow = 10 * time.Minute
	coolDown      = 10 * time.Second // clients follow a failed probe with initialize at once
)

// attempts are the recent times that a browser was opened.
type attempts struct {
	mu       sync.Mutex
	times    []time.Time
	failure  error
	failedAt time.Time
}

// begin counts one more, or says why there may be none.
func (a *attempts) begin() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.times = slices.DeleteFunc(a.times, func(at time.Time) bool { return time.Since(at) > attemptWindow })
	switch {
	case time.Since(a.failedAt) < coolDown:
		return a.failure
	case len(a.times) >= maxAttempts:
		return text.Errorf("the server still refuses after %d sign-ins", maxAttempts).WithHint(loginHint)
	}
	a.times = append(a.times, time.Now())
	return nil
}

// fail returns the failure that stands for the cool-down: err, unless one does already.
func (a *attempts) fail(err error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.failedAt) >= coolDown {
		a.failure, a.failedAt = err, time.Now()
	}
	return a.failure
}

// askPerson signs in through a browser, and stores the result.
func (c *Client) askPerson(ctx context.Context, as *authServer, before signIn, asked challenge) (signIn, error) {
	stored, err := c.store.read()
	if err = cmp.Or(err, c.checkBinding(as, stored...)); err == nil {
		err = c.attempts.begin()
	}
	if err != nil {
		return signIn{}, err
	}
	s, failure := c.authorize(ctx, as, before, c.scopes(as, before, asked))
	if failure != nil && ctx.Err() != nil {
		return signIn{}, failure
	}
	err = c.store.update(context.WithoutCancel(ctx), 2*c.opts.Timeout, func(stored []signIn) (*signIn, error) {
		if failure == nil {
			return &s, nil
		}
		// The issuer may have forgotten the client, so the next try registers anew.
		if i := slices.IndexFunc(stored, func(old signIn) bool { return old.RedirectURI != "" && old.ClientID == before.ClientID }); i >= 0 {
			stored[i].RedirectURI = ""
			return new(stored[i]), nil
		}
		return nil, nil
	})
	if err = cmp.Or(failure, err); err != nil {
		return signIn{}, c.attempts.fail(err)
	}
	return s, nil
}

// codeFlow runs the code flow with PKCE.
func (c *Client) codeFlow(ctx context.Context, as *authServer, before signIn, scopes []string, addOffline bool) (signIn, error) {
	target, err := c.secureURL("the authorization endpoint", as.AuthorizeURL)
	if err != nil {
		return signIn{}, err
	}
	if !slices.Contains(as.PKCEMethods, "S256") {
		return signIn{}, text.Errorf("%s does not offer PKCE with S256, which MCP requires", as.Issuer).WithHint(operatorHint)
	}
	back := newCallback()
	defer back.close()
	if err := back.bind(c.opts, before.RedirectURI); err != nil {
		return signIn{}, err
	}

	if addOffline {
		scopes = append(slices.Clone(scopes), offlineScope)
	}
	s, err := c.identify(ctx, as, before, back.uri, scopes)
	if err != nil {
		return signIn{}, err
	}
	if addOffline && len(s.Scopes) > 0 && !slices.Contains(s.Scopes, offlineScope) {
		scopes = scopes[:len(scopes)-1] // the registration left it out
	}
	query := target.Query()
	if slices.Contains(scopes, offlineScope) {
		query.Set("prompt", "consent") // or an OpenID provider ignores that scope
	}
	if scopes != nil {
		query.Set("scope", strings.Join(scopes, " "))
	}
	for name, value := range c.opts.Params {
		query.Set(name, value)
	}
	verifier := rand.Text() + rand.Text()
	digest := sha256.Sum256([]byte(verifier))
	maps.Copy(query, url.Values{
		"response_type": {"code"}, "client_id": {s.ClientID}, "resource": {as.guards.Resource},
		"redirect_uri": {back.uri}, "state": {back.state},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(digest[:])}, "code_challenge_method": {"S256"},
	})
	target.RawQuery, target.Fragment = query.Encode(), ""

	response, err := back.await(ctx, target.String(), c.opts.Prompt)
	if err != nil {
		return signIn{}, err
	}
	code, err := as.codeIn(response)
	if err != nil {
		return signIn{}, err
	}
	c.opts.Hide(code)
	c.opts.Hide(verifier)
	s.Scopes = scopes
	form := url.Values{"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {back.uri}, "code_verifier": {verifier}}
	return c.requestToken(ctx, as, s, form, "check the client's id and secret, if you gave them, and "+loginHint)
}

// codeIn checks who sent a response before it believes anything in it (RFC 9207).
func (as *authServer) codeIn(response url.Values) (string, error) {
	switch issuer, named := response["iss"]; {
	case named && !slices.Equal(issuer, []string{as.Issuer}):
		return "", text.Errorf("the sign-in came back from another issuer than %s", as.Issuer).WithHint(operatorHint)
	case !named && as.SendsIssuer:
		return "", text.Errorf("the sign-in came back without the iss that %s promises", as.Issuer).WithHint(operatorHint)
	case response.Get("error") != "":
		refusal := &tokenError{Code: response.Get("error"), Description: response.Get("error_description")}
		return "", text.Errorf("the sign-in was refused: %w", refusal).WithHint("to try again, " + loginHint)
	case response.Get("code") == "":
		return "", text.Errorf("the sign-in came back without a code").WithHint(loginHint)
	}
	return response.Get("code"), nil
}

// offlineScope asks for a refresh token. That an issuer lists it does not mean that
// every client may have it.
const offlineScope = "offline_access"

// authorize signs in with offlineScope added if the issuer lists it, and without
// if the client turns out not to be allowed it.
func (c *Client) authorize(ctx context.Context, as *authServer, before signIn, scopes []string) (signIn, error) {
	if scopes == nil || !slices.Contains(as.Scopes, offlineScope) || slices.Contains(scopes, offlineScope) {
		return c.codeFlow(ctx, as, before, scopes, false)
	}
	s, err := c.codeFlow(ctx, as, before, scopes, true)
	if refusal, ok := errors.AsType[*tokenError](err); !ok || !refusal.mayBeOfOffline() {
		return s, err
	}
	c.opts.Prompt.Say("The issuer refused that, so this asks again without " + offlineScope + ".")
	return c.codeFlow(ctx, as, before, scopes, false)
}

func (e *tokenError) mayBeOfOffline() bool {
	switch e.Code {
	case "invalid_scope", "invalid_client_metadata":
		return true
	case "access_denied": // the person said no
		return false
	}
	return e.status < http.StatusInternalServerError && strings.Contains(strings.ToLower(e.Description), "offline")
}
