//go:build !minimal

package config

import (
	"net/http"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
	"github.com/google/go-cmp/cmp"
)

func TestHeaderSources(t *testing.T) {
	t.Setenv("TOKEN", "from-variable\r\n")
	t.Setenv("TEAM", "blue")
	c := Config{Upstream: Upstream{URL: "https://h/${TEAM}", Headers: map[string]Source{
		"Env":  {Env: "TOKEN", Prefix: "Bearer "},
		"File": {File: save(t, "\uFEFFfrom-file\r\n")},
		"Text": {Text: "$5 ${TEAM}-${NO_SUCH_VARIABLE:-none}"},
	}}}
	endpoint, err := c.Endpoint(t.Context(), new(secret.Set))
	if err != nil {
		t.Fatal(err)
	}
	web := endpoint.(*httpwire.Server)
	got, _ := web.Credentials.Header(t.Context())
	want := http.Header{"Env": {"Bearer from-variable"}, "File": {"from-file"}, "Text": {"$5 blue-none"}}
	if diff := cmp.Diff(want, got); diff != "" || web.URL.Path != "/blue" {
		t.Errorf("%s\n%s", web.URL, diff)
	}
}

func TestBadSources(t *testing.T) {
	t.Setenv("BLANK", "")
	for want, source := range map[string]Source{
		`add env_vars = ["NO_SUCH_VARIABLE"]`:      {Env: "NO_SUCH_VARIABLE"},
		"the variable NO_SUCH_VARIABLE is not set": {Text: "a ${NO_SUCH_VARIABLE}"},
		"${input:token} cannot be filled":          {Text: "${input:token}"},
		"its source is empty":                      {Env: "BLANK", Prefix: "Bearer "},
		"a line break":                             {File: save(t, "one\ntwo")},
		"run without a shell":                      {Command: []string{"pass show x"}},
	} {
		c := Config{Upstream: Upstream{URL: "https://h", Headers: map[string]Source{"A": source}}}
		_, err := c.Endpoint(t.Context(), new(secret.Set))
		wantError(t, source, err, want)
	}
}

func TestRedact(t *testing.T) {
	var secrets secret.Set
	for _, value := range []string{"Bearer abc/def+1", "overlap-1", "lap-1-too", `q"uo<te`, "short"} {
		secrets.Add(value)
	}
	for said, want := range map[string]string{
		"bad token abc/def+1.":                   "bad token [redacted].",
		`t=abc%2Fdef%2B1 abc\/def+1`:             "t=[redacted] [redacted]",
		`abc/def\u002B1, abc&#x2f;def&#43;1; 5%`: "[redacted], [redacted]; 5%",
		"overlap-1-too":                          "[redacted]",
		`q\"uo<te q&#34;uo&lt;te`:                "[redacted] [redacted]",
		"a short word":                           "a short word",
	} {
		if got := secrets.Redact(said); got != want {
			t.Errorf("%s: got %s, want %s", said, got, want)
		}
	}
}
