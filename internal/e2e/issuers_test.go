package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const bothMethods = `"token_endpoint_auth_methods_supported":["client_secret_post","client_secret_basic"],`

// asRobot adds a client that the user registered to a command line.
func asRobot(args ...string) []string {
	return slices.Concat([]string{"KEY=SECRET/client"}, args, []string{"--oauth-client-id", "robot", "--oauth-client-secret-env", "KEY"})
}

// takesSecretOnly makes the issuer list both methods, and take the one.
func (p *provider) takesSecretOnly(inForm bool) {
	p.change(func() {
		p.metadata = bothMethods
		p.onRequest = func(w http.ResponseWriter, r *http.Request) bool {
			_, _, basic := r.BasicAuth()
			switch {
			case strings.HasSuffix(r.URL.Path, "/register"):
				var client map[string]any
				_ = json.NewDecoder(r.Body).Decode(&client)
				client["client_id"] = "registered"
				client["client_secret"] = "SECRET-registered"
				_ = json.NewEncoder(w).Encode(client)
			case strings.HasSuffix(r.URL.Path, "/token") && (basic == inForm || r.Form.Has("client_id") != inForm):
				p.grants = append(p.grants, "refused")
				http.Error(w, `{"error":"unauthorized_client"}`, http.StatusUnauthorized)
			default:
				return false
			}
			return true
		}
	})
}

func TestAClientProvesItselfAsTheIssuerWants(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		inForm bool
		args   func(...string) []string
		grants string
	}{
		"registered, form": {true, func(args ...string) []string { return args }, "authorization_code refresh_token"},
		"given, form":      {true, asRobot, "refused authorization_code refresh_token"},
		"given, Basic":     {false, asRobot, "authorization_code refresh_token"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProvider(t, "http")
			p.takesSecretOnly(test.inForm)
			p.run(test.args("login")...).is(t, 0, "Signed in…", "…")
			p.expire()
			p.run(test.args("list", "--oauth", "--names-only")...).is(t, 0, everyTool, "")
			p.saw(1, test.grants)
		})
	}
}

func TestAGrantThatMayBeSpentIsNotSentAgain(t *testing.T) {
	t.Parallel()
	for body, status := range map[string]int{`{"error":"invalid_grant"}`: 401, `{"error":"invalid_client"}`: 500, `{}`: 400} {
		p := newProvider(t, "http")
		p.change(func() {
			p.metadata = bothMethods
			p.onToken = func(w http.ResponseWriter) bool {
				http.Error(w, body, status)
				return true
			}
		})
		p.run(asRobot("login")...).is(t, 1, "", "…gave no token…")
		p.saw(1, "authorization_code")
	}
}

func TestATrailingSlashIsTheSameIssuer(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	p.change(func() { p.issuerSuffix = "/" })
	p.run("login").is(t, 0, "Signed in…", "…")
	p.expire()
	p.run("list", "--oauth", "--names-only").is(t, 0, everyTool, "")
	p.saw(1, "authorization_code refresh_token")
}

func TestTokenRepliesThatAreTaken(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status int
		kind   string
		code   int
		says   string
	}{
		{201, "bearer", 0, "…"},
		{200, "user", 0, "…"},
		{200, "DPoP", 1, "…not a bearer token…--header-env…"},
		{200, "mac", 1, "…not a bearer token…--header-env…"},
	} {
		t.Run(fmt.Sprint(test.status, test.kind), func(t *testing.T) {
			p := newProvider(t, "http")
			p.change(func() {
				p.onToken = func(w http.ResponseWriter) bool {
					p.access = "SECRET-access"
					w.WriteHeader(test.status)
					fmt.Fprintf(w, `{"access_token":%q,"token_type":%q}`, p.access, test.kind)
					return true
				}
			})
			p.run("login").is(t, test.code, "…", test.says)
		})
	}
}
