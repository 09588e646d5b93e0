//go:build !minimal

package httpwire

import (
	"context"
	"net/http"
	"time"
)

// Credentials supply the headers that a server wants. They go to the URL's
// origin and nowhere else. The methods may be called concurrently.
type Credentials interface {
	// Header returns the headers to send. The caller does not change them.
	Header(ctx context.Context) (http.Header, error)

	// Renew is called after a 401 or 403, and reports whether Header is now worth
	// another try. No timeout runs meanwhile.
	Renew(ctx context.Context, refusal Refusal) (bool, error)
}

// Refusal is a 401 or 403.
type Refusal struct {
	*http.Response
	Sent   http.Header // These are the credentials that were refused.
	SentAt time.Time   // The request asked for them then.
}

// Renewal is how a renewal ended. One that ended after a request was sent is that
// request's too: if each had its own, the last would wait for all that hang.
type Renewal struct {
	At  time.Time
	Err error
}
