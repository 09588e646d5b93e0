package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

// age makes the stored token due for a refresh, with this much of its life left.
func (p *provider) age(left time.Duration) {
	stored := readFile(p.t, p.storePath())
	for key, after := range map[string]time.Duration{"refreshAt": -time.Hour, "expiresAt": left} {
		member := fmt.Sprintf("%q: %q", key, time.Now().Add(after).Format(time.RFC3339))
		stored = regexp.MustCompile(`"`+key+`": "[^"]*"`).ReplaceAllString(stored, member)
	}
	writeFile(p.t, p.storePath(), stored)
}

func signedIn(t *testing.T) *provider {
	p := newProvider(t, "http")
	p.run("login").is(t, 0, "Signed in…", "…")
	return p
}

func (p *provider) failGrants(status int, body string) {
	p.change(func() {
		p.onToken = func(w http.ResponseWriter) bool {
			http.Error(w, body, status)
			return true
		}
	})
}

func TestTheClockRefreshesOnceForAllRelays(t *testing.T) {
	t.Parallel()
	for _, status := range []int{500, 403, 400} {
		p := signedIn(t)
		p.age(-time.Minute)
		p.expire()
		p.change(func() { p.refusal = status })
		relays := []*client{p.proxy(), p.proxy(), p.proxy()}
		for i, c := range relays {
			c.send(request(i, "initialize"))
		}
		for i, c := range relays {
			c.expect(result(i, "…"))
		}
		p.saw(1, "authorization_code refresh_token")
	}
}

func TestTheClockRenewsClientCredentials(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	p.change(func() { p.life = `"expires_in":0.001,` })
	c := start(t, command(p.args(asRobot("proxy", "--oauth-grant", "client-credentials")...)...))
	c.ask(initialize, result(0, "…"))
	time.Sleep(2 * time.Millisecond) // the token's whole life
	p.change(func() {
		p.access = ""
		p.life = ""
		p.refusal = http.StatusInternalServerError
	})
	c.ask(call(1, "get_repo"), ran(1, "get_repo"))
}

func TestAFailedEarlyRefreshCostsNothing(t *testing.T) {
	t.Parallel()
	for body, status := range map[string]int{"down": 503, `{"error":"invalid_grant"}`: 400} {
		p := signedIn(t)
		p.age(time.Hour)
		p.failGrants(status, body)
		for range 2 {
			p.run("list", "--oauth", "--names-only").is(t, 0, everyTool, "")
		}
		p.saw(1, "authorization_code refresh_token")
	}
}

func TestARefusalDoesNotRepeatAFailedRefresh(t *testing.T) {
	t.Parallel()
	p := signedIn(t)
	p.age(-time.Minute)
	p.expire()
	p.failGrants(http.StatusBadGateway, "down")
	p.run("list", "--oauth").is(t, 1, "", "…gave no token: HTTP 502…")
	p.saw(1, "authorization_code refresh_token")
}

func TestAStoredTokenOfUnknownLifeMayHaveEnded(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"http", "sse"}, func(t *testing.T, transport string) {
		p := newProvider(t, transport)
		p.change(func() { p.life = "" })
		c := p.proxy().handshake()
		c.ask(call(1, "get_repo"), ran(1, "get_repo"))
		refreshElsewhere := func() {
			p.change(func() {
				stored := strings.ReplaceAll(readFile(t, p.storePath()), p.access, p.access+"-next")
				writeFile(t, p.storePath(), stored)
				p.access += "-next"
			})
		}
		refreshElsewhere()
		c.ask(call(2, "get_repo"), ran(2, "get_repo"))
		p.saw(1, "authorization_code")

		refreshElsewhere()
		p.expire()
		c.ask(call(3, "get_repo"), ran(3, "get_repo"))
		p.saw(1, "authorization_code refresh_token")
	})
}

// These have only the members of the first release, which sent a secret by Basic
// unless the registration said otherwise.
func TestTheFirstStoresStillRefresh(t *testing.T) {
	t.Parallel()
	for client, inForm := range map[string]bool{
		`"clientId":"robot","given":true,"needsSecret":true`:                                  false,
		`"clientId":"registered","clientSecret":"SECRET-r"`:                                   false,
		`"clientId":"registered","clientSecret":"SECRET-r","authMethod":"client_secret_post"`: true,
	} {
		p := signedIn(t)
		p.takesSecretOnly(inForm)
		p.expire()
		writeFile(t, p.storePath(), fmt.Sprintf(`{"version":1,"server":%q,"signIns":[{"issuer":%q,%s,`+
			`"accessToken":"SECRET-old","refreshToken":"SECRET-refresh-1","expiresAt":"2020-01-01T00:00:00Z"}]}`,
			strings.TrimSuffix(p.url, "/mcp"), p.issuer, client))
		args := []string{"list", "--oauth", "--names-only"}
		if strings.Contains(client, "robot") {
			args = asRobot(args...)
		}
		p.run(args...).is(t, 0, everyTool, "")
		p.saw(1, "authorization_code refresh_token")
		like(t, readFile(t, p.storePath()), `…"version": 1,…`)
	}
}

// A gateway, or a wrong secret in one relay, may refuse a grant that is still good.
func TestAnEarlyRefreshGivesUpOnlyAnInvalidGrant(t *testing.T) {
	t.Parallel()
	for body, status := range map[string]int{`{"error":"invalid_client"}`: 401, "bad request": 400} {
		p := signedIn(t)
		p.age(time.Hour)
		p.failGrants(status, body)
		p.run("list", "--oauth", "--names-only").is(t, 0, everyTool, "")
		p.change(func() { p.onToken = nil })
		p.expire()
		p.run("list", "--oauth", "--names-only").is(t, 0, everyTool, "")
		p.saw(1, "authorization_code refresh_token refresh_token")
	}
}

func TestAnotherRelaysRefreshServesWhileTheIssuerIsDown(t *testing.T) {
	t.Parallel()
	p := signedIn(t)
	p.age(-time.Minute)
	c := p.proxy() // It has read the store once it answers, and has sent nothing.
	c.ask("[]", "…a batch must hold…")
	p.run("list", "--oauth", "--names-only").is(t, 0, everyTool, "")
	p.change(func() {
		p.onRequest = func(w http.ResponseWriter, _ *http.Request) bool {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return true
		}
	})
	c.ask(initialize, result(0, "…"))
	p.saw(1, "authorization_code refresh_token")
}
