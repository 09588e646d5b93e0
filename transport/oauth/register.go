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
	return c.opts.ClientID != "" && !strings.HasPrefix(c.opts.ClientID, "https://")
}

// checkBinding keeps a pre-registered client, and its secret, from going to
// another issuer than the one that it has been used with.
func (c *Client) checkBinding(as *authServer, known ...signIn) error {
	for _, s := range known {
		if c.isPreRegistered() && s.ClientID == c.opts.ClientID && s.Issuer != as.Issuer {
			return text.Errorf("the server now names the issuer %.200q, but the client belongs to %.200q", as.Issuer, s.Issuer).
				WithHint("if you expect that, run `filter-mcp-tools logout` and use a client of the new issuer")
		}
	}
	return nil
}

// identify returns a sign-in that has only its client: the given one, the one
// that was registered before, or a new one with the scopes that it is allowed.
func (c *Client) identify(ctx context.Context, as *authServer, before signIn, redirect string, scopes []string) (signIn, error) {
	s := signIn{Issuer: as.Issuer, ClientID: c.opts.ClientID}
	switch {
	case c.isPreRegistered(), s.ClientID != "" && (as.TakesIDDocument || as.RegisterURL == ""):
		s.Given, s.NeedsSecret = true, c.opts.ClientSecret != ""
		return s, nil
	case before.RedirectURI == redirect && before.covers(scopes): // a server may hold a client to its first scopes
		s.ClientID, s.ClientSecret, s.AuthMethod, s.RedirectURI = before.ClientID, before.ClientSecret, before.AuthMethod, redirect
		return s, nil
	case as.RegisterURL == "":
		return s, text.Errorf("%s does not let clients register themselves", as.Issuer).WithHint(as.clientHint())
	}
	return c.register(ctx, as, redirect, scopes)
}

// registration is both the request and the reply of RFC 7591.
type registration struct {
	Name          string   `json:"client_name"`
	Type          string   `json:"application_type"`
	RedirectURIs  []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
	Scope         string   `json:"scope,omitempty"`
	ID            string   `json:"client_id,omitempty"`
	Secret        string   `json:"client_secret,omitempty"`
}

func (c *Client) register(ctx context.Context, as *authServer, redirect string, scopes []string) (signIn, error) {
	target, err := c.secureURL("the registration endpoint", as.RegisterURL)
	if err != nil {
		return signIn{}, err
	}
	method := as.methodToRegister()
	request, _ := json.Marshal(registration{
		Name: httpwire.UserAgent, Type: "native", RedirectURIs: []string{redirect}, AuthMethod: method, Scope: strings.Join(scopes, " "),
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	})
	status, body, err := c.exchange(ctx, http.MethodPost, target, http.Header{"Content-Type": {"application/json"}}, string(request))
	if err != nil {
		return signIn{}, err
	}
	var granted registration
	_ = json.Unmarshal(body, &granted) // only the id, the secret, the method and the scope matter
	if c.opts.Hide(granted.Secret); status/100 != 2 || granted.ID == "" {
		return signIn{}, text.Errorf("%s refused to register a client: %w", as.Issuer, refusalIn(status, body)).
			WithHint(as.clientHint())
	}
	if granted.AuthMethod == "" && method != authNone {
		granted.AuthMethod = method
	}
	return signIn{
		Issuer: as.Issuer, ClientID: granted.ID, ClientSecret: granted.Secret, AuthMethod: granted.AuthMethod,
		RedirectURI: redirect, Scopes: strings.Fields(granted.Scope),
	}, nil
}
