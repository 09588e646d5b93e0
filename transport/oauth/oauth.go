// Package oauth signs in to an MCP server, and keeps the sign-in fresh. A Client
// is a transport.Credentials, so nothing else in the relay knows of tokens.
package oauth

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/web"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// Options configure a Client. Only Server is required.
type Options struct {
	Server *url.URL

	// ClientID is a pre-registered client, or an https URL for a client ID
	// metadata document. Without one, the Client registers itself.
	ClientID, ClientSecret string

	Scope             string // in place of what the server suggests
	Port              int    // for the callback; 0 for any
	ClientCredentials bool   // that grant, with no browser and no store

	RootCAs *x509.CertPool
	Timeout time.Duration         // for each request to an authorization server
	Headers transport.Credentials // others that the server wants

	// Hide is given each token and secret, before it can appear in an error.
	Hide func(secret string)

	Prompt Prompt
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
}

// Client holds the sign-in for one server. Its methods may be called concurrently.
type Client struct {
	opts    Options
	http    *http.Client
	store   store
	current atomic.Pointer[signIn] // never nil

	// turn is held through a renewal, and guards what follows.
	turn     chan struct{}
	afresh   bool // the stored sign-in is to be replaced
	attempts []time.Time
	failure  error // of the last attempt in a browser
	failedAt time.Time
}

// New returns a Client with the stored sign-in, if there is one. It contacts nobody.
func New(opts Options) (*Client, error) {
	opts.Timeout = cmp.Or(opts.Timeout, transport.DefaultTimeout)
	if opts.Hide == nil {
		opts.Hide = func(string) {}
	}
	if opts.Prompt.Say == nil {
		opts.Prompt.Say = func(string) {}
	}
	c := &Client{opts: opts, turn: make(chan struct{}, 1)}
	c.http = &http.Client{Transport: web.Transport(opts.RootCAs, opts.Timeout), Timeout: opts.Timeout, CheckRedirect: c.checkRedirect}
	c.current.Store(new(signIn))
	opts.Hide(opts.ClientSecret)
	if _, err := c.secureURL("the server's URL", opts.Server.String()); err != nil || opts.ClientCredentials {
		return c, err
	}
	var err error
	if c.store, err = storeFor(opts.Server, opts.Hide); err != nil {
		return nil, err
	}
	stored, err := c.store.read()
	if len(stored) > 0 && c.fits(stored[0]) {
		c.current.Store(&stored[0])
	}
	return c, err
}

// fits reports whether a stored sign-in is one that the options ask for.
func (c *Client) fits(s signIn) bool {
	return (!c.isPreRegistered() || s.ClientID == c.opts.ClientID) && s.covers(strings.Fields(c.opts.Scope))
}

// Header returns the other headers, and the token if there is one.
func (c *Client) Header(ctx context.Context) (http.Header, error) {
	header := http.Header{}
	if c.opts.Headers != nil {
		others, err := c.opts.Headers.Header(ctx)
		if err != nil {
			return nil, err
		}
		maps.Copy(header, others)
	}
	if token := c.current.Load().AccessToken; token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return header, nil
}

// Renew answers a 401, or a 403 that asks for more scope. It tries, in order: a
// token that another request or process has got, a refresh, and a sign-in.
func (c *Client) Renew(ctx context.Context, sent http.Header, refusal *http.Response) (bool, error) {
	asked := parseChallenge(refusal.Header)
	asked.stepUp = refusal.StatusCode == http.StatusForbidden
	if asked.stepUp && asked.errorCode != "insufficient_scope" {
		return false, nil
	}
	if c.opts.Headers != nil {
		if _, err := c.opts.Headers.Renew(ctx, sent, refusal); err != nil {
			return false, err
		}
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	now, err := c.Header(ctx)
	current := c.current.Load()
	switch covered := current.covers(asked.scopes); {
	case err != nil:
		return false, err
	case !maps.EqualFunc(now, sent, slices.Equal) && (covered || !asked.stepUp):
		return true, nil
	case asked.stepUp && covered && current.AccessToken != "":
		return false, nil // they were asked for already, and not granted
	}
	return true, c.renew(ctx, asked)
}

// Login replaces the sign-in with a new one. It calls probe, which should make a
// request with the Client, so that the server's challenge can say how.
func (c *Client) Login(ctx context.Context, probe func() error) error {
	c.turn <- struct{}{}
	c.afresh = true
	c.current.Store(new(signIn))
	<-c.turn
	refusal := probe()
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	if !c.afresh {
		return nil
	}
	if refusal != nil {
		return refusal
	}
	return c.renew(ctx, challenge{}) // it challenges only some requests
}

// renew needs c.turn.
func (c *Client) renew(ctx context.Context, asked challenge) error {
	as, err := c.discover(ctx, asked)
	if err != nil {
		return err
	}
	var renewed signIn
	if c.opts.ClientCredentials {
		renewed, err = c.clientCredentials(ctx, as, asked)
	} else {
		renewed, err = c.fromStoreOrPerson(ctx, as, asked)
	}
	if err == nil {
		c.afresh = false
		c.current.Store(&renewed)
	}
	return err
}

func (c *Client) fromStoreOrPerson(ctx context.Context, as *authServer, asked challenge) (signIn, error) {
	if c.afresh {
		return c.askPerson(ctx, as, signIn{}, asked)
	}
	stored, usable, err := c.fromStore(ctx, as, asked)
	if usable || err != nil {
		return stored, err
	}
	browser, err := c.store.lockBrowser(ctx)
	if err != nil {
		return signIn{}, err
	}
	defer browser.release()
	// Whoever had the browser may have signed in for this process too.
	if stored, usable, err = c.fromStore(ctx, as, asked); usable || err != nil {
		return stored, err
	}
	if browser.failedMeanwhile {
		return signIn{}, c.noteFailure(text.Errorf(loginHint, "the sign-in that another relay opened did not succeed"))
	}
	renewed, err := c.askPerson(ctx, as, stored, asked)
	if err != nil && ctx.Err() == nil {
		browser.markFailed()
	}
	return renewed, err
}

// fromStore returns the stored sign-in for this issuer, refreshed if need be, and
// whether its token is worth a try. One lock covers the read, the refresh and the
// write, since a refresh token may work only once.
func (c *Client) fromStore(ctx context.Context, as *authServer, asked challenge) (s signIn, usable bool, err error) {
	err = c.store.update(ctx, 2*c.opts.Timeout, func(stored []signIn) (*signIn, error) {
		i := slices.IndexFunc(stored, func(s signIn) bool { return s.Issuer == as.Issuer })
		if i < 0 {
			return nil, c.checkBinding(as, stored...)
		}
		if !c.fits(stored[i]) {
			return nil, nil
		}
		if s = stored[i]; asked.stepUp && !s.covers(asked.scopes) {
			return nil, nil
		}
		if usable = s.isLive() && s.AccessToken != c.current.Load().AccessToken; usable || s.RefreshToken == "" {
			return nil, nil
		}
		refreshed, err := c.refresh(ctx, as, s)
		if refusal, ok := errors.AsType[*tokenError](err); ok && refusal.isFinal() {
			if refusal.Code == "invalid_client" {
				s.RedirectURI = "" // so that it registers again
			}
			return nil, nil
		}
		if err != nil {
			return nil, err // the server may be back soon, so nobody is signed out
		}
		s, usable = refreshed, true
		return &s, nil
	})
	return s, usable, err
}
