//go:build !minimal

package config

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"net/url"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/demo"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/jsonc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/oauth"
)

// This file joins in all that the minimal build leaves out. See minimal.go for its twin.

type prompt = oauth.Prompt

const waysToNameAServer = "pass --url URL, or a command after --, or --config FILE, or --from FILE --server NAME, or try --demo"

// apply lays the flags of a command, and the client's entry that they name, over the file.
func (f *flags) apply(c *Config, command string) {
	entry := f.readEntry(command)
	if entry != nil {
		c.Upstream = upstreamOf(entry)
	}
	f.applyUpstream(&c.Upstream)
	f.applyHeaders(&c.Upstream)
	f.applyOAuth(&c.Upstream)
	f.applyPolicy(c)
	if entry != nil {
		f.addClientRules(c, entry)
	}
}

func (u Upstream) checkRemote() error { return cmp.Or(u.checkHeaders(), u.OAuth.check()) }

// remote resolves any upstream that is not a child.
func (r resolver) remote(ctx context.Context, u Upstream, prompt prompt) (transport.Endpoint, error) {
	if u.Demo {
		return transport.InProcess(demo.Serve), nil
	}
	target, err := r.url(u.URL)
	if err != nil {
		return nil, err
	}
	credentials := &headers{resolver: r, sources: u.Headers}
	endpoint := transport.HTTP{URL: target, LegacySSE: u.kind() == "sse", Credentials: credentials}
	if u.CAFile != "" {
		if endpoint.RootCAs, err = loadRoots(u.CAFile); err != nil {
			return nil, err
		}
	}
	if err = credentials.load(ctx); err == nil && u.OAuth != nil {
		endpoint.Credentials, err = r.oauth(ctx, u.OAuth, endpoint, prompt)
	}
	return endpoint, err
}

func (r resolver) url(template string) (*url.URL, error) {
	raw, err := r.expand(template)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	// The parser's own error would quote the URL, secrets and all.
	target, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return nil, text.Errorf("the URL is not a valid http or https URL").
			WithHint("write it whole, as in https://example.com/mcp")
	}
	r.secrets.AddURL(target)
	return target, nil
}

func loadRoots(path string) (*x509.CertPool, error) {
	const hint = "it must hold one or more PEM certificates"
	pem, err := jsonc.ReadFile(path, jsonc.MaxBytes)
	if err != nil {
		return nil, text.Errorf("cannot read the CA file: %w", err).WithHint(hint)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, text.Errorf("no certificate in the CA file %s", path).WithHint(hint)
	}
	return roots, nil
}
