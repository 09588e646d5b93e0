//go:build !minimal

package oauth

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

func parse(raw string) *url.URL {
	u, _ := url.Parse(raw)
	return u
}

type noHeaders struct{}

func (noHeaders) Header(context.Context) (http.Header, error) { return nil, nil }

func (noHeaders) Renew(context.Context, httpwire.Refusal) (bool, error) { return false, nil }

func TestParseChallenge(t *testing.T) {
	for header, want := range map[string]challenge{
		`Bearer resource_metadata="https://h/a?b=c,d", scope="x y"`:              {metadataURL: "https://h/a?b=c,d", wantedScopes: []string{"x", "y"}},
		`bearer Error=insufficient_scope,error_description="say \"scope=no\""`:   {errorCode: "insufficient_scope"},
		`Negotiate YQ==, DPoP scope="no", Bearer scope = "a\:b", Basic scope=no`: {wantedScopes: []string{"a:b"}},
	} {
		if diff := cmp.Diff(want, parseChallenge(http.Header{"Www-Authenticate": {header}}), cmp.AllowUnexported(challenge{})); diff != "" {
			t.Errorf("%s:\n%s", header, diff)
		}
	}
}

func TestTheStateOfASignIn(t *testing.T) {
	past, future := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	early, refused := challenge{isEarly: true}, challenge{refused: "old"}
	stepUp := challenge{refused: "old", stepUp: true, wantedScopes: []string{"write"}}
	for name, test := range map[string]struct {
		asked challenge
		s     signIn
		want  state
	}{
		"none":                      {refused, signIn{}, needsPerson},
		"refused":                   {refused, signIn{AccessToken: "old", RefreshToken: "r"}, needsRefresh},
		"refused, for good":         {refused, signIn{AccessToken: "old"}, needsPerson},
		"another's":                 {refused, signIn{AccessToken: "new"}, usable},
		"another's, due":            {refused, signIn{AccessToken: "new", RefreshAt: past, ExpiresAt: future}, usable},
		"another's, ended":          {refused, signIn{AccessToken: "new", RefreshToken: "r", RefreshAt: future, ExpiresAt: past}, needsRefresh},
		"early, due":                {early, signIn{AccessToken: "a", RefreshToken: "r", RefreshAt: past, ExpiresAt: future}, needsRefresh},
		"early, put off by a fault": {early, signIn{AccessToken: "a", RefreshToken: "r", RefreshAt: future, ExpiresAt: past}, usable},
		"without the scope":         {stepUp, signIn{AccessToken: "new", RefreshToken: "r"}, needsPerson},
		"with the scope":            {stepUp, signIn{AccessToken: "new", Scopes: []string{"read", "write"}}, usable},
	} {
		if got := (&flow{challenge: test.asked}).stateOf(test.s); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func TestSecureURL(t *testing.T) {
	for _, test := range []struct{ server, named, want string }{
		{"https://h.example", "https://as.example/a", "<nil>"},
		{"http://localhost:1", "http://[::1]:2", "<nil>"},
		{"http://localhost:1", "http://as.example", "not encrypted"},
		{"http://localhost:1", "http://localhost.example", "not encrypted"},
		{"https://h.example", "http://127.0.0.1:2", "is on this machine"},
		{"https://h.example", "https://LOCALHOST", "is on this machine"},
		{"https://h.example", "javascript:alert(1)", "not an http"},
		{"https://h.example", "file://h/etc", "not an http"},
		{"https://h.example", "--flag", "not an http"},
	} {
		c := Client{Options: Options{Server: parse(test.server)}}
		if _, err := c.secureURL("it", test.named); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestAResourceMustHoldTheServer(t *testing.T) {
	for resource, want := range map[string]bool{
		"https://h": true, "https://H:443/": true, "https://h/team": true, "https://h/team/mcp/": true,
		"https://h/te": false, "https://h/team/mcp/more": false, "http://h": false, "https://h.example": false, "h": false,
	} {
		if got := isWithin(parse("https://h/team/mcp?k=1"), resource); got != want {
			t.Errorf("%s: got %t", resource, got)
		}
	}
}

// The sample's name is part of the format: it is how a sign-in is found again.
func TestTheStoredFormatOpensWhole(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AppData", t.TempDir())
	opts := Options{Server: parse("https://tracker.example/mcp"), Timeout: time.Minute, Headers: noHeaders{}, Hide: func(string) {}}
	s, err := storeFor(opts)
	if err != nil {
		t.Fatal(err)
	}
	const samples = "../../testdata/formats/oauth-v1"
	if err := os.CopyFS(filepath.Dir(s.base), os.DirFS(samples)); err != nil {
		t.Fatal(err)
	}
	c, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	if header, _ := c.Header(t.Context()); header.Get("Authorization") != "Bearer sample-access-token" {
		t.Fatalf("got %v from %s", header, s.base)
	}
	err = s.update(t.Context(), func(stored []signIn) *signIn { return &stored[0] })
	want, _ := os.ReadFile(filepath.Join(samples, filepath.Base(s.base)+".json"))
	got, _ := os.ReadFile(s.base + ".json")
	if diff := cmp.Diff(string(want), string(got)); diff != "" || err != nil {
		t.Error(err, diff)
	}
}
