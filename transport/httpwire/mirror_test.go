//go:build !minimal

package httpwire

import "testing"

func TestHeaderValue(t *testing.T) {
	for value, want := range map[string]string{
		"us west":         "us west",
		" padded":         "=?base64?IHBhZGRlZA==?=",
		"a\nb":            "=?base64?YQpi?=",
		"=?base64?YQ==?=": "=?base64?PT9iYXNlNjQ/WVE9PT89?=",
	} {
		if got := headerValue(value); got != want {
			t.Errorf("%q: got %q, want %q", value, got, want)
		}
	}
}
