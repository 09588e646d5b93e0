package jsonrpc

import (
	"strings"
	"testing"
)

func TestTokensAreWholeAndEnd(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    ``,
		` { "a:" : [ -1e5, true, "]\"" ] }  `: `{|"a:"|[|-1e5|true|"]\""|]|}`,
		`[null,"cut`:                          `[|null`,
	} {
		var tokens []string
		for token, rest := Value(text).Token(); token != nil; token, rest = rest.Token() {
			tokens = append(tokens, string(token))
		}
		if got := strings.Join(tokens, "|"); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
