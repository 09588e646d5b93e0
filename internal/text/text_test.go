package text

import "testing"

func TestOnlyWhatTheRunnerObeysIsEscaped(t *testing.T) {
	for output, want := range map[string]string{
		"::error::a\n":                    `\u003a:error::a` + "\n",
		"a\n \t\u00a0:::b":                "a\n \t\u00a0" + `\u003a::b`,
		"a\r::b":                          `a\r::b`,
		"a ###[error] ##[b":               `a ###\u005berror] ##\u005bb`,
		"std::vector http://[::1] ## [a]": "std::vector http://[::1] ## [a]",
	} {
		if got := Inert(output); got != want {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}
