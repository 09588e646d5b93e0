package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

func init() {
	// browser follows the redirects, as one does for a person who consents.
	roles["browser"] = func(args []string) {
		if resp, err := http.Get(args[0]); err == nil {
			_ = resp.Body.Close()
		}
	}
}

// provider is an MCP server and its authorization server. Its refresh tokens work
// once, and a second use signs the user out. Every credential has SECRET in it.
type provider struct {
	*server
	issuer, home string

	mu       sync.Mutex
	grants   []string // what the token endpoint was asked for
	consents []url.Values
	issued   int
	access   string
	refresh  string
	scope    string
	deny     bool
	onToken  func(w http.ResponseWriter) bool // may answer in the endpoint's place

	onRequest      func(w http.ResponseWriter, r *http.Request) bool // may answer in the issuer's place
	metadata       string                                            // more members, each with its comma
	resourceSuffix string                                            // what the server adds to its own name
	issuerSuffix   string                                            // what the server adds to the issuer's name
	life           string                                            // the expires_in member, with its comma
	refusal        int                                               // the status for a bad token
}

func newProvider(t *testing.T, transport string) *provider {
	p := &provider{home: t.TempDir(), life: `"expires_in":3600,`, refusal: http.StatusUnauthorized}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.issuer = listen(t, p) + "/tenant"
	p.server = faultyServer(t, transport, named("get_repo", "put_repo", "admin"), p.guard)
	return p
}

func (p *provider) change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func (p *provider) expire() { p.change(func() { p.access = "" }) }

func (p *provider) lastConsent() url.Values {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.consents[len(p.consents)-1]
}

// saw checks how many browser visits and which grants there have been.
func (p *provider) saw(consents int, grants string) {
	p.t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	like(p.t, fmt.Sprint(len(p.consents), p.grants), fmt.Sprintf("%d [%s]", consents, grants))
}

func (p *provider) guard(w http.ResponseWriter, r *http.Request, got envelope) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	needed := map[string]string{"put_repo": "write", "admin": "admin"}[got.Params.Name]
	switch sent := r.Header.Get("Authorization"); {
	case r.URL.Path == "/.well-known/oauth-protected-resource":
		fmt.Fprintf(w, `{"resource":"http://%s","authorization_servers":[%q]}`, r.Host+p.resourceSuffix, p.issuer+p.issuerSuffix)
	case strings.HasPrefix(r.URL.Path, "/.well-known/"):
		http.NotFound(w, r)
	case p.access == "" || sent != "Bearer "+p.access:
		http.Error(w, "bad token: "+sent, p.refusal)
	case needed == "admin" || !strings.Contains(p.scope, needed):
		w.Header().Set("WWW-Authenticate", `Basic realm="a, scope=b", Bearer error="insufficient_scope", scope="`+needed+`"`)
		http.Error(w, "not with "+sent, http.StatusForbidden)
	default:
		return false
	}
	return true
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.onRequest != nil && p.onRequest(w, r) {
		return
	}
	switch strings.TrimPrefix(r.URL.Path, "/tenant") {
	case "/.well-known/openid-configuration": // the last place that a client tries
		fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",`+
			`"registration_endpoint":"%[1]s/register",%[2]s"code_challenge_methods_supported":["S256"]}`, p.issuer, p.metadata)
	case "/register":
		fmt.Fprint(w, `{"client_id":"registered"}`)
	case "/authorize":
		p.consents = append(p.consents, r.Form)
		outcome := "code=SECRET-code"
		if p.deny {
			outcome = "error=access_denied&error_description=No+thanks%1b"
		}
		http.Redirect(w, r, r.Form.Get("redirect_uri")+"?state="+r.Form.Get("state")+"&"+outcome, http.StatusFound)
	case "/token":
		p.grants = append(p.grants, r.Form.Get("grant_type"))
		if p.onToken == nil || !p.onToken(w) {
			p.token(w, r)
		}
	default:
		http.NotFound(w, r)
	}
}

func (p *provider) token(w http.ResponseWriter, r *http.Request) {
	valid := r.Form.Get("resource") == strings.TrimSuffix(p.url, "/mcp")
	switch id, secret, _ := r.BasicAuth(); r.Form.Get("grant_type") {
	case "authorization_code":
		consent, digest := p.consents[len(p.consents)-1], sha256.Sum256([]byte(r.Form.Get("code_verifier")))
		valid = valid && consent.Get("code_challenge") == base64.RawURLEncoding.EncodeToString(digest[:])
		p.scope = consent.Get("scope")
	case "refresh_token":
		time.Sleep(50 * time.Millisecond) // room for a race to show
		valid = valid && r.Form.Get("refresh_token") == p.refresh
	default:
		valid = valid && id == "robot" && secret == "SECRET%2Fclient"
	}
	if p.access, p.refresh = "", ""; !valid {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": "invalid_grant", "error_description": r.Form.Encode() + r.Header.Get("Authorization")})
		return
	}
	p.issued++
	p.access, p.refresh = fmt.Sprint("SECRET-access-", p.issued), fmt.Sprint("SECRET-refresh-", p.issued)
	fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,%s"token_type":"Bearer"}`, p.access, p.refresh, p.life)
}

// args is a command line for this server, with its own home and browser.
func (p *provider) args(args ...string) []string {
	env := []string{"HOME=" + p.home, "AppData=" + p.home, "BROWSER=" + strings.Join(play("browser"), " ")}
	return append(append(env, args...), p.flags...)
}

// run checks, besides, that no credential is printed.
func (p *provider) run(args ...string) outcome {
	p.t.Helper()
	got := run(p.t, p.args(args...)...)
	mustNotShow(p.t, "SECRET", got.stdout, got.stderr)
	return got
}

func (p *provider) proxy(args ...string) *client {
	c := start(p.t, command(p.args(append(args, "proxy", "--oauth")...)...))
	p.t.Cleanup(func() { mustNotShow(p.t, "SECRET", c.stderr.String()) })
	return c
}

// storePath finds the one token file.
func (p *provider) storePath() (path string) {
	must(p.t, fs.WalkDir(os.DirFS(p.home), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".json") {
			path = p.home + "/" + name
		}
		return err
	}))
	return path
}
