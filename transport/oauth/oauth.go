//go:build !minimal

// Package oauth signs in to an MCP server, and keeps the sign-in fresh. A Client
// is a httpwire.Credentials, so nothing else in the relay knows of tokens.
package oauth

import (
	"context"
	"crypto/x509"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

// Options configure a Client. The caller has used CheckParams and CheckRedirectURI.
type Options struct {
	Server *url.URL

	// ClientID is a pre-registered client, or an https URL for a client ID
	// metadata document. Without one, the Client registers itself.
	ClientID, ClientSecret string

	Scope             string // in place of what the server suggests
	Port              int    // for the callback; 0 for any
	ClientCredentials bool   // that grant, with no browser and no store

	// RedirectURI is the callback's whole URL, in place of Port. It must be on loopback.
	RedirectURI string

	// Params are added to the sign-in's URL, or to the client-credentials grant.
	Params map[string]string

	RootCAs *x509.CertPool
	Timeout time.Duration        // for each request to an authorization server
	Headers httpwire.Credentials // others that the server wants

	// Hide is given each token and secret, before it can appear in an error.
	Hide func(secret string)

	Prompt
}

// Prompt is how a Client reaches the person who signs in.
type Prompt struct {
	// Say gets instructions, and the URL to open.
	Say func(line string)

	// Pasted, if not nil, may bring the URL that the browser was sent back to.
	Pasted io.Reader

	// Unseen means that nobody may read what is said, so a sign-in for which no
	// browser opens is not waited for long.
	Unseen bool

	// BrowserEnv, if not nil, is the whole environment of the browser.
	BrowserEnv []string

	// Absent, if not nil, is the error for a sign-in that needs a person. No browser opens.
	Absent error
}

// Client holds the sign-in for one server. Its methods may be called concurrently.
type Client struct {
	Options
	http     *http.Client
	store    *store                 // It is nil with ClientCredentials.
	current  atomic.Pointer[signIn] // It is never nil.
	afresh   atomic.Bool            // The stored sign-in is to be replaced.
	attempts attempts

	// turn is held by the one request that renews for all. It guards the fields below.
	turn    sync.Mutex
	last    httpwire.Renewal
	setback setback
}

// New returns a Client with the stored sign-in, if there is one. It contacts nobody.
func New(opts Options) (*Client, error) {
	c := &Client{Options: opts}
	c.http = &http.Client{Transport: httpwire.NewTransport(opts.RootCAs, opts.Timeout), Timeout: opts.Timeout, CheckRedirect: c.checkRedirect}
	c.current.Store(new(signIn))
	opts.Hide(opts.ClientSecret)
	_, err := c.secureURL("the server's URL", opts.Server.String())
	if err != nil || opts.ClientCredentials {
		return c, err
	}
	c.store, err = storeFor(opts)
	if err != nil {
		return nil, err
	}
	stored, err := c.store.read()
	c.current.Store(new(c.pick(stored, "")))
	return c, err
}

// Header returns the other headers, and the token if there is one. It first
// refreshes a token that is about to end, but never opens a browser.
func (c *Client) Header(ctx context.Context) (http.Header, error) {
	c.keepFresh(ctx)
	return c.headerWith(ctx, c.current.Load().AccessToken)
}

func (c *Client) headerWith(ctx context.Context, token string) (http.Header, error) {
	others, err := c.Headers.Header(ctx)
	header := http.Header{}
	maps.Copy(header, others)
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return header, err
}

// ownParams are those that the flow sets, or that would override what it sets.
var ownParams = []string{
	"client_assertion", "client_assertion_type", "client_id", "client_secret", "code", "code_challenge",
	"code_challenge_method", "code_verifier", "grant_type", "redirect_uri", "refresh_token", "request",
	"request_uri", "resource", "response_mode", "response_type", "scope", "state",
}

// CheckParams says why params cannot be Options.Params, if so.
func CheckParams(params map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		switch {
		case name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' }):
			return text.Error("an OAuth parameter's name is empty or has a space", "write it as in access_type=offline")
		case slices.Contains(ownParams, strings.ToLower(name)):
			return text.Errorf("the OAuth parameter %q would replace what the sign-in sets itself", name).
				WithHint("see --oauth-scope, --oauth-client-id and --oauth-redirect-uri")
		}
	}
	return nil
}
