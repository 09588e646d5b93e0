//go:build minimal

package config

import (
	"context"
	"io"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// This file stands in for full.go, and refuses all that needs a network or a client's file.

type prompt struct {
	Say    func(line string)
	Pasted io.Reader
	Unseen bool
}

const waysToNameAServer = "pass a command after --, or a --config that has one"

func notInMinimal(what string) error {
	return text.Errorf("this is the minimal build, which has no %s", what).
		WithHint(waysToNameAServer + "; for anything else, use the full build")
}

func (f *flags) apply(c *Config, _ string) {
	for _, name := range append([]string{"from", "server", "url", "header", "header-env", "ca-file", "oauth"}, oauthFlags...) {
		if f.has(name) {
			f.fail(notInMinimal("--" + name))
		}
	}
	f.applyUpstream(&c.Upstream)
	f.applyPolicy(c)
}

func (u Upstream) checkRemote() error {
	if u.kind() != "stdio" {
		return notInMinimal("upstream of the kind " + u.kind())
	}
	return nil
}

func (resolver) remote(_ context.Context, u Upstream, _ prompt) (transport.Endpoint, error) {
	return nil, u.checkRemote()
}
