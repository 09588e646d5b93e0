//go:build !minimal

package oauth

import (
	"cmp"
	"context"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

const (
	maxLead   = time.Minute      // how long before its end a token is replaced
	maxDelay  = 5 * time.Second  // how long a request with a live token waits for that
	retryTime = 30 * time.Second // how long an issuer is left alone after a failure
	busyTime  = 2 * time.Second  // likewise, if it said that it is busy, and so has not spent the grant
)

func (s signIn) isDue() bool {
	return s.AccessToken != "" && hasPassed(cmp.Or(s.RefreshAt, s.ExpiresAt))
}

func (s signIn) isLive() bool { return !hasPassed(s.ExpiresAt) }

// hasPassed is false of the zero time, which is an unknown one.
func hasPassed(t time.Time) bool { return !t.IsZero() && time.Since(t) >= 0 }

// keepFresh replaces a token that is about to end, since not every server answers
// an ended one with a 401. It never fails: the old token may still work.
func (c *Client) keepFresh(ctx context.Context) {
	switch old := c.current.Load(); {
	case !old.isDue():
		return
	case !old.isLive():
		c.turn.Lock()
	case !c.turn.TryLock():
		return // A live token does not wait for another request's renewal.
	}
	// The work ends with this request only while that waits for it.
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer stop()
		defer c.turn.Unlock()
		c.refreshIfDue(work)
	}()
	wire.Await(ctx, done, min(maxDelay, c.Timeout/2))
	if !c.current.Load().isLive() || ctx.Err() != nil {
		<-done
	}
}

func (c *Client) refreshIfDue(ctx context.Context) {
	old := c.current.Load()
	if !old.isDue() {
		return
	}
	s := *old
	// Another relay's token serves even if the issuer cannot be reached.
	if stored := c.latest(s.Issuer); stored.AccessToken != "" {
		s = stored
	}
	if s.isDue() {
		s = c.successor(ctx, s)
	}
	// If no new token came, later requests leave the issuer alone for a while, unless the
	// only reason is that this one gave up.
	if s.isDue() && s.AccessToken == old.AccessToken && ctx.Err() == nil {
		s.RefreshAt = time.Now().Add(retryTime)
	}
	c.current.CompareAndSwap(old, &s) // A sign-in may have ended meanwhile.
}

// successor returns old if the refresh fails: Renew reports that, should the server refuse
// the token. One that has ended for good is dropped, so that the server challenges.
func (c *Client) successor(ctx context.Context, old signIn) signIn {
	f, err := c.discover(ctx, challenge{isEarly: true, metadataURL: old.MetadataURL, wantedScopes: old.Scopes})
	if err != nil || !isSameIssuer(f.Issuer, old.Issuer) {
		return old
	}
	next, err := f.refresh(ctx)
	outlivesLogout := next.AccessToken == "" && old.isLive()
	if err != nil || outlivesLogout {
		return old
	}
	return next
}
