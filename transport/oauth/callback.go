//go:build !minimal

package oauth

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

const (
	signInTime = 5 * time.Minute
	unseenTime = 20 * time.Second // with no browser, and perhaps nobody to read the URL
)

// callback is where the browser comes back to.
type callback struct {
	uri, state string
	server     *http.Server
	listeners  []net.Listener
	responses  chan url.Values
}

func newCallback() *callback {
	b := &callback{state: rand.Text(), responses: make(chan url.Values, 1)}
	b.server = &http.Server{Handler: b, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	return b
}

func (b *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Any page or program can send a request here, so a wrong one ends nothing.
	if !b.take(r.URL) {
		http.Error(w, "This is not the sign-in that filter-mcp-tools is waiting for.", http.StatusBadRequest)
		return
	}
	fmt.Fprintln(w, "filter-mcp-tools has the answer. You can close this tab; your terminal or client shows the outcome.")
}

// take accepts a response if it is to this sign-in.
func (b *callback) take(u *url.URL) bool {
	if subtle.ConstantTimeCompare([]byte(u.Query().Get("state")), []byte(b.state)) != 1 {
		return false
	}
	select {
	case b.responses <- u.Query():
	default:
	}
	return true
}

// close lets the browser's page finish.
func (b *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	_ = b.server.Shutdown(ctx)
	_ = b.server.Close()
	for _, listener := range b.listeners {
		_ = listener.Close() // Serve may not have begun, and a second try needs the port
	}
}

// await sends the person to a URL, and returns the response that comes back.
func (b *callback) await(ctx context.Context, target string, prompt Prompt) (url.Values, error) {
	prompt.Say("To sign in, open this in a browser:")
	prompt.Say(target)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if prompt.Pasted != nil {
		prompt.Say("If the browser is on another machine, it ends at a page that does not load. Paste that page's URL here.")
		go b.readPaste(prompt.Pasted, fail)
	}
	go func() {
		err := openBrowser(target, prompt.BrowserEnv)
		if err == nil || ctx.Err() != nil {
			return
		}
		prompt.Say(fmt.Sprintf("No browser opened (%v).", err))
		if prompt.Unseen && wire.Sleep(ctx, unseenTime) {
			fail(text.Errorf("the server wants a sign-in, and no browser opened: %w", err).WithHint(loginHint))
		}
	}()
	select {
	case response := <-b.responses:
		return response, nil
	case <-time.After(signInTime):
		return nil, text.Errorf("the sign-in was not finished within %s", signInTime).WithHint(loginHint)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (b *callback) readPaste(from io.Reader, fail func(error)) {
	for lines := bufio.NewScanner(from); lines.Scan(); {
		if pasted := strings.Trim(lines.Text(), " \t\"'<>\uFEFF"); pasted != "" {
			_, query, _ := strings.Cut(pasted, "?")
			if u, err := url.Parse("?" + query); err != nil || !b.take(u) {
				fail(text.Error("what was pasted is not the URL of this sign-in",
					"run login again, and paste the whole URL, from "+b.uri+" on"))
			}
			return
		}
	}
}

// CheckRedirectURI says why uri cannot be Options.RedirectURI beside that Port, if so.
func CheckRedirectURI(uri string, port int) error {
	if uri == "" {
		return nil
	}
	const hint = "write it as in http://localhost:8976/callback"
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "http" || u.User != nil || strings.Contains(uri, "#") {
		return text.Error("the OAuth redirect URI is not a plain http URL", hint)
	}
	switch own, err := strconv.ParseUint(u.Port(), 10, 16); {
	case !isLocalhost(u) && !net.ParseIP(u.Hostname()).IsLoopback():
		return text.Error("the OAuth redirect URI is not on loopback", hint)
	case err != nil || own == 0:
		return text.Error("the OAuth redirect URI needs a port between 1 and 65535", hint)
	case port != 0 && port != int(own):
		return text.Error("the OAuth port contradicts the redirect URI", "keep one")
	}
	return nil
}

func isLocalhost(u *url.URL) bool { return strings.EqualFold(u.Hostname(), "localhost") }

// bind listens at the redirect URI: the configured URI or port, or else the port
// that the client was registered with, or else any.
func (b *callback) bind(opts Options, registeredURI string) error {
	if opts.RedirectURI != "" {
		return b.bindURI(opts.RedirectURI)
	}
	before, err := url.Parse(registeredURI)
	if err == nil && opts.Port == 0 && b.bindPort(before.Port()) == nil {
		return nil
	}
	return b.bindPort(strconv.Itoa(opts.Port))
}

// bindPort takes "" and "0" for any port.
func (b *callback) bindPort(port string) error {
	err := b.listen("127.0.0.1", port, "--oauth-port")
	if err == nil {
		b.uri = fmt.Sprintf("http://%s/callback", b.listeners[0].Addr())
	}
	return err
}

// bindURI takes both addresses of localhost. The browser may pick either, so it
// is an error if another program has one, but not if the system lacks it.
func (b *callback) bindURI(uri string) error {
	const flag = "--oauth-redirect-uri"
	b.uri = uri
	u, _ := url.Parse(uri) // CheckRedirectURI has passed it
	if !isLocalhost(u) {
		return b.listen(u.Hostname(), u.Port(), flag)
	}
	if err := b.listen("127.0.0.1", u.Port(), flag); err != nil || !hasIPv6() {
		return err
	}
	return b.listen("::1", u.Port(), flag)
}

func hasIPv6() bool {
	listener, err := net.Listen("tcp", "[::1]:0")
	return err == nil && listener.Close() == nil
}

// listen serves the callback at one more address. The flag is how to choose another.
func (b *callback) listen(host, port, flag string) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return text.Errorf("cannot wait for the sign-in on port %s: %w", port, err).
			WithHint("stop what uses that port, or choose another with " + flag)
	}
	b.listeners = append(b.listeners, listener)
	go func() { _ = b.server.Serve(listener) }()
	return nil
}

// openBrowser hands a URL to the opener as one argument, without a shell, and waits for it.
func openBrowser(target string, env []string) error {
	argv := append(opener(), target)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = env
	process, err := proc.Start(cmd)
	if err == nil {
		err = process.Err()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", argv[0], err)
	}
	return nil
}

// opener reads $BROWSER, which by custom is a list of commands that may mark the
// URL's place with %s. Here the URL always comes last.
func opener() []string {
	chosen := os.Getenv("BROWSER")
	for _, choice := range filepath.SplitList(chosen) {
		words := slices.DeleteFunc(strings.Fields(choice), func(word string) bool { return strings.Contains(word, "%s") })
		for _, argv := range [][]string{{choice}, words} {
			if len(argv) > 0 {
				if _, err := exec.LookPath(argv[0]); err == nil {
					return argv
				}
			}
		}
	}
	if chosen != "" {
		return []string{chosen} // to fail by name
	}
	switch runtime.GOOS {
	case "darwin":
		return []string{"open"}
	case "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	return []string{"xdg-open"}
}
