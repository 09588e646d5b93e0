package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func mustNotShow(t *testing.T, secret string, outputs ...string) {
	t.Helper()
	for _, output := range outputs {
		if strings.Contains(output, secret) {
			t.Errorf("%q shows in: %s", secret, output)
		}
	}
}

func TestSecretsStayAtTheirOrigin(t *testing.T) {
	t.Parallel()
	elsewhere := listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another origin got %s %s", r.Method, r.URL)
	}))
	s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
		if r.Header.Get("X-Key") != "k3y" || r.Header.Get("Referer") != "" {
			t.Errorf("%s came with %v", r.URL, r.Header)
		}
		switch r.URL.Path {
		case "/mcp":
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
		case "/mcp-away":
			http.Redirect(w, r, elsewhere+"/new?"+r.URL.RawQuery, http.StatusTemporaryRedirect)
		case "/mcp-found":
			http.Redirect(w, r, "/mcp/", http.StatusFound)
		case "/mcp-sse":
			events(w, "event: endpoint\ndata: "+elsewhere+"/messages\n\n")
		default:
			return false
		}
		return true
	})
	at := func(suffix string, flags ...string) outcome {
		return list(t, append(flags, "--names-only", "--header", "X-Key: k3y", "--url", s.url+suffix+"?q=1")...)
	}
	at("").is(t, 0, "get_repo\ndelete_repo\n", "")
	at("-away").is(t, 1, "", "…HTTP 307…\nhint: if you trust it, use --url "+elsewhere+"/new\n")
	at("-found").is(t, 1, "", "…HTTP 302…\nhint: if you trust it, use --url "+s.url+"/\n")
	at("-sse", "--transport", "sse").is(t, 1, "", "…another origin…")
}

func TestEchoedSecretsAreRedacted(t *testing.T) {
	t.Parallel()
	for _, body := range []string{`<p>%s</p>`, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"%s"},"request":"%[1]s"}`} {
		url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			echo := strings.Join([]string{r.Header.Get("X-Key"), r.Header.Get("X-Literal"), password, r.URL.String()}, " ")
			respond(500, "application/json", fmt.Sprintf(body, echo))(w)
		}))
		url = strings.Replace(url, "//", "//me:SECRET-password@", 1) + "/${PART}?key=SECRET-query"
		flags := []string{"--verbose", "--url", url, "--header-env", "X-Key=KEY", "--header", "X-Literal: SECRET-literal"}
		env := []string{"KEY=SECRET-variable", "PART=SECRET-path"}
		listed := run(t, append(append(env, "list"), flags...)...)
		c := start(t, command(append(append(env, "proxy"), flags...)...))
		c.send(initialize)
		answer := c.next()
		_ = c.stdin.Close()
		listed.is(t, 1, "", "…[redacted] [redacted] [redacted]…")
		like(t, answer, "…[redacted] [redacted] [redacted]…")
		mustNotShow(t, "SECRET", listed.stderr, answer, c.stderr.String())
	}
	got := run(t, append([]string{"KEY=SECRET-variable", "list", "--stdio-env", "TOKEN=${KEY}", "--"}, play("fail", "bad token $TOKEN")...)...)
	got.is(t, 1, "", "…(exit status 7); its last output: bad token [redacted]\n")
	mustNotShow(t, "SECRET", got.stderr)
}

func TestASecretIsReadAgainAfter401(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"http", "sse"}, func(t *testing.T, transport string) {
		var valid atomic.Value
		vault := t.TempDir() + "/token"
		issue := func(token string) {
			writeFile(t, vault, token+"\n")
			valid.Store("Bearer " + token)
		}
		issue("first-token")
		s := faultyServer(t, transport, repoTools, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
			expired := r.Header.Get("Authorization") != valid.Load()
			if expired {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return expired
		})
		c := filtered(t, s, "--config", writeFile(t, t.TempDir()+"/filter.json", fmt.Sprintf(
			`{"upstream":{"url":%q,"headers":{"Authorization":{"command":[%s,"play","cat",%s],"prefix":"Bearer "}}}}`,
			s.url, jsonrpc.Quote(self), jsonrpc.Quote(vault))))
		c.ask(call(1, "get_repo"), ran(1, "get_repo"))
		issue("second-token")
		c.ask(call(2, "get_repo"), ran(2, "get_repo"))
		c.end(0)
	})
}
