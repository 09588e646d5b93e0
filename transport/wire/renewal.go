// This file lets the requests that were refused together share one renewal of
// their credentials. If each had its own, the last would wait for all that hang.

package wire

import (
	"context"
	"time"
)

type sentKey struct{}

// ForRenewal notes in a renewal's context when the refused request got its credentials.
func ForRenewal(ctx context.Context, sent time.Time) context.Context {
	return context.WithValue(ctx, sentKey{}, sent)
}

// Renewal is how a renewal ended.
type Renewal struct {
	At  time.Time
	Err error
}

// Serves reports whether the outcome came after the request of ctx was sent, and so is
// that request's too. A request that is sent later starts a new renewal.
func (o Renewal) Serves(ctx context.Context) bool {
	sent, ok := ctx.Value(sentKey{}).(time.Time)
	return ok && o.At.After(sent)
}
