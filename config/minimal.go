//go:build minimal

package config

import (
	"cmp"
	"context"
	"io"
	"path/filepath"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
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

// From is empty, since no client's file is read.
type From struct{}

func (f *flags) build() (*Config, error) {
	c := f.load(files.ReadFile)
	f.apply(c)
	return c, cmp.Or(f.err, c.Upstream.check())
}

func (f *flags) applyRemote(*Upstream) {
	if name := f.firstOf(append([]string{"from", "server", "oauth"}, remoteFlags...)); name != "" {
		f.fail(notInMinimal("--" + name))
	}
}

// Name says which server this is.
func (u Upstream) Name() string { return filepath.Base(u.Command) }

func (u Upstream) check() error {
	switch {
	case u.Demo, u.hasRemoteSettings(), cmp.Or(u.Transport, "stdio") != "stdio":
		return notInMinimal("upstream but a command")
	case u.Command == "":
		return errNoServer
	}
	return nil
}

func (resolver) remote(_ context.Context, c *Config) (wire.Dialer, error) {
	return nil, c.Upstream.check()
}

func (Upstream) carriers() []string { return nil }
