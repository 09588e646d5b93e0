//go:build !minimal

package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// The bounds on how often a server can have a browser opened.
const (
	maxAttempts   = 3
	attemptWindow = 10 * time.Minute
	coolDown      = 10 * time.Second // clients follow a failed probe with initialize at once
)

// attempts are the recent times that a browser was opened.
type attempts struct {
	sync.Mutex
	times    []time.Time
	failure  error
	failedAt time.Time
}

// begin counts one more, or says why there may be none.
func (a *attempts) begin() error {
	a.Lock()
	defer a.Unlock()
	a.times = slices.DeleteFunc(a.times, func(at time.Time) bool { return time.Since(at) > attemptWindow })
	switch {
	case time.Since(a.failedAt) < coolDown:
		return a.failure
	case len(a.times) >= maxAttempts:
		return text.Errorf("the server still refuses after %d sign-ins", maxAttempts).WithHint(loginHint)
	}
	a.times = append(a.times, time.Now())
	return nil
}

// fail returns the failure that stands for the cool-down: err, unless one does already.
func (a *attempts) fail(err error) error {
	a.Lock()
	defer a.Unlock()
	if time.Since(a.failedAt) >= coolDown {
		a.failure, a.failedAt = err, time.Now()
	}
	return a.failure
}

// awaitSignIn opens a browser once no other relay has one open, and ends early if
// anyone else signs in meanwhile.
func (f *flow) awaitSignIn(ctx context.Context) (signIn, error) {
	if f.Absent != nil {
		return signIn{}, f.Absent
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		for f.stateOf(f.latest(f.Issuer)) != usable && waiting.Err() == nil {
			time.Sleep(250 * time.Millisecond)
		}
	}()
	failed := f.store.failedSignIns()
	lock, err := f.store.lock(waiting, browserLock, signInTime+time.Minute)
	if err == nil {
		defer func() { _ = lock.Close() }()
	}
	before := f.latest(f.Issuer)
	switch {
	case f.stateOf(before) == usable:
		return before, nil
	case err != nil:
		return signIn{}, err
	case f.store.failedSignIns() > failed:
		failure := text.Error("the sign-in that another relay opened did not succeed", loginHint)
		return signIn{}, f.attempts.fail(failure)
	}
	s, err := f.askPerson(waiting, before)
	if other := f.latest(f.Issuer); err != nil && f.stateOf(other) == usable {
		return other, nil
	}
	if err != nil && ctx.Err() == nil {
		_ = lock.Truncate(failed + 1)
	}
	return s, err
}

// askPerson signs in through a browser, and stores the result.
func (f *flow) askPerson(ctx context.Context, before signIn) (signIn, error) {
	stored, err := f.store.read()
	if err = cmp.Or(err, f.checkBinding(stored...)); err == nil {
		err = f.attempts.begin()
	}
	if err != nil {
		return signIn{}, err
	}
	s, failure := f.authorize(ctx, before, f.scopesToAsk(before))
	if failure != nil && ctx.Err() != nil {
		return signIn{}, failure
	}
	err = f.store.update(context.WithoutCancel(ctx), func(stored []signIn) *signIn {
		if failure == nil {
			return &s
		}
		// The issuer may have forgotten the client, so the next try registers anew.
		for _, old := range stored {
			if old.RedirectURI != "" && old.ClientID == before.ClientID {
				old.RedirectURI = ""
				return &old
			}
		}
		return nil
	})
	if err = cmp.Or(failure, err); err != nil {
		return signIn{}, f.attempts.fail(err)
	}
	return s, nil
}

// codeFlow runs the code flow with PKCE.
func (f *flow) codeFlow(ctx context.Context, before signIn, scopes []string, addOffline bool) (signIn, error) {
	target, err := f.secureURL("the authorization endpoint", f.AuthorizeURL)
	if err != nil {
		return signIn{}, err
	}
	if !slices.Contains(f.PKCEMethods, "S256") {
		return signIn{}, operatorError("%s does not offer PKCE with S256, which MCP requires", f.Issuer)
	}
	back := newCallback()
	defer back.close()
	if err := back.bind(f.Options, before.RedirectURI); err != nil {
		return signIn{}, err
	}

	if addOffline {
		scopes = append(scopes, offlineScope)
	}
	s, err := f.identify(ctx, before, back.uri, scopes)
	if err != nil {
		return signIn{}, err
	}
	if addOffline && len(s.Scopes) > 0 && !slices.Contains(s.Scopes, offlineScope) {
		scopes = scopes[:len(scopes)-1] // the registration left it out
	}
	query := target.Query()
	if slices.Contains(scopes, offlineScope) {
		query.Set("prompt", "consent") // or an OpenID provider ignores that scope
	}
	f.addChoices(query, scopes)
	verifier := rand.Text() + rand.Text()
	digest := sha256.Sum256([]byte(verifier))
	maps.Copy(query, url.Values{
		"response_type":         {"code"},
		"client_id":             {s.ClientID},
		"resource":              {f.resource.Resource},
		"redirect_uri":          {back.uri},
		"state":                 {back.state},
		"code_challenge":        {base64.RawURLEncoding.EncodeToString(digest[:])},
		"code_challenge_method": {"S256"},
	})
	target.RawQuery, target.Fragment = query.Encode(), ""

	response, err := back.await(ctx, target.String(), f.Prompt)
	if err = cmp.Or(err, f.checkResponse(response)); err != nil {
		return signIn{}, err
	}
	code := response.Get("code")
	f.Hide(code)
	f.Hide(verifier)
	s.Scopes = scopes
	form := url.Values{"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {back.uri}, "code_verifier": {verifier}}
	return f.requestToken(ctx, s, form, "check the client's id and secret, if you gave them, and "+loginHint)
}

// checkResponse checks who sent a response before it believes anything in it (RFC 9207).
func (as *authServer) checkResponse(response url.Values) error {
	switch issuer, named := response["iss"]; {
	case named && !slices.Equal(issuer, []string{as.Issuer}):
		return operatorError("the sign-in came back from another issuer than %s", as.Issuer)
	case !named && as.SendsIssuer:
		return operatorError("the sign-in came back without the iss that %s promises", as.Issuer)
	case response.Get("error") != "":
		said := refusal{Code: response.Get("error"), Description: response.Get("error_description")}
		return text.Errorf("the sign-in was refused: %w", said).WithHint("to try again, " + loginHint)
	case response.Get("code") == "":
		return text.Error("the sign-in came back without a code", loginHint)
	}
	return nil
}

// offlineScope asks for a refresh token. That an issuer lists it does not mean that
// every client may have it.
const offlineScope = "offline_access"

// authorize signs in with offlineScope added if the issuer lists it, and without
// if the client turns out not to be allowed it.
func (f *flow) authorize(ctx context.Context, before signIn, scopes []string) (signIn, error) {
	if scopes != nil && slices.Contains(f.Scopes, offlineScope) && !slices.Contains(scopes, offlineScope) {
		s, err := f.codeFlow(ctx, before, scopes, true)
		if said, _ := errors.AsType[refusal](err); !said.mayBeOfOffline() {
			return s, err
		}
		f.Say("The issuer refused that, so this asks again without " + offlineScope + ".")
	}
	return f.codeFlow(ctx, before, scopes, false)
}

func (e refusal) mayBeOfOffline() bool {
	switch e.Code {
	case "invalid_scope", "invalid_client_metadata":
		return true
	case "access_denied": // the person said no
		return false
	}
	return e.status < http.StatusInternalServerError && strings.Contains(strings.ToLower(e.Description), "offline")
}
