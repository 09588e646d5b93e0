package oauth

import (
	"maps"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// ownParams are those that the flow sets, or that would override what it sets.
var ownParams = []string{
	"client_assertion", "client_assertion_type", "client_id", "client_secret", "code", "code_challenge",
	"code_challenge_method", "code_verifier", "grant_type", "redirect_uri", "refresh_token", "request",
	"request_uri", "resource", "response_mode", "response_type", "scope", "state",
}

// CheckParams says why params cannot be Options.Params, if so.
func CheckParams(params map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		switch {
		case name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' }):
			return text.Errorf("an OAuth parameter's name is empty or has a space").WithHint("write it as in access_type=offline")
		case slices.Contains(ownParams, strings.ToLower(name)):
			return text.Errorf("the OAuth parameter %q would replace what the sign-in sets itself", name).
				WithHint("see --oauth-scope, --oauth-client-id and --oauth-redirect-uri")
		}
	}
	return nil
}
