package config

import (
	"cmp"
	"encoding/base64"
	"html"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// minSecret is the shortest value that is hidden. Shorter ones are words.
const minSecret = 6

// Secrets are the values that must not be printed. The zero value is ready, and
// may be used concurrently.
type Secrets struct {
	mu        sync.Mutex
	spellings []string
}

// Add hides value, as it is and as a server is likely to echo it.
func (s *Secrets) Add(value string) {
	parts := append(strings.Split(value, "\n"), value)
	if _, token, ok := strings.Cut(value, " "); ok && !strings.Contains(token, " ") {
		parts = append(parts, token) // without its scheme, as in "Bearer token"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, part := range parts {
		if part = strings.TrimSpace(part); len(part) < minSecret {
			continue
		}
		quoted := jsonrpc.Quote(part)
		inJSON := string(quoted[1 : len(quoted)-1])
		for _, spelling := range []string{
			part, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), url.QueryEscape(part), url.PathEscape(part), html.EscapeString(part),
		} {
			if !slices.Contains(s.spellings, spelling) {
				s.spellings = append(s.spellings, spelling)
			}
		}
	}
}

func (s *Secrets) addURL(u *url.URL) {
	s.Add(u.RawQuery)
	s.Add("?" + u.RawQuery)
	for _, values := range u.Query() {
		for _, value := range values {
			s.Add(value)
		}
	}
	if u.User != nil {
		password, _ := u.User.Password()
		s.Add(cmp.Or(password, u.User.Username()))
		s.Add(u.User.String())
		s.Add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	}
}

// Redact replaces every secret in text, whole even where two overlap.
func (s *Secrets) Redact(text string) string {
	s.mu.Lock()
	spellings := s.spellings
	s.mu.Unlock()
	var hidden []bool
	for _, secret := range spellings {
		for from := 0; ; {
			i := strings.Index(text[from:], secret)
			if i < 0 {
				break
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for j := range len(secret) {
				hidden[from+i+j] = true
			}
			from += i + len(secret)
		}
	}
	if hidden == nil {
		return text
	}
	var b strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString("[redacted]")
		}
	}
	return b.String()
}
