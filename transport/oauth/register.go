//go:build !minimal

package oauth

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

// clientHint says how to get a client from an issuer that registers none.
func (as *authServer) clientHint() string {
	const flags = "--oauth-client-id and --oauth-port or --oauth-redirect-uri"
	if as.TakesIDDocument {
		return "it takes client ID metadata documents: publish one, and pass its https URL with " + flags
	}
	return "register a client with the provider, and pass " + flags
}

func (c *Client) isPreRegistered() bool {
	return c.ClientID != "" && !strings.HasPrefix(c.ClientID, "https://")
}

// checkBinding keeps a pre-registered client, and its secret, from going to
// another issuer than the one that it has been used with.
func (f *flow) checkBinding(known ...signIn) error {
	for _, s := range known {
		if f.isPreRegistered() && s.ClientID == f.ClientID && s.Issuer != f.Issuer {
			return text.Errorf("the server now names the issuer %.200q, but the client belongs to %.200q", f.Issuer, s.Issuer).
				WithHint("if you expect that, run `filter-mcp-tools logout` and use a client of the new issuer")
		}
	}
	return nil
}

// identify returns a sign-in that has only its client: the given one, the one
// that was registered before, or a new one with the scopes that it is allowed.
func (f *flow) identify(ctx context.Context, before signIn, redirect string, scopes []string) (signIn, error) {
	s := signIn{Issuer: f.Issuer, ClientID: f.ClientID}
	usesDocument := f.TakesIDDocument || f.RegisterURL == ""
	switch {
	case f.isPreRegistered(), s.ClientID != "" && usesDocument:
		s.Given, s.NeedsSecret = true, f.ClientSecret != ""
		return s, nil
	case before.RedirectURI == redirect && before.covers(scopes): // a server may hold a client to its first scopes
		before.Scopes, before.RefreshToken = nil, ""
		return before, nil
	case f.RegisterURL == "":
		return s, text.Errorf("%s does not let clients register themselves", f.Issuer).WithHint(f.clientHint())
	}
	return f.register(ctx, redirect, scopes)
}

// registration is the request of RFC 7591.
type registration struct {
	Name          string   `json:"client_name"`
	Type          string   `json:"application_type"`
	RedirectURIs  []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
	Scope         string   `json:"scope,omitempty"`
}

func (f *flow) register(ctx context.Context, redirect string, scopes []string) (signIn, error) {
	method := f.methodToRegister()
	request, _ := json.Marshal(registration{
		Name: httpwire.UserAgent, Type: "native", RedirectURIs: []string{redirect}, AuthMethod: method, Scope: strings.Join(scopes, " "),
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	})
	header := http.Header{"Content-Type": {"application/json"}}
	granted, err := f.post(ctx, "the registration endpoint", f.RegisterURL, header, string(request))
	if err != nil {
		return signIn{}, err
	}
	if !granted.succeeded() || granted.ClientID == "" {
		return signIn{}, text.Errorf("%s refused to register a client: %w", f.Issuer, granted.refusal).WithHint(f.clientHint())
	}
	if granted.AuthMethod == "" && method != authNone {
		granted.AuthMethod = method
	}
	return signIn{
		Issuer: f.Issuer, ClientID: granted.ClientID, ClientSecret: granted.ClientSecret, AuthMethod: granted.AuthMethod,
		RedirectURI: redirect, Scopes: strings.Fields(granted.Scope),
	}, nil
}
