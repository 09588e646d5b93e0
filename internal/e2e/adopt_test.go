package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func entryAt(name, url string) string { return fmt.Sprintf(`%q:{"url":%q}`, name, url) }

// runAs runs a command line in the checkout, with the provider's home folder and browser.
func (c checkout) runAs(p *provider, line string) outcome {
	env := []string{"HOME=" + p.home, "AppData=" + p.home, "BROWSER=" + strings.Join(play("browser"), " ")}
	return c.run(append(env, strings.Fields(line)...)...)
}

func TestAnEntrySignsInAsItsClientWould(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	c := newCheckout(t, entryServing(t, "open", "get"), entryAt("hosted", p.url))
	const all, entry = " --from .mcp.json --all", " --from .mcp.json --server hosted"
	const adopt = "init --pin --portable --out .mcp" + all
	const asked = "…hosted: …opens no browser\nhint: sign in with: filter-mcp-tools login" + entry + "\n"

	c.runAs(p, "list"+all).is(t, 1, "…", asked)
	c.runAs(p, adopt).is(t, 1, "", asked)
	p.saw(0, "")
	c.runAs(p, "login"+entry).is(t, 0, "Signed in to "+p.url+".\n", "…")
	p.expire() // a refresh needs no person
	c.runAs(p, adopt).is(t, 0, "…hosted.json and its pins: 3 of 3 tools kept.\nPut the relay …", "")
	c.runAs(p, "check --strict"+all).is(t, 0, "…0 failures\n", "")

	c.runAs(p, "logout"+entry).is(t, 0, "Forgot…", "")
	c.runAs(p, "check"+all).is(t, 1, "FAIL hosted: …", asked)
	p.saw(1, "authorization_code refresh_token")
	c.runAs(p, "login"+entry).is(t, 0, "Signed in to "+p.url+".\n", "…")
	c.runAs(p, "check"+all).is(t, 0, "…0 failures\n", "")

	c.runAs(p, "login --oauth-scope read"+entry).is(t, 0, "Signed in…", "…")
	c.runAs(p, "login --oauth-scope read --config .mcp/hosted.json").is(t, 0, "Signed in…", "…")
	c.runAs(p, "logout --config .mcp/hosted.json").is(t, 0, "Forgot…", "")
	c.runAs(p, "list --names-only --config .mcp/hosted.json").is(t, 0, everyTool, "To sign in, open…")
}

func TestInitNamesTheLoginOfAServerThatItDidNotAsk(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	c := newCheckout(t, entryAt("hosted", p.url))
	const login = "login --config :/.mcp/hosted.json"
	c.runAs(p, "init --from .mcp.json --all --portable --out .mcp --exclude admin").
		is(t, 0, "…If the server wants a sign-in:\n\nfilter-mcp-tools "+login+"\n…", "…saved unchecked…")
	p.saw(0, "")
	c.runAs(p, login).is(t, 0, "Signed in…", "…")
	c.runAs(p, "list --names-only --config .mcp/hosted.json").is(t, 0, "get_repo\nput_repo\n", "")
}

func TestOnlyAConfigThatSaysSoSignsIn(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	c := newCheckout(t, entryAt("hosted", p.url), fmt.Sprintf(`"keyed":{"url":%q,"headers":{"authorization":"k"}}`, p.url))
	c.write("old.json", fmt.Sprintf(`{"upstream":{"url":%q}}`, p.url))
	for _, server := range []string{
		"--config old.json", "--from .mcp.json --server keyed", "--from .mcp.json --server hosted --oauth=false",
		"--from .mcp.json --server hosted --header Authorization:k", "--from .mcp.json --server hosted --header X-Api-Key:k",
	} {
		c.runAs(p, "list "+server).is(t, 1, "", "…HTTP 401 Unauthorized: bad token…")
	}
	c.runAs(p, "list --from .mcp.json --all").is(t, 1, "…", `…hint: check the credentials of the entry "keyed"…`)
	c.runAs(p, "HOME= AppData= list --from .mcp.json --server hosted").is(t, 1, "", "…HTTP 401…no folder for sign-ins…")
	p.saw(0, "")
}

func TestAStoredSignInIsNotAddedToAnEntrysOwnKey(t *testing.T) {
	t.Parallel()
	p := newProvider(t, "http")
	withHeader := func(name, header string) string {
		return fmt.Sprintf(`%q:{"url":%q,"headers":{%q:"k"}}`, name, p.url, header)
	}
	c := newCheckout(t, withHeader("keyed", "X-Api-Key"), withHeader("plain", "X-Region"))
	c.runAs(p, "login --from .mcp.json --server plain").is(t, 0, "Signed in…", "…")
	c.runAs(p, "list --names-only --from .mcp.json --server plain").is(t, 0, everyTool, "")
	c.runAs(p, "list --names-only --from .mcp.json --server keyed").is(t, 1, "", "…HTTP 401 Unauthorized: bad token…")
	c.runAs(p, "list --names-only --from .mcp.json --server keyed --oauth").is(t, 0, everyTool, "")
}

func TestAnEntryThatNeedsNoSignInNeedsNothingOfOAuth(t *testing.T) {
	t.Parallel()
	url := newServer(t, "http").serve(named("get")).url
	// The name is never looked up: a proxy on loopback takes its requests to the server.
	host := regexp.MustCompile(`127\.0\.0\.1:\d+`)
	forward := func(r *httputil.ProxyRequest) { r.Out.URL.Host = host.FindString(url) }
	via := "HTTP_PROXY=" + listen(t, &httputil.ReverseProxy{Rewrite: forward})
	for _, given := range []struct{ url, env, flags string }{
		{host.ReplaceAllString(url, "intranet.test"), via + " NO_PROXY= no_proxy=", ""},
		{url, "HOME= AppData=", ""},
		{url, "KEY=k", "--header-env Authorization=KEY"},
	} {
		c := newCheckout(t, entryAt("a", given.url))
		for _, server := range []string{"--from .mcp.json --server a", "--config .mcp/a.json"} {
			line := given.env + " list --names-only " + server + " " + given.flags
			c.run(strings.Fields(line)...).is(t, 0, "get\n", "…")
			c.initAll().is(t, 0, "…", "…")
		}
	}
}

func TestARefusedKeyIsNotTakenForASignIn(t *testing.T) {
	t.Parallel()
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "X-Key has expired", http.StatusUnauthorized)
	}))
	newCheckout(t, entryAt("a", url)).listAll().is(t, 1, "…", "…HTTP 401 Unauthorized: X-Key has expired\n…")
}

func TestAFailedSearchForASignInSaysWhyItBegan(t *testing.T) {
	t.Parallel()
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/.well-known/") {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	newCheckout(t, entryAt("a", url)).listAll().is(t, 1, "…", "…a: cannot sign in…answered HTTP 502\n…")
}

func TestAllSaysWhereALegacyServersTypeGoes(t *testing.T) {
	t.Parallel()
	// A legacy server takes only GET at its URL.
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusMethodNotAllowed)
	}))
	c := newCheckout(t, entryAt("old", url))
	const hint = `…hint: …add "type": "sse" to the entry "old"` + "\n"
	c.listAll().is(t, 1, "…", hint)
	c.initAll("--pin").is(t, 1, "", hint)
	c.initAll("--portable").is(t, 0, "…", "")
	c.listAll().is(t, 1, "…", `…sse…`)
}

func TestAPortableEntryIsOnlyForClientsThatStartInTheProject(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, `"a":{"command":"a-server"}`)
	c.run("init", "--demo", "--out", "a.json").is(t, 0, "…For .mcp.json, Claude Desktop or Cursor, in place…", "")
	c.run("init", "--demo", "--out", "b.json", "--portable").is(t, 0, "…For .mcp.json, in place…", "")
}

func TestForceKeepsAConfigThatHasComments(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	tighten := []string{"init", "--config", "a.json", "--out", "a.json", "--force", "--read-only"}
	old := func(backup string) string { return `{"upstream":{"demo":true}} // for ` + backup }
	backups := map[string]fs.FileMode{"a.json.bak": 0o600, "a.json.bak.2": 0o666}
	for _, backup := range []string{"a.json.bak", "a.json.bak.2"} {
		c.write("a.json", old(backup))
		must(t, os.Chmod(c.dir+"/a.json", backups[backup]))
		c.run(tighten...).is(t, 0, "…", "…the old file is kept as …"+backup+"\n")
	}
	c.run(tighten...).is(t, 0, "…", "") // it has no comments now
	for backup, mode := range backups {
		like(t, c.read(backup), old(backup))
		wantMode(t, c.dir+"/"+backup, mode)
	}
}

func init() {
	roles["chatty"] = func(args []string) {
		fmt.Fprintln(os.Stderr, "starting up")
		demo := exec.Command(args[0], "proxy", "--demo")
		demo.Stdin, demo.Stdout = os.Stdin, os.Stdout
		_ = demo.Run()
	}
}

func TestAllShowsTheStderrOfAServerThatFails(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryPlaying("sound", "chatty", binary), entryPlaying("broken", "fail", "no database"))
	for _, got := range []outcome{c.listAll(), c.initAll("--pin")} {
		got.is(t, 1, "…", "…broken: server: no database\n…")
		mustNotShow(t, "sound:", got.stderr)
	}
	c.listAll("--verbose").is(t, 1, "…", "…sound: server: starting up\n…")
}
