package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const everyTool = "get_repo\nput_repo\nadmin\n"

func TestASignInLasts(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"http", "sse"}, func(t *testing.T, transport string) {
		p := newProvider(t, transport)
		p.run("list").is(t, 1, "", "…HTTP 401…--oauth…")
		p.run("XDG_CONFIG_HOME="+t.TempDir(), "login").is(t, 0, "Signed in to …", "To sign in, open…")
		wantMode(t, p.storePath(), 0o600)
		if p.lastConsent().Has("scope") {
			t.Errorf("a scope was invented: %v", p.lastConsent())
		}

		c := p.proxy("XDG_CONFIG_HOME=").handshake()
		c.ask(call(1, "get_repo"), ran(1, "get_repo"))
		p.expire()
		c.ask(call(2, "get_repo"), ran(2, "get_repo"))
		c.end(0)
		p.saw(1, "authorization_code refresh_token")

		p.run("logout").is(t, 0, "Forgot…", "")
		p.run("logout").is(t, 0, "No sign-in…", "")
		p.run("list", "--oauth", "--names-only", "--verbose").is(t, 0, everyTool, "To sign in, open…")
		p.saw(2, "authorization_code refresh_token authorization_code")
	})
}

func TestFiveRelaysShareOneSignInAndOneRefresh(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	var relays []*client
	for range 5 {
		relays = append(relays, p.proxy())
	}
	// Each has ids of its own, as the one test server cannot tell them apart.
	together := func(round int, frame func(id int) string) {
		for i, c := range relays {
			c.send(frame(10*round + i))
		}
		for i, c := range relays {
			c.expect(result(10*round+i, "…"))
		}
	}
	together(0, func(id int) string { return request(id, "initialize") })
	p.saw(1, "authorization_code")
	for round := 1; round <= 2; round++ {
		p.expire()
		together(round, func(id int) string { return call(id, "get_repo") })
		p.saw(1, "authorization_code"+strings.Repeat(" refresh_token", round))
	}
}

func TestAKilledRelayLeavesNoLock(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	stuck := p.abandoned()
	stuck.send(initialize)
	stuck.awaitBrowser()
	must(t, stuck.cmd.Process.Kill())
	p.run("list", "--oauth", "--names-only").is(t, 0, everyTool, "…")
}

func TestOnlyADeadRefreshTokenSignsOut(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	c := p.proxy().handshake()
	c.ask(call(1, "get_repo"), ran(1, "get_repo"))
	p.change(func() {
		p.access, p.onToken = "", func(w http.ResponseWriter) bool {
			p.onToken = nil
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		}
	})
	c.ask(call(2, "get_repo"), failure(2, -32603, "gave no token: HTTP 503 (hint: try again later"))
	c.ask(call(3, "get_repo"), ran(3, "get_repo"))
	p.saw(1, "authorization_code refresh_token refresh_token")

	p.change(func() { p.access, p.refresh = "", "revoked" })
	c.ask(call(4, "get_repo"), ran(4, "get_repo"))
	p.saw(2, "authorization_code refresh_token refresh_token refresh_token authorization_code")
}

func TestStepUpIsBounded(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	p.run("login", "--oauth-scope", "read").is(t, 0, "Signed in…", "…")
	c := p.proxy().handshake()
	c.ask(call(1, "put_repo"), ran(1, "put_repo"))
	like(t, p.lastConsent().Get("scope"), "read write")
	for id := 2; id < 5; id++ {
		c.ask(call(id, "admin"), failure(id, -32603, "HTTP 403 Forbidden: not with Bearer [redacted]"))
	}
	p.saw(3, "…")
}

func TestSignInFailuresSayWhatToDo(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = busy.Close() }()
	port := fmt.Sprint(busy.Addr().(*net.TCPAddr).Port)
	p.run("login", "--oauth-port", port).is(t, 1, "", "…cannot wait for the sign-in on port "+port+"…\nhint: …--oauth-port\n")

	// Clients follow a failed probe with initialize, which must not ask again.
	p.change(func() { p.deny = true })
	c := p.proxy()
	c.ask(request(1, "server/discover"), failure(1, -32601, `the sign-in was refused: access_denied (No thanks\\u001b)`))
	c.ask(initialize, failure(0, -32603, "the sign-in was refused…filter-mcp-tools login"))
	c.end(1)
	p.saw(1, "")

	p.change(func() { p.deny = false })
	p.run("login").is(t, 0, "Signed in…", "…")
	store := p.storePath()
	for content, cause := range map[string]string{readFile(t, store)[:200]: "is damaged", `{"version":2}`: "has the newer format 2"} {
		writeFile(t, store, content)
		p.run("list", "--oauth").is(t, 2, "", "filter-mcp-tools: the token store … "+cause+"\nhint: …filter-mcp-tools logout…")
		like(t, readFile(t, store), content)
	}
	p.run("logout").is(t, 0, "Forgot…", "")
	p.run("login").is(t, 0, "Signed in…", "…")
}

func TestLoginTakesAPastedURL(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	for _, wrongState := range []bool{true, false} {
		c := start(t, command(p.args("BROWSER=no-such-browser", "login")...))
		eventually(t, "the URL", func() bool { return strings.Contains(c.stderr.String(), "No browser opened") })
		req, err := http.NewRequest(http.MethodGet, regexp.MustCompile(`(?m)^http.*`).FindString(c.stderr.String()), nil)
		must(t, err)
		resp, err := new(http.Transport).RoundTrip(req)
		must(t, err)
		_ = resp.Body.Close()
		landed := resp.Header.Get("Location")
		forged := strings.Replace(landed, "state=", "state=x", 1)
		if wrongState {
			c.send(forged)
			c.exits(1)
			like(t, c.stderr.String(), "…not the URL of this sign-in…")
			continue
		}
		resp, err = http.Get(forged) // at the callback, a wrong one ends nothing
		must(t, err)
		_ = resp.Body.Close()
		like(t, resp.Status, "400 Bad Request")
		c.ask("\r\n \""+landed+"\"\r", "Signed in…")
	}
	p.saw(2, "authorization_code")
}

func TestClientCredentials(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	flags := []string{"list", "--names-only", "--oauth-grant", "client-credentials", "--oauth-client-id", "robot", "--oauth-client-secret-env", "KEY"}
	p.run(append([]string{"HOME=", "KEY=SECRET/client"}, flags...)...).is(t, 0, everyTool, "")
	p.saw(0, "client_credentials")
	p.run(append([]string{"KEY=SECRET/wrong"}, flags...)...).is(t, 1, "", "…invalid_grant…\nhint: check the client's id…")
	like(t, p.storePath(), "")
}

func TestATokenGoesOnlyToItsServer(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	p.run("KEY=SECRET/client", "login", "--oauth-client-id", "robot", "--oauth-client-secret-env", "KEY").is(t, 0, "Signed in…", "…")
	p.flags = []string{"--url", p.url + "/other"}
	p.run("list", "--oauth", "--names-only").is(t, 0, everyTool, "To sign in…")

	// Nor does a pre-registered client follow the server to another issuer.
	p.flags = []string{"--url", p.url}
	other := newProvider(t, "http")
	p.change(func() { p.issuer = other.issuer })
	p.run("KEY=SECRET/client", "list", "--oauth-client-id", "robot", "--oauth-client-secret-env", "KEY").is(t, 1, "", "…now names the issuer…")
	other.saw(0, "")
}

// abandoned starts a relay whose browser never comes back.
func (p *provider) abandoned() *client {
	return p.proxy("BROWSER=" + strings.Join(play("print"), " "))
}

func (c *client) awaitBrowser() {
	eventually(c.t, "the sign-in to begin", func() bool { return strings.Contains(c.stderr.String(), "/authorize") })
}

func TestAnAbandonedTabHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	c := p.abandoned()
	c.send(initialize)
	c.awaitBrowser()
	p.run("login").is(t, 0, "Signed in…", "…")
	c.expect(result(0, welcome))

	c.send(call(1, "put_repo"))
	eventually(t, "the step-up", func() bool { return strings.Contains(c.stderr.String(), "scope=write") })
	p.expire()
	c.ask(call(2, "get_repo"), ran(2, "get_repo"))
	_ = c.stdin.Close()
	c.expect(failure(1, -32603, "shutting down"))
	c.exits(0)
}

func TestAFailedSignInFailsThoseWhoWaitedForIt(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	p.change(func() { p.deny = true })
	first, second := p.abandoned(), p.proxy()
	first.send(initialize)
	first.awaitBrowser()
	var hasSearched atomic.Bool
	p.change(func() {
		p.onRequest = func(http.ResponseWriter, *http.Request) bool {
			hasSearched.Store(true)
			return false
		}
	})
	second.send(initialize)
	eventually(t, "the search for the issuer", hasSearched.Load)
	time.Sleep(time.Second) // Nothing shows when it has gone on to the lock.
	resp, err := http.Get(regexp.MustCompile(`http\S*/authorize\S*`).FindString(first.stderr.String()))
	must(t, err)
	_ = resp.Body.Close()
	first.expect(failure(0, -32603, "access_denied"))
	second.expect(failure(0, -32603, "the sign-in that another relay opened did not succeed"))
	p.saw(1, "")

	p.change(func() { p.deny = false })
	p.run("list", "--oauth", "--names-only").is(t, 0, everyTool, "To sign in…")
}

func TestASignalDoesNotLoseARefreshToken(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	c := p.proxy().handshake()
	c.ask(call(1, "get_repo"), ran(1, "get_repo"))
	p.change(func() {
		p.access, p.onToken = "", func(http.ResponseWriter) bool {
			p.onToken = nil
			if c.cmd.Process.Signal(os.Interrupt) != nil {
				_ = c.stdin.Close() // Windows has no signals to send
			}
			time.Sleep(300 * time.Millisecond)
			return false
		}
	})
	c.ask(call(2, "get_repo"), `{"jsonrpc":"2.0","id":2,…`)
	c.exits(0)
	p.run("list", "--oauth", "--names-only").is(t, 0, everyTool, "")
	p.saw(1, "authorization_code refresh_token")
}

func TestEntriesForOneServerDoNotSignEachOtherOut(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	for _, scope := range []string{"read", "write", "read", "write"} {
		p.run("list", "--oauth-scope", scope).is(t, 0, "…", "…")
	}
	p.saw(2, "…")

	p.run("KEY=SECRET/client", "login", "--oauth-client-id", "robot", "--oauth-client-secret-env", "KEY").is(t, 0, "Signed in…", "…")
	p.expire()
	p.run("list", "--oauth").is(t, 1, "", "…without the secret of the client \"robot\"\nhint: pass the --oauth-client-id…")
	p.saw(3, "…")
}

func TestLoginFailsIfTheServerRefusesItsToken(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	p.change(func() {
		p.onToken = func(w http.ResponseWriter) bool {
			fmt.Fprint(w, `{"access_token":"SECRET-for-another","expires_in":""}`)
			return true
		}
	})
	p.run("login").is(t, 1, "", "…the issuer gave a token, but with it … HTTP 401…")
}
