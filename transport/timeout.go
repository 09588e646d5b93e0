package transport

import (
	"cmp"
	"os"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// timeoutError is an os.ErrDeadlineExceeded with words of its own.
type timeoutError struct{ error }

func (timeoutError) Is(target error) bool { return target == os.ErrDeadlineExceeded }
func (e timeoutError) Unwrap() error      { return e.error }

func (u *Upstream) timeOut(out *outgoing, method string) {
	u.update(func(s *state) {
		if out.isSettled() {
			return
		}
		l := out.link
		s.noteUnanswered(out)
		err := text.Errorf("the server did not answer %s within %s", cmp.Or(method, "a message"), u.settings.Timeout).
			WithHint("raise --timeout if the server is only slow")
		if l != nil && out.Key != "" {
			s.later(l.conn.TimedOut) // first, so that no later request takes the same way
		}
		u.fail(s, out, timeoutError{l.explain(err)})
		// An older server may know nothing of the probe, so it hears no more of it.
		if l != nil && l == s.link && out.Key != "" && method != mcp.Discover {
			s.later(func() {
				if l.ctx.Err() == nil {
					u.submit(u.newOneWay(mcp.Cancellation(out.id(), "timed out")))
				}
			})
		}
	})
}
