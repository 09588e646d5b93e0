package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/door"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/web"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/oauth"
)

func (a *app) parseRemote(command string, args []string) (*config.Config, *url.URL, error) {
	c, err := a.parse(newFlagSet(command), args)
	if err != nil {
		return nil, nil, err
	}
	server, err := c.ServerURL((*config.Secrets)(&a.secrets))
	return c, server, withCode(exitUsage, err)
}

func (a *app) login(ctx context.Context, args []string) error {
	c, server, err := a.parseRemote("login", args)
	if err != nil {
		return err
	}
	wasOff := c.Upstream.OAuth == nil
	c.Upstream.OAuth = cmp.Or(c.Upstream.OAuth, new(config.OAuth))
	a.prompt.Pasted = a.stdin
	s, err := a.resolve(ctx, c, nil)
	if err != nil {
		return err
	}
	client, _ := s.endpoint.(transport.HTTP).Credentials.(*oauth.Client)
	err = client.Login(ctx, func() error {
		_, err := a.survey(ctx, s)
		if refusal, ok := errors.AsType[*door.ServerError](err); ok && refusal.Method == mcp.List {
			return nil // it let us in, and has no tools
		}
		return err
	})
	if err != nil {
		return err
	}
	if !client.CanRefresh() {
		a.prompt.Say("The issuer gave no refresh token, so this sign-in will not last: it ends when its token does.")
		a.prompt.Say("hint: some issuers want --oauth-param access_type=offline --oauth-param prompt=consent, " +
			"or offline_access in --oauth-scope, or refresh tokens turned on for the client")
	}
	outcome := "Signed in to " + a.safe(web.SafeURL(server)) + ".\n"
	if c.Upstream.OAuth.UsesClientCredentials() {
		outcome = "The client's credentials work. Nothing is stored, so give list and proxy the same flags.\n"
	} else if wasOff {
		outcome += "To use it, give list and proxy --oauth, or set \"oauth\": {} under \"upstream\".\n"
	}
	return a.print(outcome)
}

func (a *app) logout(ctx context.Context, args []string) error {
	_, server, err := a.parseRemote("logout", args)
	if err != nil {
		return err
	}
	had, err := oauth.Forget(ctx, server)
	switch shown := a.safe(web.SafeURL(server)); {
	case err != nil:
		return withCode(exitUsage, err)
	case had:
		return a.print("Forgot the sign-in to " + shown + ".\n")
	default:
		return a.print("No sign-in to " + shown + " is stored.\n")
	}
}
