//go:build !minimal

package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

const (
	maxLead   = time.Minute      // how long before its end a token is replaced
	maxDelay  = 5 * time.Second  // how long a request with a live token waits for that
	retryTime = 30 * time.Second // how long an issuer is left alone after a failure
	busyTime  = 2 * time.Second
)

// setback is a refresh by the clock that did not succeed.
type setback struct {
	accessToken string // that was to be replaced
	until       time.Time
	err         error // set if the issuer may have acted on the grant
}

func (b *setback) holds(s signIn) bool {
	return b != nil && b.accessToken == s.AccessToken && time.Now().Before(b.until)
}

// barsRenewal reports whether even a refused request must not lead to another try. An
// issuer that said it was busy has not spent the grant, and gets only a moment.
func (b *setback) barsRenewal() bool {
	refusal, ok := errors.AsType[*tokenError](b.err)
	if ok && (refusal.status == http.StatusServiceUnavailable || refusal.status == http.StatusTooManyRequests) {
		return time.Until(b.until) > retryTime-busyTime
	}
	return b.err != nil
}

// setLife notes when a new token ends, and when to replace it. A life of 0 is unknown.
func (s *signIn) setLife(life time.Duration) {
	s.ExpiresAt, s.RefreshAt = time.Time{}, time.Time{}
	if life > 0 {
		s.ExpiresAt = time.Now().Add(life).UTC().Truncate(time.Millisecond)
		s.RefreshAt = s.ExpiresAt.Add(-min(life/4, maxLead))
	}
}

func (s signIn) isDue() bool {
	due := cmp.Or(s.RefreshAt, s.ExpiresAt)
	return s.AccessToken != "" && !due.IsZero() && !time.Now().Before(due)
}

func (c *Client) shouldRefresh(s signIn) bool { return s.isDue() && !c.setback.Load().holds(s) }

// keepFresh replaces a token that is about to end, since not every server answers
// an ended one with a 401. It never fails: the old token may still work.
func (c *Client) keepFresh(ctx context.Context) {
	old := c.current.Load()
	if !c.shouldRefresh(*old) || !c.takeTurn(ctx, *old) {
		return
	}
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)() // only while this request waits
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer stop()
		defer func() { <-c.turn }()
		c.refreshIfDue(work)
	}()
	select {
	case <-done:
	case <-time.After(min(maxDelay, c.opts.Timeout/2)):
		if !old.isLive() || ctx.Err() != nil {
			<-done
		}
	}
}

// takeTurn waits for another request's renewal only if s has ended.
func (c *Client) takeTurn(ctx context.Context, s signIn) bool {
	select {
	case c.turn <- struct{}{}:
		return true
	default:
		return !s.isLive() && c.awaitTurn(ctx)
	}
}

func (c *Client) refreshIfDue(ctx context.Context) {
	old := c.current.Load()
	if !c.shouldRefresh(*old) {
		return
	}
	s, err := c.successor(ctx, *old)
	c.current.CompareAndSwap(old, &s) // a sign-in may have ended meanwhile
	// If no new token came, later requests leave the issuer alone for a while, unless the
	// only reason is that this one gave up.
	if err != nil || s.AccessToken == old.AccessToken && ctx.Err() == nil {
		c.setback.Store(&setback{s.AccessToken, time.Now().Add(retryTime), err})
	}
}

// successor returns the best sign-in to be had without a person, which may be old.
// Its error is that of a grant with an unknown outcome. Renew reports any other.
func (c *Client) successor(ctx context.Context, old signIn) (signIn, error) {
	if !c.opts.ClientCredentials {
		stored, _ := c.store.read()
		switch s := c.pick(stored, old.Issuer); {
		case s.AccessToken == "":
			return old, nil
		case !s.isDue(), s.RefreshToken == "":
			return s, nil
		}
	}
	as, err := c.discover(ctx, challenge{metadataURL: old.MetadataURL})
	if err != nil || !isSameIssuer(as.Issuer, old.Issuer) {
		return old, nil
	}
	if !c.opts.ClientCredentials {
		return c.refreshStored(ctx, as, old)
	}
	if s, err := c.clientCredentials(ctx, as, challenge{scopes: old.Scopes}); err == nil {
		return s, nil
	}
	return old, nil
}

// refreshStored refreshes unless another relay has. It stores a failure too, so that
// the others do not each try.
func (c *Client) refreshStored(ctx context.Context, as *authServer, old signIn) (s signIn, failure error) {
	s = old
	err := c.store.update(ctx, 2*c.opts.Timeout, func(stored []signIn) (*signIn, error) {
		latest := c.pick(stored, as.Issuer)
		if latest.AccessToken == "" {
			return nil, nil
		}
		s = latest
		if !s.isDue() || s.RefreshToken == "" || c.lacksSecret(s) {
			return nil, nil
		}
		refreshed, err := c.refresh(ctx, as, s)
		if err == nil {
			s = refreshed
			return &s, nil
		}
		// Not again while the token lives: a second use of a grant may revoke it.
		s.RefreshAt = time.Now().Add(max(retryTime, time.Until(s.ExpiresAt))).UTC()
		switch refusal, ok := errors.AsType[*tokenError](err); {
		case !ok || !refusal.isFinal():
			failure = err
		case refusal.Code == "invalid_grant" && s.isLive():
			s.RefreshToken = ""
		case refusal.Code == "invalid_grant":
			s.AccessToken, s.RefreshToken = "", "" // so that the server challenges
		}
		return &s, nil
	})
	if err != nil && ctx.Err() == nil {
		c.opts.Prompt.Say("warning: " + text.Sentence(err))
	}
	return s, failure
}
