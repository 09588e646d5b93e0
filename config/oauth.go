//go:build !minimal

package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/oauth"
)

const grantClientCredentials = "client-credentials"

// UsesClientCredentials reports whether the client acts for itself, so that nobody signs in.
func (o *OAuth) UsesClientCredentials() bool { return o.Grant == grantClientCredentials }

// applyOAuth lays the flags over the file's settings. Any of them turns OAuth on.
func (f *flags) applyOAuth(u *Upstream) {
	o := cmp.Or(u.OAuth, new(OAuth))
	// A person's token beside the entry's own key could widen what the server allows.
	givesWay := o.Optional && slices.ContainsFunc(slices.Collect(maps.Keys(u.Headers)), secret.NamesKey)
	isInFile, hasOptions := u.OAuth != nil && !givesWay, f.has(oauthFlags...)
	isOn := isInFile || hasOptions
	f.setBool("oauth", &isOn)
	u.OAuth = nil
	if isOn {
		u.OAuth = o
	} else if hasOptions {
		f.fail(text.Error("--oauth=false contradicts the other --oauth flags", "keep one"))
	}
	o.Optional = o.Optional && !hasOptions && !f.has("oauth")
	f.setString("oauth-client-id", &o.ClientID)
	f.setString("oauth-client-secret-env", &o.ClientSecretEnv)
	f.setString("oauth-grant", &o.Grant)
	if f.has("oauth-scope") {
		o.Scope = strings.Join(f.values["oauth-scope"], " ")
	}
	if f.has("oauth-port", "oauth-redirect-uri") { // either replaces both of the file's
		o.Port, o.RedirectURI = 0, f.one("oauth-redirect-uri")
	}
	if value := f.one("oauth-port"); parseInto(&o.Port, value, strconv.Atoi) != nil {
		f.fail(text.Errorf("--oauth-port %q is not a port", value).WithHint("give a number, as in 8976"))
	}
	o.Params = overlay(o.Params, f.oauthParams())
}

func (f *flags) oauthParams() map[string]string {
	added := map[string]string{}
	for _, pair := range f.values["oauth-param"] {
		name, value, _ := strings.Cut(pair, "=")
		if value == "" {
			f.fail(text.Error("--oauth-param takes NAME=VALUE",
				"write it as in access_type=offline, and look for an unset shell variable"))
		}
		if old, twice := added[name]; twice && old != value {
			f.fail(text.Errorf("the OAuth parameter %q is given twice, with different values", name).WithHint("keep one"))
		}
		added[name] = value
	}
	return added
}

func (o *OAuth) check() error {
	switch {
	case o == nil:
		return nil
	case !slices.Contains([]string{"", "authorization-code", grantClientCredentials}, o.Grant):
		return text.Errorf("unknown OAuth grant %q", o.Grant).
			WithHint("the grants are authorization-code and client-credentials")
	case o.Port < 0 || o.Port > 65535:
		return fmt.Errorf("the OAuth port %d is not between 1 and 65535", o.Port)
	case o.ClientSecretEnv != "" && !isVariableName(o.ClientSecretEnv):
		return text.Error("--oauth-client-secret-env is not a variable's name",
			"give the name of the variable that holds it, without $")
	case o.ClientSecretEnv != "" && o.ClientID == "":
		return text.Error("an OAuth client's secret needs its id", "add --oauth-client-id")
	case o.UsesClientCredentials() && o.ClientSecretEnv == "":
		return text.Error("the client-credentials grant needs a client and its secret",
			"add --oauth-client-id and --oauth-client-secret-env")
	}
	return cmp.Or(oauth.CheckParams(o.Params), oauth.CheckRedirectURI(o.RedirectURI, o.Port))
}

// withSignIn puts a sign-in on top of the headers.
func (h *headers) withSignIn(ctx context.Context, endpoint *httpwire.Server, prompt prompt) (_ httpwire.Credentials, err error) {
	o := h.upstream.OAuth
	prompt.BrowserEnv = h.programEnv
	opts := oauth.Options{
		Server: endpoint.URL, ClientID: o.ClientID, Scope: o.Scope, Port: o.Port, ClientCredentials: o.UsesClientCredentials(),
		RedirectURI: o.RedirectURI, Params: o.Params,
		RootCAs: endpoint.RootCAs, Timeout: h.timeout, Headers: h, Hide: h.secrets.Add, Prompt: prompt,
	}
	if o.ClientSecretEnv != "" {
		opts.ClientSecret, err = h.read(ctx, "the client secret", Source{Env: o.ClientSecretEnv})
		if err != nil {
			return nil, in("the OAuth client's secret", err)
		}
	}
	client, err := oauth.New(opts)
	switch {
	case !o.Optional:
		return client, err
	case endpoint.URL.User != nil: // it is sent as an Authorization header
		return h, nil
	case err != nil:
		return optionalSignIn{h, err}, nil
	}
	return optionalSignIn{client, nil}, nil
}

// optionalSignIn is the credentials for a server that may not use OAuth.
type optionalSignIn struct {
	httpwire.Credentials
	barred error // why no sign-in is possible, should the server ask for one
}

func (o optionalSignIn) Renew(ctx context.Context, refusal httpwire.Refusal) (bool, error) {
	renewed, err := o.Credentials.Renew(ctx, refusal)
	switch {
	case errors.Is(err, oauth.ErrNoMetadata):
		return false, nil // it wants some other key, and its own refusal says which
	case o.barred != nil && !renewed && err == nil && refusal.StatusCode == http.StatusUnauthorized:
		return false, fmt.Errorf("the server answered HTTP 401, and no sign-in is possible: %w", o.barred)
	}
	return renewed, err
}

// ServerURL resolves the upstream's URL alone, and adds what is secret in it to secrets.
func (c *Config) ServerURL(secrets *secret.Set) (*url.URL, error) {
	if c.Upstream.URL == "" {
		return nil, text.Error("OAuth needs a server with a URL", "pass --url, or a config that has one")
	}
	c.HideFilled(secrets)
	return resolver{c.launch, secrets}.url(c.Upstream)
}
