//go:build !minimal

package secret

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
)

const (
	randomKey = "Zk83hfQ2mXv91LpR7tYw4NcB"
	commit    = "3f2a9b8c7d6e5f4a3b2c1d0e9f8a7b6c5d4e3f2a"
)

func TestWhichArgumentsHoldAKey(t *testing.T) {
	// A | parts the arguments.
	for _, args := range []string{
		"--header|Authorization: Bearer orchid", "--header|Authorization:Basic dTpw", "--pat|ghp_abc", "--api-key=abc", "sk-abcdef",
		"--password|123456", "--x|ghp_abcdefghijklmnop", randomKey, "-e|API_TOKEN=orchid", "/bin/server --token orchid",
		"https://h/mcp/" + randomKey + "/x", "https://h/?apiKey=orchid", "https://h/?k=" + randomKey, "postgres://me:p@h/db",
		"https://" + randomKey + "@h", `{"apiKey": "orchid"}`, `{"a":["` + randomKey + `"]}`, "--token|/" + randomKey,
		"123e4567-e89b-12d3-a456-426614174000", commit,
	} {
		if !InArgs(strings.Split(args, "|")) {
			t.Errorf("no key is found in %s", args)
		}
	}
	for _, args := range []string{
		"--from|git+https://github.com/a/b@" + commit, "git+ssh://git@github.com/a/b.git#3f2a9b8c", "image@sha256:" + commit,
		"--auth|none", "--auth=none", "--auth-type|device", "--no-auth|--verbose", "server --no-auth --verbose", "mcp/auth:latest",
		"/home/me/.cache/" + commit, "--dir=./" + commit, `--key|C:\keys\a.pem`, "--token-file|token.json", "KEY=~/.ssh/id",
		"--port|8080", "--max-tokens|100000", "123456789012", "us-east-1", "-y|@modelcontextprotocol/server-filesystem@2026.8.31",
		"https://auth.example.com/oauth/authorize?team=core", "--tools|getUserByIdOrName,listS3Buckets", "hf-mcp-server",
		"--header-env|Authorization=AUTH", "SESSION_STORE=memory",
		"--token|${TOKEN}", "--token $TOKEN", "Authorization: Bearer ${T}", "postgres://me:${P}@h/db", "postgres://me@h/db",
	} {
		if InArgs(strings.Split(args, "|")) {
			t.Errorf("a key is found in %s", args)
		}
	}
}

func TestARandomKeyInAPathIsHidden(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	missed := 0
	for range 2000 {
		key := make([]byte, 24+random.IntN(16))
		for i := range key {
			key[i] = alphabet[random.IntN(len(alphabet))]
		}
		var s Set
		s.AddURL(&url.URL{Host: "h", Path: "/mcp/" + string(key) + "/x"})
		if s.Redact("h/mcp/"+string(key)+"/x") != "h/mcp/[redacted]/x" {
			missed++
		}
	}
	if missed > 2 { // a guess cannot find a key that happens to read as words
		t.Errorf("%d of 2000 keys show", missed)
	}
}

func TestAURLKeepsItsHostAndWordsInMessages(t *testing.T) {
	const shown = "https://a1b2c3d4e5f6a7b8.example.com/oauth/streamable/2025-11-25"
	u, _ := url.Parse(strings.Replace(shown, "//", "//me:orchid@", 1))
	var s Set
	s.AddURL(u)
	if got := s.Redact(shown + " bWU6b3JjaGlk"); got != shown+" [redacted]" {
		t.Errorf("got %s", got)
	}
}

func TestWhichInheritedVariablesAreKeys(t *testing.T) {
	for pair, isKey := range map[string]bool{
		"API_TOKEN=" + randomKey: true, "DB_PASSWORD=p@ssword": true, "AWS_SECRET_ACCESS_KEY=/" + randomKey + "/a+b": true,
		"API_TOKEN=s3cr3t!": false, "BUILD=" + randomKey: false, "MAX_THINKING_TOKENS=100000": false, "AUTH_MODE=device-code": false,
		"PWD=/home/me/" + commit: false, "PWD=/w1x2/my-app": false, `KEY_FILE=C:\keys\a.pem`: false, "KEY_FILE=~/.ssh/id_ed25519": false,
	} {
		var s Set
		s.Inherit([]string{pair})
		_, value, _ := strings.Cut(pair, "=")
		for _, hide := range []Mask{s.Redact, s.RedactKeys, s.Masks()[0]} {
			if got := hide(value); (got == marker) != isKey {
				t.Errorf("%s became %s", pair, got)
			}
		}
	}
}
