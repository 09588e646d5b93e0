//go:build !minimal

// This file guarantees that one request renews a sign-in for all that were refused with
// it, and that a refresh token is read, spent and replaced under one lock, for all relays.
// A person is asked only when no refresh can help, and only the issuer's final word signs
// anyone out.

package oauth

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

// state is what a sign-in needs before it can meet a challenge.
type state int

const (
	usable       state = iota // Its token is worth a try.
	needsRefresh              // Its refresh token may get one that is.
	needsPerson               // Only a browser can help.
)

func (f *flow) stateOf(s signIn) state {
	isUntried := s.AccessToken != "" && s.AccessToken != f.refused
	isInTime := s.isLive()
	if f.isEarly {
		isInTime = !s.isDue()
	}
	switch {
	case f.stepUp && !s.covers(f.wantedScopes):
		return needsPerson // A refresh adds no scope.
	case isUntried && isInTime:
		return usable
	case s.RefreshToken != "":
		return needsRefresh
	}
	return needsPerson
}

// Renew answers a 401, or a 403 that asks for more scope. It tries, in order: a
// token that another request or process has got, a refresh, and a sign-in.
func (c *Client) Renew(ctx context.Context, resp httpwire.Refusal) (bool, error) {
	asked := parseChallenge(resp.Header)
	asked.refused = strings.TrimPrefix(resp.Sent.Get("Authorization"), "Bearer ")
	asked.request = resp.Request
	asked.stepUp = resp.StatusCode == http.StatusForbidden && asked.errorCode != "invalid_token"
	if asked.stepUp && asked.errorCode != "insufficient_scope" {
		return false, nil // No token would change this refusal.
	}
	if _, err := c.Headers.Renew(ctx, resp); err != nil {
		return false, err
	}

	c.turn.Lock()
	hasTurn := true
	endTurn := sync.OnceFunc(func() {
		hasTurn = false
		c.turn.Unlock()
	})
	defer endTurn()
	current := c.current.Load()
	now, err := c.headerWith(ctx, current.AccessToken)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return false, err
	}
	headersChanged := !maps.EqualFunc(now, resp.Sent, slices.Equal)
	hasScope := !asked.stepUp || current.covers(asked.wantedScopes)
	lastApplies := !asked.stepUp || c.last.Err != nil
	switch {
	case headersChanged && hasScope:
		return true, nil
	case asked.stepUp && hasScope && current.AccessToken != "":
		return false, nil // The scopes were asked for already, and not granted.
	case lastApplies && c.last.At.After(resp.SentAt):
		return true, c.last.Err
	}
	err = c.renew(ctx, asked, endTurn)
	// A scope that the issuer refuses says nothing of what other requests need.
	isScopeRefused := asked.stepUp && errors.As(err, new(refusal))
	if hasTurn && !isScopeRefused {
		c.last = httpwire.Renewal{At: time.Now(), Err: err}
	}
	return true, err
}

// Login replaces the sign-in with a new one. It calls probe, which should make a
// request with the Client, so that the server's challenge can say how.
func (c *Client) Login(ctx context.Context, probe func() error) error {
	c.afresh.Store(true)
	c.current.Store(new(signIn))
	switch err := probe(); {
	case err == nil && c.afresh.Load(): // It challenges only some requests.
		return c.renew(ctx, challenge{}, func() {})
	case err != nil && !c.afresh.Load():
		return operatorError("the issuer gave a token, but with it %w", err)
	default:
		return err
	}
}

// CanRefresh reports whether the sign-in can outlast its token without a person.
func (c *Client) CanRefresh() bool {
	return c.ClientCredentials || c.current.Load().RefreshToken != ""
}

// renew calls endTurn before it waits for a person, so that no refresh waits too.
func (c *Client) renew(ctx context.Context, asked challenge, endTurn func()) error {
	f, err := c.discover(ctx, asked)
	if err != nil {
		return err
	}
	var s signIn
	switch {
	case c.ClientCredentials:
		s, err = f.clientCredentials(ctx)
	case c.afresh.Load():
		s, err = f.askPerson(ctx, signIn{})
		if kept := c.store.unsaved.Load(); err == nil && kept != nil {
			err = kept.why // A login is of no use unless it is saved.
		}
	default:
		s, err = f.refresh(ctx)
		if err == nil && f.stateOf(s) != usable {
			endTurn()
			s, err = f.awaitSignIn(ctx)
		}
	}
	if err == nil {
		c.afresh.Store(false)
		c.current.Store(&s)
	}
	return err
}

// pick returns the latest stored sign-in with this issuer and client, or else
// none. If it lacks a configured scope, it comes without its tokens.
func (c *Client) pick(stored []signIn, issuer string) signIn {
	for _, s := range stored {
		isOurClient := !c.isPreRegistered() || s.ClientID == c.ClientID
		if isOurClient && cmp.Or(issuer, s.Issuer) == s.Issuer {
			if !s.covers(strings.Fields(c.Scope)) {
				s.AccessToken, s.RefreshToken = "", ""
			}
			return s
		}
	}
	return signIn{}
}

// latest is pick from the store as it is now. Whoever changes the store reports a failure to read it.
func (c *Client) latest(issuer string) signIn {
	if c.ClientCredentials {
		return signIn{}
	}
	stored, _ := c.store.read()
	return c.pick(stored, issuer)
}

// setback is an early refresh whose grant the issuer may have spent. For a while, not
// even a refused request sends that grant again.
type setback struct {
	accessToken string // This was to be replaced.
	until       time.Time
	err         error
}

// refresh returns the best sign-in to be had without a person, for a refused request and
// for the clock alike. One lock covers the read, the grant and the write, since a refresh
// token may work only once. The caller has the turn.
func (f *flow) refresh(ctx context.Context) (s signIn, failure error) {
	if f.ClientCredentials {
		return f.clientCredentials(ctx)
	}
	err := f.store.update(ctx, func(stored []signIn) *signIn {
		s = f.pick(stored, f.Issuer)
		switch state := f.stateOf(s); {
		case state == needsPerson:
		case state == usable && !f.hasEnded(ctx, s): // Another relay has renewed it.
		case s.AccessToken == f.setback.accessToken && time.Now().Before(f.setback.until):
			failure = f.setback.err
		case s.NeedsSecret && f.ClientSecret == "":
			failure = text.Errorf("the sign-in cannot be refreshed without the secret of the client %.100q", s.ClientID).
				WithHint("pass the --oauth-client-id and --oauth-client-secret-env that login had")
		default:
			s, failure = f.spend(ctx, s)
			return &s
		}
		return nil
	})
	if err != nil && f.isEarly && ctx.Err() == nil {
		f.Say("warning: " + text.Sentence(err)) // No request will report it.
	}
	return s, cmp.Or(err, failure)
}

// spend sends the refresh token of s, and returns what is to be stored, even with an error.
func (f *flow) spend(ctx context.Context, s signIn) (signIn, error) {
	grant := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {s.RefreshToken}}
	// This is not cancelled: once it is sent, its answer is the only copy of the next refresh token.
	s, err := f.requestToken(context.WithoutCancel(ctx), s, grant, "try again later, or "+loginHint)
	if err == nil {
		return s, nil
	}
	if f.isEarly {
		// No relay tries early again while the token lives: a second use of a grant may revoke it.
		s.RefreshAt = time.Now().Add(max(retryTime, time.Until(s.ExpiresAt))).UTC()
	}
	said, _ := errors.AsType[refusal](err)
	if !said.isFinal() {
		pause := retryTime
		if httpwire.IsBusy(said.status) {
			pause = busyTime
		}
		if f.isEarly {
			f.setback = setback{s.AccessToken, time.Now().Add(pause), err}
		}
		return s, err // The issuer may be back soon, so nobody is signed out.
	}
	if f.isEarly && said.Code != "invalid_grant" {
		return s, nil // The grant may be good, and only a refused request gives it up.
	}
	s.RefreshToken = ""
	if !f.isEarly || !s.isLive() {
		s.AccessToken = ""
	}
	if said.Code == "invalid_client" {
		s.RedirectURI = "" // Without it, the client registers again.
	}
	return s, nil
}
