//go:build !minimal

package transport

import (
	"context"
	"crypto/x509"
	"net/http"
	"net/url"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// HTTP is a server behind a URL.
type HTTP struct {
	URL         *url.URL
	LegacySSE   bool           // the HTTP+SSE transport of 2024-11-05, not Streamable HTTP
	RootCAs     *x509.CertPool // nil for the system's
	Credentials Credentials    // may be nil
}

func (h HTTP) dialer(settings *wire.Settings) wire.Dialer {
	return &httpwire.Server{Settings: settings, URL: h.URL, LegacySSE: h.LegacySSE, RootCAs: h.RootCAs, Credentials: h.Credentials}
}

// Credentials supply the headers that a server wants. They go to the URL's
// origin and nowhere else. The methods may be called concurrently.
type Credentials interface {
	// Header returns the headers to send. The caller does not change them.
	Header(ctx context.Context) (http.Header, error)

	// Renew is called when the server has answered sent with 401 or 403, and
	// reports whether Header is now worth another try. No timeout runs meanwhile.
	Renew(ctx context.Context, sent http.Header, refusal *http.Response) (bool, error)
}
