//go:build !minimal

package httpwire

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
)

// SafeURL writes u without the parts that may be secret: user, query and fragment.
func SafeURL(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// Origin writes u's scheme, host and port so that equal origins are equal strings.
func Origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port
}

// WithoutURL unwraps a *url.Error, whose message would show the query.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
