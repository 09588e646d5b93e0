package config

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/demo"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/jsonc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/oauth"
)

// Endpoint resolves the upstream's variables and secret sources, and adds each
// value to secrets.
func (c *Config) Endpoint(ctx context.Context, secrets *Secrets) (transport.Endpoint, error) {
	u := c.Upstream
	if err := u.check(); err != nil {
		return nil, err
	}
	r := resolver{secrets.set(), u.dir, cmp.Or(c.Timeout, transport.DefaultTimeout)}
	switch u.kind() {
	case "demo":
		return transport.InProcess(demo.Serve), nil
	case "stdio":
		return r.command(u)
	}
	return r.http(ctx, u, c.Prompt)
}

// depthVariable counts the relays above a process. A client's entry that has come
// to name the relay itself would otherwise start it without end.
const (
	depthVariable = "FILTER_MCP_TOOLS_DEPTH"
	maxDepth      = 8
)

func (r resolver) command(u Upstream) (transport.Endpoint, error) {
	depth, _ := strconv.Atoi(os.Getenv(depthVariable))
	if depth >= maxDepth {
		return nil, text.Errorf("the relay starts itself in a loop").
			WithHint("the server's entry must name the real server, not this relay")
	}
	words := append([]string{u.Command, u.Cwd}, u.Args...)
	for i := 0; u.Expand && i < len(words); i++ {
		var err error
		if words[i], err = r.expand(words[i]); err != nil {
			return nil, fmt.Errorf("the command: %w", err)
		}
	}
	r.secrets.ScanArgs(words[2:])
	command := transport.Command{
		Path: words[0], Args: words[2:], Dir: cmp.Or(under(u.dir, words[1]), u.dir),
		Env: []string{fmt.Sprintf("%s=%d", depthVariable, depth+1)},
	}
	if u.InheritCwd {
		command.Dir = words[1]
	}
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		if name == "" || strings.Contains(name, "=") {
			return nil, text.Errorf("env has an invalid name").WithHint("a variable's name cannot be empty or hold =")
		}
		value, err := r.expand(u.Env[name], name)
		if err != nil {
			return nil, fmt.Errorf("env %s: %w", name, err)
		}
		if looksSecret(name + "=" + value) {
			r.secrets.AddKey(value)
		}
		r.secrets.Scan(name, value)
		command.Env = append(command.Env, name+"="+value)
	}
	return command, nil
}

func (r resolver) http(ctx context.Context, u Upstream, prompt oauth.Prompt) (transport.Endpoint, error) {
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
		return nil, text.Errorf("the URL is not a valid http or https URL").WithHint("write it whole, as in https://example.com/mcp")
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
