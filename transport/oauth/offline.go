package oauth

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
)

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
