package transport

import (
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

// answeredBy returns the request that a response on l answers, or nil. Servers bend
// ids, so it may be one with another id, but only where no second request could be meant.
func (s *state) answeredBy(l *link, key string, on *wire.Frame) *outgoing {
	if key == "" || key == "null" {
		return s.onlyRequest(l, on) // the server could not read the id, and says why
	}
	exact := s.openOn(l, key)
	if exact != nil && (on == nil || on == &exact.Frame) {
		return exact
	}
	twin := s.openOn(l, twinKey(key))
	switch {
	case twin != nil && on == &twin.Frame: // its own stream leaves no doubt
		return twin
	case exact != nil:
		return exact
	case s.open[key] != nil || s.unanswered.has(key):
		// A request with this very id is open on another connection, or has ended with
		// no answer, so this may be a late answer to that one.
		return nil
	}
	return twin
}

// openOn returns the request that is open on l under key, or nil. One that went out on
// another connection does not count: ids prove nothing across servers.
func (s *state) openOn(l *link, key string) *outgoing {
	if out := s.open[key]; out != nil && out.link == l {
		return out
	}
	return nil
}

// twinKey turns the key of the id 1 into that of "1", and back.
func twinKey(key string) string {
	if text, isText := strings.CutPrefix(key, `"`); isText {
		return text
	}
	return `"` + key
}

// unanswered holds the ids of requests that ended while the server had them, where a
// late answer could be taken for that of the twin id. Numbers and texts are kept apart:
// once either set is full, it stands for every id of its kind.
type unanswered struct{ numbers, texts map[string]bool }

const maxUnanswered = 4096

func newUnanswered() unanswered { return unanswered{map[string]bool{}, map[string]bool{}} }

func (u unanswered) setFor(key string) map[string]bool {
	if strings.HasPrefix(key, `"`) {
		return u.texts
	}
	return u.numbers
}

func (u unanswered) has(key string) bool {
	set := u.setFor(key)
	return set[key] || len(set) == maxUnanswered
}

func (s *state) noteUnanswered(out *outgoing) {
	digits := strings.TrimPrefix(out.Key, `"`)
	hasTwin := digits != "" && len(digits) <= 32 && strings.Trim(digits, "-.0123456789") == ""
	if hasTwin && out.link != nil && out.link == s.link && !s.unanswered.has(out.Key) {
		s.unanswered.setFor(out.Key)[out.Key] = true
	}
}

// onlyRequest returns the one request whose answer is expected where a frame came, or nil.
func (s *state) onlyRequest(l *link, on *wire.Frame) (only *outgoing) {
	for _, out := range s.open {
		// A subscription is open all the time, so on a shared stream it says nothing.
		if out.link != l || !out.isAnsweredOn(on) || on == nil && out.Message.Method == mcp.Listen {
			continue
		}
		if only != nil {
			return nil
		}
		only = out
	}
	return only
}

// isAnsweredOn reports whether out's answer is expected on the stream of the request
// on, or on the shared stream if that is nil.
func (out *outgoing) isAnsweredOn(on *wire.Frame) bool {
	if on == nil {
		return !out.OwnStream.Load()
	}
	return on == &out.Frame
}

// id rebuilds the request's id from its key, for when its frame is gone.
func (out *outgoing) id() jsonrpc.Value {
	if out.Key[0] == '"' {
		return jsonrpc.Quote(out.Key[1:])
	}
	return jsonrpc.Value(out.Key)
}
