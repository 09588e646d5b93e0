package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// The bounds on how often a server can have a browser opened.
const (
	maxAttempts   = 3
	attemptWindow = 10 * time.Minute
	coolDown      = 10 * time.Second // clients follow a failed probe with initialize at once
)

// askPerson signs in through a browser, and stores the result. It needs c.turn.
func (c *Client) askPerson(ctx context.Context, as *authServer, before signIn, asked challenge) (signIn, error) {
	c.attempts = slices.DeleteFunc(c.attempts, func(at time.Time) bool { return time.Since(at) > attemptWindow })
	switch {
	case time.Since(c.failedAt) < coolDown:
		return signIn{}, c.failure
	case len(c.attempts) >= maxAttempts:
		return signIn{}, text.Errorf(loginHint, "the server still refuses after %d sign-ins", maxAttempts)
	}
	c.attempts = append(c.attempts, time.Now())
	stored, err := c.store.read()
	if err == nil {
		err = c.checkBinding(as, stored...)
	}
	var s signIn
	if err == nil {
		s, err = c.authorize(ctx, as, before, c.scopes(as, before, asked))
	}
	if err == nil {
		err = c.store.update(context.WithoutCancel(ctx), 2*c.opts.Timeout, func([]signIn) (*signIn, error) { return &s, nil })
	}
	if err != nil && ctx.Err() == nil {
		return s, c.noteFailure(err)
	}
	return s, err
}

func (c *Client) noteFailure(err error) error {
	c.failure, c.failedAt = err, time.Now()
	return err
}

// authorize runs the code flow with PKCE.
func (c *Client) authorize(ctx context.Context, as *authServer, before signIn, scopes []string) (signIn, error) {
	target, err := c.secureURL("the authorization endpoint", as.AuthorizeURL)
	if err != nil {
		return signIn{}, err
	}
	if !slices.Contains(as.PKCEMethods, "S256") {
		return signIn{}, text.Errorf(operatorHint, "%s does not offer PKCE with S256, which MCP requires", as.Issuer)
	}
	back, err := c.listen(before.RedirectURI)
	if err != nil {
		return signIn{}, err
	}
	defer back.close()

	const offline = "offline_access"
	query := target.Query()
	if scopes != nil && slices.Contains(as.Scopes, offline) && !slices.Contains(scopes, offline) {
		scopes = append(scopes, offline)
	}
	if slices.Contains(scopes, offline) {
		query.Set("prompt", "consent") // or an OpenID provider ignores that scope
	}
	if scopes != nil {
		query.Set("scope", strings.Join(scopes, " "))
	}
	s, err := c.identify(ctx, as, before, back.uri, scopes)
	if err != nil {
		return signIn{}, err
	}
	verifier := rand.Text() + rand.Text()
	digest := sha256.Sum256([]byte(verifier))
	for name, value := range map[string]string{
		"response_type": "code", "client_id": s.ClientID, "redirect_uri": back.uri, "state": back.state, "resource": as.guards.Resource,
		"code_challenge": base64.RawURLEncoding.EncodeToString(digest[:]), "code_challenge_method": "S256",
	} {
		query.Set(name, value)
	}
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
		return "", text.Errorf(operatorHint, "the sign-in came back from another issuer than %s", as.Issuer)
	case !named && as.SendsIssuer:
		return "", text.Errorf(operatorHint, "the sign-in came back without the iss that %s promises", as.Issuer)
	case response.Get("error") != "":
		refusal := &tokenError{Code: response.Get("error"), Description: response.Get("error_description")}
		return "", text.Errorf("to try again, "+loginHint, "the sign-in was refused: %w", refusal)
	case response.Get("code") == "":
		return "", text.Errorf(loginHint, "the sign-in came back without a code")
	}
	return response.Get("code"), nil
}
