package e2e

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
)

func TestOAuthMetadataTakesHeadersOnlyToTheServersOrigin(t *testing.T) {
	t.Parallel()
	const wellKnown = "/.well-known/oauth-protected-resource"
	keys := make(chan string, 64)
	note := func(place string, r *http.Request) { keys <- place + ":" + r.Header.Get("X-Key") }
	otherPort := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		note("another port", r)
		http.NotFound(w, r)
	}))
	s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
		switch r.URL.Path {
		case wellKnown + "/mcp":
			http.Redirect(w, r, "/moved", http.StatusFound)
		case "/moved":
			note("the same origin", r)
			http.Redirect(w, r, otherPort, http.StatusFound)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
		return true
	})
	home := t.TempDir()
	run(t, s.with("HOME="+home, "AppData="+home, "login", "--header", "X-Key: SECRET-key")...).is(t, 1, "", "…OAuth…")
	like(t, take(t, keys, "the first redirect"), "the same origin:SECRET-key")
	like(t, take(t, keys, "the second redirect"), "another port:")
}

func TestAnEchoedBasicCredentialIsRedacted(t *testing.T) {
	t.Parallel()
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "I do not take "+r.Header.Get("Authorization"), http.StatusInternalServerError)
	}))
	got := list(t, "--url", strings.Replace(url, "//", "//me:SECRET-password@", 1))
	got.is(t, 1, "", "…I do not take …[redacted]…")
	mustNotShow(t, base64.StdEncoding.EncodeToString([]byte("me:SECRET-password")), got.stderr)
}

func TestAKeyThatStartsWithAnotherIsMaskedWhole(t *testing.T) {
	t.Parallel()
	const short, long = "SECRET-shared", "SECRET-shared-TAIL"
	s, pins := newServer(t, "http").serve(described("Uses "+long+".")), t.TempDir()+"/pins.json"
	flags := s.with("--pins", pins, "--header", "X-Key: "+short, "--header", "X-Token: "+long)
	pin(t, flags...).is(t, 0, "Pinned 1 tool…", "…")
	like(t, readFile(t, pins), `…"Uses [redacted]."…`)
	judged(t, true, nil, flags...)
}
