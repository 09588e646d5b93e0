package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

func TestExtraParametersReachTheIssuer(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	file := filepath.Join(t.TempDir(), "filter.json")
	p.run("login", "--oauth-param", "access_type=offline", "--oauth-param", "audience=a=b&c").is(t, 0, "Signed in…", "…")
	like(t, p.lastConsent().Get("access_type")+" "+p.lastConsent().Get("audience"), "offline a=b&c")

	p.run("init", "--out", file, "--oauth-param", "audience=api", "--oauth-redirect-uri", "http://localhost:1/").is(t, 0, "…", "…")
	like(t, readFile(t, file), `…"redirectUri": "http://localhost:1/",…"params": {…"audience": "api"…`)
	p.change(func() {
		p.onRequest = func(_ http.ResponseWriter, r *http.Request) bool {
			return strings.HasSuffix(r.URL.Path, "/token") && r.Form.Get("audience") != "api"
		}
	})
	p.run(asRobot("login", "--config", file, "--oauth-grant", "client-credentials")...).is(t, 0, "The client's credentials work…", "")
}

func TestSignInOptionsAreChecked(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	for flags, says := range map[string]string{
		"--oauth-param state=x":                                  "sets itself",
		"--oauth-param Redirect_URI=x":                           "sets itself",
		"--oauth-param audience":                                 "takes NAME=VALUE",
		"--oauth-param a=1 --oauth-param a=2":                    "given twice",
		"--oauth-redirect-uri http://h.example:1/":               "not on loopback",
		"--oauth-redirect-uri http://0.0.0.0:1/":                 "not on loopback",
		"--oauth-redirect-uri https://localhost:1/":              "not a plain http URL",
		"--oauth-redirect-uri http://localhost/":                 "needs a port",
		"--oauth-redirect-uri http://localhost:1 --oauth-port 2": "contradicts",
	} {
		p.run(strings.Fields("login "+flags)...).is(t, 2, "", "…"+says+"…")
	}
}

// Not parallel: another test's listener, or its child before exec, could hold the port.
func TestALocalhostRedirectWorksAtEitherAddress(t *testing.T) {
	for _, address := range []string{"127.0.0.1", "::1"} {
		t.Run(address, func(t *testing.T) {
			free, err := net.Listen("tcp", net.JoinHostPort(address, "0"))
			if err != nil {
				t.Skip(err)
			}
			p := newProvider(t, "http")
			uri := fmt.Sprintf("http://localhost:%d/back", free.Addr().(*net.TCPAddr).Port)
			p.run("login", "--oauth-redirect-uri", uri).is(t, 1, "", "…cannot wait for the sign-in…")
			p.change(func() {
				p.onRequest = func(w http.ResponseWriter, r *http.Request) bool {
					if !strings.HasSuffix(r.URL.Path, "/authorize") {
						return false
					}
					p.consents = append(p.consents, r.Form)
					http.Redirect(w, r, "http://"+free.Addr().String()+"/back?code=c&state="+r.Form.Get("state"), http.StatusFound)
					return true
				}
			})
			must(t, free.Close())
			p.run("login", "--oauth-redirect-uri", uri).is(t, 0, "Signed in…", "…")
			like(t, p.lastConsent().Get("redirect_uri"), uri)
		})
	}
}

func TestOfflineAccessIsAskedForOnlyWhereAllowed(t *testing.T) {
	t.Parallel()
	for refusedBy, test := range map[string]struct {
		consents int
		scope    string
	}{
		"nobody": {1, "read offline_access"}, "registration": {1, "read"}, "narrowing": {1, "read"}, "consent": {2, "read"},
	} {
		t.Run(refusedBy, func(t *testing.T) {
			p := newProvider(t, "http")
			p.change(func() {
				p.metadata = `"scopes_supported":["read","offline_access"],`
				p.onRequest = func(w http.ResponseWriter, r *http.Request) bool {
					body, _ := io.ReadAll(r.Body)
					registers := strings.Contains(string(body), "offline_access")
					switch {
					case registers && refusedBy == "registration":
						http.Error(w, `{"error":"invalid_client_metadata"}`, http.StatusBadRequest)
					case registers && refusedBy == "narrowing":
						fmt.Fprint(w, `{"client_id":"registered","scope":"read"}`)
					case strings.Contains(r.Form.Get("scope"), "offline_access") && refusedBy != "nobody":
						p.consents = append(p.consents, r.Form)
						refusal := url.Values{"error": {"invalid_scope"}, "state": r.Form["state"]}
						http.Redirect(w, r, r.Form.Get("redirect_uri")+"?"+refusal.Encode(), http.StatusFound)
					default:
						return false
					}
					return true
				}
			})
			p.run("login", "--oauth-scope", "read").is(t, 0, "Signed in…", "…")
			like(t, p.lastConsent().Get("scope"), test.scope)
			p.saw(test.consents, "authorization_code")
		})
	}
}

func TestLoginSaysThatASignInWillNotLast(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	mustNotShow(t, "will not last", p.run("login").stderr)
	p.change(func() {
		p.onToken = func(w http.ResponseWriter) bool {
			fmt.Fprintf(w, `{"access_token":%q}`, p.access)
			return true
		}
	})
	p.run("login").is(t, 0, "Signed in…", "…will not last…access_type=offline…")
}

func TestWhatIsForbiddenIsRefusedWithTheWayRound(t *testing.T) {
	t.Parallel()
	for says, fault := range map[string]func(p *provider){
		"claims to be for": func(p *provider) { p.metadata = `"issuer":"` + p.issuer + `/other",` },
		"without the iss":  func(p *provider) { p.metadata = `"authorization_response_iss_parameter_supported":true,` },
		"does not offer PKCE": func(p *provider) {
			p.onRequest = func(w http.ResponseWriter, _ *http.Request) bool {
				fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":%[1]q}`, p.issuer)
				return true
			}
		},
		"another resource": func(p *provider) { p.resourceSuffix = "/other" },
	} {
		p := newProvider(t, "http")
		p.change(func() { fault(p) })
		p.run("login").is(t, 1, "", "…"+says+"…\nhint: …--header-env…")
	}
}
