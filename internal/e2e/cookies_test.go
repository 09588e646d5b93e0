package e2e

import (
	"net/http"
	"os"
	"slices"
	"testing"
)

// balancer sets a cookie on a first request, and knows no session without it.
func balancer(w http.ResponseWriter, r *http.Request, got envelope) bool {
	if _, err := r.Cookie("node"); err == nil {
		return false
	}
	opensLegacyStream := r.Method == http.MethodGet && r.Header.Get("Mcp-Session-Id") == ""
	if got.Method == "initialize" && r.URL.Path == "/mcp" || opensLegacyStream {
		w.Header().Set("Set-Cookie", "node=b7; Path=/; Max-Age=3600; HttpOnly")
		return false
	}
	http.Error(w, "no such session", http.StatusNotFound)
	return true
}

func TestALoadBalancersCookieIsSentBackAndNotStored(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"http", "sse"}, func(t *testing.T, transport string) {
		s := faultyServer(t, transport, repoTools, balancer)
		home := t.TempDir()
		env := []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home, "XDG_CACHE_HOME=" + home, "XDG_STATE_HOME=" + home}
		c := start(t, command(slices.Concat(env, []string{"proxy"}, s.with("--verbose", "--exclude-glob", "*delete*"))...)).handshake()
		c.ask(request(1, "tools/list"), result(1, `{"tools":[`+named("get_repo")+`]}`))
		c.ask(call(2, "get_repo"), ran(2, "get_repo"))
		c.end(0)
		s.served("initialize", 1)
		mustNotShow(t, "node=b7", c.stderr.String())
		stored, err := os.ReadDir(home)
		must(t, err)
		if len(stored) > 0 {
			t.Errorf("the relay stored %v", stored)
		}
	})
}

func TestACookieGoesBesideAConfiguredCookieHeader(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http")
	s.wire.(*httpWire).fault = balancer
	held := s.serveHolding(repoTools, "tools/call", 2)
	c := filtered(t, s, "--header", "Cookie: user=ada")
	for id := range 2 { // the header must not grow
		c.send(call(id, "get_repo"))
		got := take(t, held, "the call")
		if sent := got.header.Values("Cookie"); !slices.Equal(sent, []string{"user=ada; node=b7"}) {
			t.Errorf("the Cookie headers are %q", sent)
		}
		s.handle(got)
		c.expect(ran(id, "get_repo"))
	}
	c.end(0)
}

// A browser would send this cookie: it does not tell one port from another.
func TestACookieDoesNotGoToTheIssuerOnAnotherPort(t *testing.T) {
	t.Parallel()
	p := &provider{home: t.TempDir(), refusal: http.StatusUnauthorized}
	p.change(func() {
		p.issuer = listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if sent := r.Header.Get("Cookie"); sent != "" {
				t.Errorf("the issuer's %s got the cookies %q", r.URL.Path, sent)
			}
			w.Header().Set("Set-Cookie", "issuer=i1; Path=/")
			p.ServeHTTP(w, r)
		})) + "/tenant"
		p.server = faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
			if sent := r.Header.Get("Cookie"); sent != "node=b7" && (sent != "" || got.Method == "tools/call") {
				t.Errorf("the server's %s got the cookies %q", r.URL.Path, sent)
			}
			w.Header().Set("Set-Cookie", "node=b7; Path=/")
			return p.guard(w, r, got)
		})
	})
	c := p.proxy("XDG_CONFIG_HOME=").handshake()
	p.expire()
	c.ask(call(1, "get_repo"), ran(1, "get_repo"))
	c.end(0)
	p.saw(1, "authorization_code refresh_token")
}
