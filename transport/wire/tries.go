package wire

import (
	"net/url"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Reason is how it is known that a frame did not run.
type Reason int

// The first four are refusals: the server read the frame, and would not run it.
const (
	Unauthorized   Reason = iota // a 401, after which the credentials were renewed
	Forbidden                    // a 403, likewise
	SessionUnknown               // the server did not know the session
	HeaderMismatch               // the headers did not match the call
	Moved                        // a 307 or 308 within the origin
	Undelivered                  // it never left, or HTTP/2 says that it was not processed
	reasons
)

// IsRefusal reports whether the server itself would not run the frame.
func (r Reason) IsRefusal() bool { return r < Moved }

// The bounds on sending one frame again.
const (
	maxRefusals    = 2 // for two different reasons, such as a 401 and then a 403
	maxRedirects   = 5 // after each refusal, which starts over at the configured URL
	maxUndelivered = 8
)

// Tries counts the tries of a frame that did not run, and says where the next must go.
type Tries struct {
	counts   [reasons]uint8
	refusals uint8
	Location *url.URL // nil for the configured URL
}

// Allow reports whether a frame that has just not run, for this reason, may be sent again.
func (t Tries) Allow(why Reason) bool {
	switch why {
	case Moved:
		return t.counts[Moved] < maxRedirects
	case Undelivered:
		return t.counts[Undelivered] < maxUndelivered
	}
	return t.counts[why] == 0 && t.refusals < maxRefusals
}

// After returns the Tries for the next try.
func (t Tries) After(notRun *NotRun) Tries {
	t.counts[notRun.Why]++
	if notRun.Why == Moved {
		t.Location = notRun.Location
	} else if notRun.Why.IsRefusal() {
		t.refusals++
		t.Location, t.counts[Moved] = nil, 0
	}
	return t
}

// NotRun is the error of a frame that is known not to have run.
type NotRun struct {
	Why      Reason
	Cause    error
	Message  jsonrpc.Message // a copy that may be kept
	Reply    jsonrpc.Message // the server's own error, if it gave one to pass on
	Location *url.URL        // for Moved
}

func (u *NotRun) Error() string { return u.Cause.Error() }
