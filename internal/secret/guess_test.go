//go:build !minimal

package secret

import (
	"math/rand/v2"
	"testing"
)

func isStored(value string, labels ...string) bool {
	var s Set
	s.AddSetting(value, labels...)
	return s.RedactKeys(value) == value
}

func TestKeysAreToldFromWords(t *testing.T) {
	for _, word := range []string{
		"default", "Production", "kube-system", "us-east-1a", "k8s-prod", "staging2", "myProject", "Platform Team",
		"application/json", "2025-11-25", "https://api.example.com", "ns=default", "password", "Zürich",
	} {
		if !isStored(word, "NS", "X-Team", "KEYSPACE", "AUTHOR", "PATH") {
			t.Errorf("%q is taken for a key", word)
		}
	}
	for _, key := range []string{
		"s3cr3tvalue", "sk-abcdef", "482913", "1234-5678-9012", "Bearer orchid", "correct-horse-battery-staple",
		"qzxjvkwpfhtb", "aBcDeFgH", "p@ssword!", "123e4567-e89b-12d3-a456-426614174000", "/home/alice",
	} {
		if isStored(key, "NS") {
			t.Errorf("%q is taken for a word", key)
		}
	}
	for _, name := range []string{"X-Api-Key", "Authorization", "Cookie", "PGPASSWORD", "dbPass", "GH_PAT", "APIKEY", "--token", "MYSQL_PWD"} {
		if isStored("orchid", "NS", name) {
			t.Errorf("%s does not name a key", name)
		}
	}
}

func TestRandomKeysAreNoWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []string{"0123456789abcdef", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"} {
		for range 1000 {
			key := make([]byte, 16+random.IntN(24))
			for i := range key {
				key[i] = alphabet[random.IntN(len(alphabet))]
			}
			if isStored(string(key)) {
				t.Errorf("%s is taken for a word", key)
			}
		}
	}
}

func TestScanArgs(t *testing.T) {
	var s Set
	s.ScanArgs([]string{
		"--api-key=one/key", "default", "--password", "two key", "--no-auth", "--namespace", "staging",
		"--db=postgres://admin:third-key@host/orders", "Authorization: Bearer fourth", `{"token": "the-fifth"}`, "a1b2c3d4e5f6a7b8",
	})
	const words = " default --namespace staging orders"
	got := s.RedactKeys("one/key two key third-key fourth the-fifth a1b2c3d4e5f6a7b8" + words)
	if want := "[redacted] [redacted] [redacted] [redacted] [redacted] [redacted]" + words; got != want {
		t.Errorf("got %s", got)
	}
}
