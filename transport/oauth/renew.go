//go:build !minimal

package oauth

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// Renew answers a 401, or a 403 that asks for more scope. It tries, in order: a
// token that another request or process has got, a refresh, and a sign-in.
func (c *Client) Renew(ctx context.Context, sent http.Header, refusal *http.Response) (bool, error) {
	asked := parseChallenge(refusal.Header)
	asked.refused = strings.TrimPrefix(sent.Get("Authorization"), "Bearer ")
	asked.request = refusal.Request
	if refusal.StatusCode == http.StatusForbidden && asked.errorCode != "invalid_token" {
		if asked.stepUp = asked.errorCode == "insufficient_scope"; !asked.stepUp {
			return false, nil
		}
	}
	if c.opts.Headers != nil {
		if _, err := c.opts.Headers.Renew(ctx, sent, refusal); err != nil {
			return false, err
		}
	}
	if !c.awaitTurn(ctx) {
		return false, context.Cause(ctx)
	}
	hasTurn := true
	endTurn := sync.OnceFunc(func() { hasTurn = false; <-c.turn })
	defer endTurn()
	current := c.current.Load()
	now, err := c.headerWith(ctx, current.AccessToken)
	switch covered := current.covers(asked.scopes); {
	case err != nil:
		return false, err
	// The headers have changed since this request was sent, so it can simply go again.
	case !maps.EqualFunc(now, sent, slices.Equal) && (covered || !asked.stepUp):
		return true, nil
	case asked.stepUp && covered && current.AccessToken != "":
		return false, nil // they were asked for already, and not granted
	case c.last.Serves(ctx) && (c.last.Err != nil || !asked.stepUp):
		return true, c.last.Err
	}
	err = c.renew(ctx, asked, endTurn)
	// A scope that the issuer refuses says nothing of what other requests need.
	if _, isRefused := errors.AsType[*tokenError](err); hasTurn && (!asked.stepUp || !isRefused) {
		c.last = wire.Renewal{At: time.Now(), Err: err}
	}
	return true, err
}

// awaitTurn waits until no other request is renewing, and fails if ctx ends first.
func (c *Client) awaitTurn(ctx context.Context) bool {
	select {
	case c.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// Login replaces the sign-in with a new one. It calls probe, which should make a
// request with the Client, so that the server's challenge can say how.
func (c *Client) Login(ctx context.Context, probe func() error) error {
	c.afresh.Store(true)
	c.current.Store(new(signIn))
	switch err := probe(); {
	case err == nil && c.afresh.Load(): // it challenges only some requests
		return c.renew(ctx, challenge{}, func() {})
	case err != nil && !c.afresh.Load():
		return text.Errorf("the issuer gave a token, but with it %w", err).WithHint(operatorHint)
	default:
		return err
	}
}

// CanRefresh reports whether the sign-in can outlast its token without a person.
func (c *Client) CanRefresh() bool {
	return c.opts.ClientCredentials || c.current.Load().RefreshToken != ""
}

// renew calls endTurn before it waits for a person, so that no refresh waits too.
func (c *Client) renew(ctx context.Context, asked challenge, endTurn func()) error {
	as, err := c.discover(ctx, asked)
	if err != nil {
		return err
	}
	var s signIn
	switch {
	case c.opts.ClientCredentials:
		s, err = c.clientCredentials(ctx, as, asked)
	case c.afresh.Load():
		s, err = c.askPerson(ctx, as, signIn{}, asked)
		if kept := c.store.unsaved.Load(); err == nil && kept != nil {
			err = kept.why // a login is of no use unless it is saved
		}
	default:
		if s, err = c.fromStore(ctx, as, asked); err == nil && !s.answers(asked) {
			endTurn()
			s, err = c.awaitSignIn(ctx, as, asked)
		}
	}
	if err == nil {
		c.afresh.Store(false)
		c.current.Store(&s)
	}
	return err
}

// answers reports whether s is worth a try after a challenge.
func (s signIn) answers(asked challenge) bool {
	return s.AccessToken != "" && s.AccessToken != asked.refused && s.isLive() && (!asked.stepUp || s.covers(asked.scopes))
}

// pick returns the latest stored sign-in with this issuer and client, or else
// none. If it lacks a configured scope, it comes without its tokens.
func (c *Client) pick(stored []signIn, issuer string) signIn {
	for _, s := range stored {
		if cmp.Or(issuer, s.Issuer) == s.Issuer && (!c.isPreRegistered() || s.ClientID == c.opts.ClientID) {
			if !s.covers(strings.Fields(c.opts.Scope)) {
				s.AccessToken, s.RefreshToken = "", ""
			}
			return s
		}
	}
	return signIn{}
}

func (c *Client) lacksSecret(s signIn) bool { return s.NeedsSecret && c.opts.ClientSecret == "" }

// fromStore returns the stored sign-in, refreshed if that may answer the challenge.
// One lock covers the read, the refresh and the write, since a refresh token may
// work only once.
func (c *Client) fromStore(ctx context.Context, as *authServer, asked challenge) (s signIn, err error) {
	err = c.store.update(ctx, 2*c.opts.Timeout, func(stored []signIn) (*signIn, error) {
		s = c.pick(stored, as.Issuer)
		switch setback := c.setback.Load(); {
		case s.answers(asked) && !c.hasEnded(ctx, s, asked.request):
			return nil, nil // another relay has renewed it
		case s.RefreshToken == "", asked.stepUp && !s.covers(asked.scopes):
			return nil, nil // only a person can help, since a refresh adds no scope
		case setback.holds(s) && setback.barsRenewal():
			return nil, setback.err // the clock has only just tried
		case c.lacksSecret(s):
			return nil, text.Errorf("the sign-in cannot be refreshed without the secret of the client %.100q", s.ClientID).
				WithHint("pass the --oauth-client-id and --oauth-client-secret-env that login had")
		}
		refreshed, err := c.refresh(ctx, as, s)
		switch refusal, ok := errors.AsType[*tokenError](err); {
		case err == nil:
			s = refreshed
		case !ok || !refusal.isFinal():
			return nil, err // the server may be back soon, so nobody is signed out
		case refusal.Code == "invalid_client":
			s.AccessToken, s.RefreshToken, s.RedirectURI = "", "", "" // without the URI, it registers again
		default:
			s.AccessToken, s.RefreshToken = "", ""
		}
		return &s, nil
	})
	return s, err
}

// awaitSignIn opens a browser once no other relay has one open, and ends early if
// anyone else signs in meanwhile.
func (c *Client) awaitSignIn(ctx context.Context, as *authServer, asked challenge) (signIn, error) {
	if c.opts.Prompt.Absent != nil {
		return signIn{}, c.opts.Prompt.Absent
	}
	latest := func() signIn {
		stored, _ := c.store.read() // askPerson reports a failure
		return c.pick(stored, as.Issuer)
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		for !latest().answers(asked) && waiting.Err() == nil {
			time.Sleep(250 * time.Millisecond)
		}
	}()
	lock, failedMeanwhile, err := c.store.lockBrowser(waiting)
	if err == nil {
		defer func() { _ = lock.Close() }()
	}
	before := latest()
	switch {
	case before.answers(asked):
		return before, nil
	case err != nil:
		return signIn{}, err
	case failedMeanwhile:
		failure := text.Errorf("the sign-in that another relay opened did not succeed").WithHint(loginHint)
		return signIn{}, c.attempts.fail(failure)
	}
	s, err := c.askPerson(waiting, as, before, asked)
	if other := latest(); err != nil && other.answers(asked) {
		return other, nil
	}
	if err != nil && ctx.Err() == nil {
		_, _ = lock.WriteAt([]byte("\n"), 0) // this tells those who wait that it failed
	}
	return s, err
}

// challenge is what a server's refusal asks for.
type challenge struct {
	metadataURL string
	errorCode   string
	scopes      []string
	stepUp      bool
	refused     string        // the token that was sent
	request     *http.Request // that it went with
}

// parseChallenge reads the Bearer challenge among any others.
func parseChallenge(header http.Header) (c challenge) {
	part := regexp.MustCompile(`([\w-]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	escape := regexp.MustCompile(`\\(.)`)
	isBearer := false
	for _, found := range part.FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ","), -1) {
		value := escape.ReplaceAllString(found[3], "$1") + found[4]
		switch name := strings.ToLower(found[1]); {
		case found[2] == "":
			isBearer = name == "bearer"
		case !isBearer:
		case name == "resource_metadata":
			c.metadataURL = value
		case name == "error":
			c.errorCode = value
		case name == "scope":
			c.scopes = strings.Fields(value)
		}
	}
	return c
}

// hasEnded asks the server about a token of unknown life that another relay stored.
// The refused request has one more try, and a needless refresh could end that
// relay's token. The question holds no message, so nothing runs.
func (c *Client) hasEnded(ctx context.Context, s signIn, refused *http.Request) bool {
	// There is nothing to ask if the clock can tell, or if no refresh could follow. And
	// the token goes only to the server's own origin.
	if !s.ExpiresAt.IsZero() || s.RefreshToken == "" || refused == nil || httpwire.Origin(refused.URL) != httpwire.Origin(c.opts.Server) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout/2)
	defer cancel()
	method, body := http.MethodPost, "{}"
	if refused.Method == http.MethodGet {
		method, body = http.MethodGet, ""
	}
	header, err := c.headerWith(ctx, s.AccessToken)
	req, badRequest := http.NewRequestWithContext(ctx, method, refused.URL.String(), strings.NewReader(body))
	if err != nil || badRequest != nil {
		return false
	}
	header.Set("User-Agent", httpwire.UserAgent)
	header.Set("Accept", "application/json, text/event-stream")
	header.Set("Content-Type", "application/json")
	req.Header, req.Close = header, true
	resp, err := c.http.Transport.RoundTrip(req) // follows no redirect
	if err != nil {
		return false
	}
	_ = resp.Body.Close()
	return resp.StatusCode == http.StatusUnauthorized || parseChallenge(resp.Header).errorCode == "invalid_token"
}
