package oauth

import (
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// CheckRedirectURI says why uri cannot be Options.RedirectURI beside that Port, if so.
func CheckRedirectURI(uri string, port int) error {
	if uri == "" {
		return nil
	}
	const hint = "write it as in http://localhost:8976/callback"
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "http" || u.User != nil || strings.Contains(uri, "#") {
		return text.Errorf("the OAuth redirect URI is not a plain http URL").WithHint(hint)
	}
	switch own, err := strconv.ParseUint(u.Port(), 10, 16); {
	case !isLocalhost(u) && !net.ParseIP(u.Hostname()).IsLoopback():
		return text.Errorf("the OAuth redirect URI is not on loopback").WithHint(hint)
	case err != nil || own == 0:
		return text.Errorf("the OAuth redirect URI needs a port between 1 and 65535").WithHint(hint)
	case port != 0 && port != int(own):
		return text.Errorf("the OAuth port contradicts the redirect URI").WithHint("keep one")
	}
	return nil
}

func isLocalhost(u *url.URL) bool { return strings.EqualFold(u.Hostname(), "localhost") }

// bind returns the redirect URI and its listeners. It takes the configured URI or
// port, or else the port that the client was registered with, or else any.
func (c *Client) bind(registeredURI string) (string, []net.Listener, error) {
	if c.opts.RedirectURI != "" {
		listeners, err := bindURI(c.opts.RedirectURI)
		return c.opts.RedirectURI, listeners, err
	}
	port := strconv.Itoa(c.opts.Port)
	if before, err := url.Parse(registeredURI); err == nil && before.Port() != "" && c.opts.Port == 0 {
		port = before.Port()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil && c.opts.Port == 0 {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return "", nil, portError(port, "--oauth-port", err)
	}
	return "http://" + listener.Addr().String() + "/callback", []net.Listener{listener}, nil
}

// bindURI takes both addresses of localhost. The browser may pick either, so it
// is an error if another program has one, but not if the system lacks it.
func bindURI(uri string) ([]net.Listener, error) {
	u, err := url.Parse(uri)
	if err != nil {
		return nil, err
	}
	hosts := []string{u.Hostname()}
	if isLocalhost(u) {
		hosts = []string{"127.0.0.1"}
		if hasIPv6() {
			hosts = append(hosts, "::1")
		}
	}
	var listeners []net.Listener
	for _, host := range hosts {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, u.Port()))
		if err != nil {
			for _, other := range listeners {
				_ = other.Close()
			}
			return nil, portError(u.Port(), "--oauth-redirect-uri", err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func hasIPv6() bool {
	listener, err := net.Listen("tcp", "[::1]:0")
	return err == nil && listener.Close() == nil
}

func portError(port, flag string, err error) error {
	return text.Errorf("cannot wait for the sign-in on port %s: %w", port, err).
		WithHint("stop what uses that port, or choose another with " + flag)
}
