package e2e

import (
	"net/http"
	"strconv"
	"testing"
)

// movingTheStream redirects a GET of the configured URL.
func movingTheStream(status int, location string) fault {
	return func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
		isMoved := r.Method == http.MethodGet && r.URL.Path == "/mcp"
		if isMoved {
			w.Header().Set("Set-Cookie", "node=b7; Path=/")
			http.Redirect(w, r, location, status)
		}
		return isMoved
	}
}

// neverVisited is another origin, which no request may reach.
func neverVisited(t *testing.T) string {
	return listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another origin got %s %s with %v", r.Method, r.URL, r.Header)
	}))
}

func TestALegacyStreamFollowsARedirectWithinTheOrigin(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusMovedPermanently, http.StatusFound} {
		c := filtered(t, faultyServer(t, "sse", repoTools, movingTheStream(status, "/mcp/")))
		c.ask(request(1, "tools/list"), result(1, `{"tools":[`+named("get_repo")+`]}`))
		c.ask(call(2, "get_repo"), ran(2, "get_repo"))
		c.end(0)
	}
}

func TestALegacyStreamDoesNotFollowARedirectToAnotherOrigin(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusMovedPermanently, http.StatusFound} {
		s := faultyServer(t, "sse", repoTools, movingTheStream(status, neverVisited(t)+"/mcp"))
		list(t, s.with("--header", "X-Key: key")...).is(t, 1, "", "…HTTP "+strconv.Itoa(status)+"…within the origin…")
	}
}

func TestARedirectInACircleEnds(t *testing.T) {
	t.Parallel()
	s := faultyServer(t, "sse", repoTools, movingTheStream(http.StatusFound, "/mcp"))
	list(t, s.flags...).is(t, 1, "", "…HTTP 302…")
}

func TestACallThatMayHaveRunFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"http", "sse"}, func(t *testing.T, transport string) {
		for _, status := range []int{http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther} {
			redirect := onFirstCall(func(w http.ResponseWriter) {
				w.Header().Set("Location", "/moved")
				w.WriteHeader(status)
			})
			s := faultyServer(t, transport, repoTools, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
				if r.URL.Path == "/moved" {
					t.Errorf("a %d was followed with a %s", status, r.Method)
				}
				return redirect(w, r, got)
			})
			c := filtered(t, s)
			c.ask(call(1, "get_repo"), failure(1, -32603, "HTTP "+strconv.Itoa(status)))
			c.end(0)
			s.served("tools/call get_repo", 0)
		}
	})
}
