//go:build !minimal

package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

const operatorHint = "tell the server's operator, or pass a token with --header-env"

// ErrNoMetadata follows the name of a server that does not say how to sign in.
var ErrNoMetadata = errors.New("publishes no OAuth metadata")

// operatorError is a fault of the server's or the issuer's, which the user cannot mend.
func operatorError(format string, args ...any) error {
	return text.Errorf(format, args...).WithHint(operatorHint)
}

// flow is one try to get a token: what the server asked for, and the issuer that it names.
type flow struct {
	*Client
	*authServer
	resource *protectedResource
	challenge
}

// protectedResource is an MCP server's own metadata (RFC 9728).
type protectedResource struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// authServer is an authorization server's metadata (RFC 8414).
type authServer struct {
	Issuer          string   `json:"issuer"`
	AuthorizeURL    string   `json:"authorization_endpoint"`
	TokenURL        string   `json:"token_endpoint"`
	RegisterURL     string   `json:"registration_endpoint"`
	Scopes          []string `json:"scopes_supported"`
	PKCEMethods     []string `json:"code_challenge_methods_supported"`
	AuthMethods     []string `json:"token_endpoint_auth_methods_supported"`
	SendsIssuer     bool     `json:"authorization_response_iss_parameter_supported"`
	TakesIDDocument bool     `json:"client_id_metadata_document_supported"`
}

// discover starts a flow. It finds the issuer anew, since that may have changed.
func (c *Client) discover(ctx context.Context, asked challenge) (*flow, error) {
	origin, path := c.Server.Scheme+"://"+c.Server.Host, c.Server.EscapedPath()
	const wellKnown = "/.well-known/oauth-protected-resource"
	places := []string{origin + wellKnown + strings.TrimSuffix(path, "/"), origin + wellKnown}
	if asked.metadataURL != "" {
		places = slices.Insert(places, 0, asked.metadataURL)
	}
	resource, err := firstDocument(ctx, c, places, func(r *protectedResource) bool { return r.Resource != "" })
	switch {
	case err != nil:
		return nil, err
	case resource == nil: // revision 2025-03-26 had the server speak for itself
		resource = &protectedResource{Resource: origin + path, Issuers: []string{origin}}
	case !isWithin(c.Server, resource.Resource):
		return nil, text.Errorf("the server's OAuth metadata is for another resource, %.200q", resource.Resource).
			WithHint("if that is the server you mean, use its URL; if not, " + operatorHint)
	case len(resource.Issuers) == 0:
		return nil, operatorError("the server's OAuth metadata names no authorization server")
	}
	// Of several issuers, the one that is in use comes before the first.
	inUse := slices.IndexFunc(resource.Issuers, func(issuer string) bool { return isSameIssuer(issuer, c.current.Load().Issuer) })
	as, err := c.findIssuer(ctx, resource.Issuers[max(0, inUse)])
	return &flow{c, as, resource, asked}, err
}

// isSameIssuer overlooks a trailing slash: both names lead to the same metadata.
// It is not for a response's iss, which must be exact.
func isSameIssuer(a, b string) bool {
	return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/")
}

// findIssuer fetches the metadata of one of a resource's issuers.
func (c *Client) findIssuer(ctx context.Context, issuer string) (*authServer, error) {
	u, err := c.secureURL("the issuer", issuer)
	if err != nil {
		return nil, err
	}
	origin, path := u.Scheme+"://"+u.Host, strings.TrimSuffix(u.EscapedPath(), "/")
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	as, err := firstDocument(ctx, c, []string{origin + oauth + path, origin + openID + path, origin + path + openID},
		func(as *authServer) bool { return as.Issuer != "" })
	switch {
	case err != nil:
		return nil, err
	case as == nil:
		return nil, text.Errorf("%s %w", httpwire.SafeURL(u), ErrNoMetadata).
			WithHint("the server may not use OAuth; pass a token with --header-env")
	case !isSameIssuer(as.Issuer, issuer):
		return nil, operatorError("the metadata of the issuer %.200q claims to be for %.200q", issuer, as.Issuer)
	}
	return as, nil
}

// firstDocument returns the first real one at any of the places. If there is none,
// a place that could not be reached is an error.
func firstDocument[T any](ctx context.Context, c *Client, places []string, isReal func(*T) bool) (*T, error) {
	var failure error
	for _, place := range slices.Compact(places) {
		target, err := c.secureURL("the metadata's URL", place)
		if err != nil {
			return nil, err
		}
		var header http.Header
		if c.isOwn(target) {
			header, _ = c.Headers.Header(ctx) // a gateway may want them here too
		}
		status, body, err := c.exchange(ctx, http.MethodGet, target, header, "")
		document := new(T)
		if status == http.StatusOK && json.Unmarshal(body, document) == nil && isReal(document) {
			return document, nil
		}
		if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
			err = text.Errorf("%s answered HTTP %d", httpwire.SafeURL(target), status).WithHint("try again later")
		}
		if err != nil && failure == nil {
			failure = fmt.Errorf("cannot sign in, as the search for the server's OAuth metadata failed: %w", err)
		}
	}
	return nil, failure
}

// isWithin reports whether a token for resource is one for server.
func isWithin(server *url.URL, resource string) bool {
	u, err := url.Parse(resource)
	return err == nil && httpwire.Origin(u) == httpwire.Origin(server) &&
		strings.HasPrefix(server.EscapedPath()+"/", strings.TrimSuffix(u.EscapedPath(), "/")+"/")
}
