//go:build !minimal

package setup

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/door"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/oauth"
)

// parseRemote takes an entry that runs the relay for the server behind it, so that the same
// command line works before and after init.
func parseRemote(a *app.App, name string, args []string) (*config.Config, *url.URL, error) {
	c, err := a.Parse(flag.NewFlagSet(name, flag.ContinueOnError), args)
	if err != nil {
		return nil, nil, err
	}
	server, err := c.ServerURL(&a.Secrets)
	return c, server, cmp.Or(c.Unseen, err)
}

// Login signs in, in place of any earlier sign-in.
func Login(ctx context.Context, a *app.App, args []string) error {
	c, server, err := parseRemote(a, "login", args)
	if err != nil {
		return err
	}
	wasOff := c.Upstream.OAuth == nil
	c.Upstream.OAuth = cmp.Or(c.Upstream.OAuth, new(config.OAuth))
	c.Upstream.OAuth.Optional, c.Prompt.Pasted = false, os.Stdin
	s := a.OpenServer(c)
	s.Setup, err = a.Resolve(ctx, c, nil)
	if err != nil {
		return err
	}
	client, _ := s.Setup.Endpoint.(*httpwire.Server).Credentials.(*oauth.Client)
	err = client.Login(ctx, func() error {
		err := s.Fetch(ctx)
		if refusal, ok := errors.AsType[*door.ServerError](err); ok && refusal.Method == mcp.List {
			return nil // it let us in, and has no tools
		}
		return err
	})
	if err != nil {
		return app.Failed(err)
	}
	if !client.CanRefresh() {
		a.Say("The issuer gave no refresh token, so this sign-in will not last: it ends when its token does.")
		a.Say("hint: some issuers want --oauth-param access_type=offline --oauth-param prompt=consent, " +
			"or offline_access in --oauth-scope, or refresh tokens turned on for the client")
	}
	outcome := "Signed in to " + a.Safe(httpwire.SafeURL(server)) + ".\n"
	if c.Upstream.OAuth.UsesClientCredentials() {
		outcome = "The client's credentials work. Nothing is stored, so give list and proxy the same flags.\n"
	} else if wasOff {
		outcome += "To use it, give list and proxy --oauth, or set \"oauth\": {} under \"upstream\".\n"
	}
	return a.Print(outcome)
}

// Logout deletes the stored sign-in.
func Logout(ctx context.Context, a *app.App, args []string) error {
	_, server, err := parseRemote(a, "logout", args)
	if err != nil {
		return err
	}
	had, err := oauth.Forget(ctx, server)
	if err != nil {
		return err
	}
	outcome := "No sign-in to %s is stored.\n"
	if had {
		outcome = "Forgot the sign-in to %s.\n"
	}
	return a.Print(fmt.Sprintf(outcome, a.Safe(httpwire.SafeURL(server))))
}
