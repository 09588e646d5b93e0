//go:build !minimal

package config

import (
	"cmp"
	"context"
	"crypto/x509"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/demo"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/oauth"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/stdio"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// This file joins in all that the minimal build leaves out. See minimal.go for its twin.

type prompt = oauth.Prompt

const waysToNameAServer = "pass --url URL, or a command after --, or --config FILE, or --from FILE --server NAME, or try --demo"

func (f *flags) applyRemote(u *Upstream) {
	if name := f.one("url-env"); name != "" {
		if !isVariableName(name) {
			f.fail(text.Error("--url-env takes a variable's name", "give it without $, as in MCP_URL"))
		}
		if u.URL != "" {
			f.fail(text.Error("--url-env contradicts the URL of the config or --url", "keep one"))
		}
		u.URL, u.URLEnv = "${"+name+"}", name
		value, _ := f.lookup(name)
		if target, err := url.Parse(strings.TrimSpace(value)); err == nil {
			u.Host = target.Host
		}
		// It stands for a client's entry, which does not say whether its server wants a sign-in.
		u.OAuth = cmp.Or(u.OAuth, &OAuth{Optional: true})
	}
	f.applyHeaders(u)
	f.applyOAuth(u)
}

// withheld names the variables that hold the URL of --url-env, its headers, or a part of those.
// No program that the relay starts may inherit them.
func (c *Config) withheld() []string {
	if c.Upstream.URLEnv == "" {
		return nil
	}
	names, values := c.Upstream.carriers(), ""
	for _, name := range names {
		value, _ := c.launch.lookup(name)
		values += value + "\n"
	}
	for _, name := range c.secretEnv {
		if value, _ := c.launch.lookup(name); strings.Contains(values, value) {
			names = append(names, name)
		}
	}
	return names
}

// kind returns the transport, named or inferred.
func (u Upstream) kind() string {
	if u.Command != "" {
		return cmp.Or(u.Transport, "stdio")
	}
	return cmp.Or(u.Transport, "http")
}

// Name says which server this is, with nothing that could be a secret.
func (u Upstream) Name() string {
	if u.URLEnv != "" {
		return u.Host
	}
	if u.URL == "" {
		return filepath.Base(cmp.Or(u.Command, "demo"))
	}
	name := regexp.MustCompile(`^\w+://([^/]*@)?|[?#].*`).ReplaceAllString(u.URL, "")
	if host, path, hasPath := strings.Cut(name, "/"); hasPath {
		return host + "/" + secret.Hide(path)
	}
	return name
}

// check refuses settings that contradict each other or would be ignored.
func (u Upstream) check() error {
	isLocal, remote := u.Command != "", u.hasRemoteSettings()
	local := isLocal || len(u.Args) > 0 || u.Cwd != "" || len(u.Env) > 0 || u.Expand || u.InheritCwd
	hasSettings := remote || local || u.Transport != ""
	switch kind := u.kind(); {
	case !slices.Contains([]string{"http", "sse", "stdio"}, kind):
		return text.Errorf("unknown transport %q", kind).WithHint("the transports are http, sse and stdio")
	case u.Demo && hasSettings:
		return text.Error("--demo takes no other upstream settings", "drop --demo to use a real server")
	case !u.NamesServer():
		return errNoServer
	case isLocal && u.URL != "":
		return text.Error("both a URL and a command are given", "a relay has one upstream; run one for each server")
	case isLocal != (kind == "stdio"):
		return text.Errorf("transport %s does not fit the server that is named", kind).
			WithHint("stdio goes with a command, and http and sse with a URL")
	case isLocal && remote:
		return text.Error("headers, a CA file and OAuth need a URL, not a command",
			"to give a child a secret, use --stdio-env; for an entry that runs the relay, pass its --config in place of --from")
	case !isLocal && local:
		return text.Error("args, cwd and env need a command, not a URL",
			"to give an HTTP server a secret, use --header-env")
	}
	return cmp.Or(u.checkHeaders(), u.OAuth.check())
}

// remote resolves any upstream that is not a child.
func (r resolver) remote(ctx context.Context, c *Config) (wire.Dialer, error) {
	u := c.Upstream
	if u.Demo {
		return stdio.InProcess(demo.Serve), nil
	}
	target, err := r.url(u)
	if err != nil {
		return nil, err
	}
	credentials := &headers{
		resolver: r, upstream: u, timeout: cmp.Or(c.Timeout, transport.DefaultTimeout), programEnv: r.environ(c.withheld()...),
	}
	endpoint := &httpwire.Server{URL: target, LegacySSE: u.Transport == "sse", Credentials: credentials}
	endpoint.RootCAs, err = loadRoots(u.CAFile)
	if err == nil {
		err = credentials.load(ctx)
	}
	if err == nil && u.OAuth != nil {
		endpoint.Credentials, err = credentials.withSignIn(ctx, endpoint, c.Prompt)
	}
	return endpoint, err
}

func (r resolver) url(u Upstream) (*url.URL, error) {
	// The whole value of --url-env is no secret: messages must name its host.
	expand := r.expand
	if u.URLEnv != "" {
		expand = r.expandOpenly
	}
	raw, err := expand(u.URL, "")
	if err != nil {
		return nil, in("url", err)
	}
	// The parser's own error would quote the URL, secrets and all.
	target, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || !slices.Contains([]string{"http", "https"}, target.Scheme) || target.Hostname() == "" {
		return nil, text.Error("the URL is not a valid http or https URL",
			"write it whole, as in https://example.com/mcp")
	}
	r.secrets.AddURL(target)
	if u.URLEnv != "" {
		r.secrets.AddPath(target)
	}
	return target, nil
}

// loadRoots returns nil, which stands for the system's roots, if there is no path.
func loadRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	const hint = "it must hold one or more PEM certificates"
	pem, err := files.ReadFile(path, files.MaxBytes)
	if err != nil {
		return nil, text.Errorf("cannot read the CA file: %w", err).WithHint(hint)
	}
	roots, _ := x509.SystemCertPool()
	roots = cmp.Or(roots, x509.NewCertPool())
	if !roots.AppendCertsFromPEM(pem) {
		return nil, text.Errorf("no certificate in the CA file %s", path).WithHint(hint)
	}
	return roots, nil
}

// carriers names the variables that hold a whole URL or header.
func (u Upstream) carriers() []string {
	names := []string{u.URLEnv}
	for _, source := range u.Headers {
		names = append(names, source.Env)
	}
	return names
}

// overlay returns a new map, in which the values of top win.
func overlay(bottom, top map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, bottom)
	maps.Copy(both, top)
	return both
}

// NamesServer is false for a config that is only a policy.
func (u Upstream) NamesServer() bool { return u.Demo || u.URL != "" || u.Command != "" }
