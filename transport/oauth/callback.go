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
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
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

func (c *Client) listen(registeredURI string) (*callback, error) {
	uri, listeners, err := c.bind(registeredURI)
	if err != nil {
		return nil, err
	}
	b := &callback{uri: uri, state: rand.Text(), listeners: listeners, responses: make(chan url.Values, 1)}
	b.server = &http.Server{Handler: b, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	for _, listener := range listeners {
		go func() { _ = b.server.Serve(listener) }()
	}
	return b, nil
}

func (b *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Any page or program can send a request here, so a wrong one ends nothing.
	if !b.take(r.URL) {
		http.Error(w, "This is not the sign-in that filter-mcp-tools is waiting for.", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Connection", "close")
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
	badPaste := make(chan struct{})
	if prompt.Pasted != nil {
		prompt.Say("If the browser is on another machine, it ends at a page that does not load. Paste that page's URL here.")
		go b.readPaste(prompt.Pasted, badPaste)
	}
	noBrowser, deadline := openBrowser(target), time.After(signInTime)
	unfinished := fmt.Errorf("the sign-in was not finished within %s", signInTime)
	for {
		select {
		case response := <-b.responses:
			return response, nil
		case err := <-noBrowser:
			if prompt.Say(fmt.Sprintf("No browser opened (%v).", err)); prompt.Unseen {
				deadline, unfinished = time.After(unseenTime), fmt.Errorf("the server wants a sign-in, and no browser opened: %w", err)
			}
		case <-badPaste:
			return nil, text.Errorf("what was pasted is not the URL of this sign-in").
				WithHint("run login again, and paste the whole URL, from " + b.uri + " on")
		case <-deadline:
			return nil, text.Errorf("%w", unfinished).WithHint(loginHint)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (b *callback) readPaste(from io.Reader, bad chan<- struct{}) {
	for lines := bufio.NewScanner(from); lines.Scan(); {
		if pasted := strings.Trim(lines.Text(), " \t\"'<>\uFEFF"); pasted != "" {
			_, query, _ := strings.Cut(pasted, "?")
			if u, err := url.Parse("?" + query); err != nil || !b.take(u) {
				close(bad)
			}
			return
		}
	}
}
