package config

import (
	"cmp"
	"encoding/base64"
	"html"
	"net/url"
	"regexp"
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

// Add hides value, and the parts of it that a server is likely to echo.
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
		unescaped, _ := unescape(part)
		for _, spelling := range []string{part, unescaped, strings.ReplaceAll(part, " ", "+")} {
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

var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\\u[[:xdigit:]]{4}){1,2}|\\["\\/]|%[[:xdigit:]]{2}|&#?\w{1,8};`)
})

// unescape undoes the escapes of JSON, URLs and HTML. Byte i of the result came
// from text[from[i]:]; from is nil if nothing changed.
func unescape(text string) (plain string, from []int) {
	if !strings.ContainsAny(text, `\%&`) {
		return text, nil
	}
	var out []byte
	done := 0
	for _, span := range append(escapes().FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		for ; done < span[0]; done++ {
			out, from = append(out, text[done]), append(from, done)
		}
		meant := html.UnescapeString(text[done:span[1]])
		if strings.HasPrefix(text[done:], "%") {
			meant, _ = url.PathUnescape(meant)
		} else if strings.HasPrefix(text[done:], `\`) {
			meant, _ = jsonrpc.Value(`"` + meant + `"`).Text()
		}
		out, from, done = append(out, meant...), append(from, slices.Repeat([]int{done}, len(meant))...), span[1]
	}
	return string(out), append(from, len(text))
}

// Redact replaces every secret in text, escaped or not, and whole even where two
// overlap.
func (s *Secrets) Redact(text string) string {
	s.mu.Lock()
	spellings := s.spellings
	s.mu.Unlock()
	if len(spellings) == 0 {
		return text
	}
	var hidden []bool
	search := func(in string, origin func(int) int) {
		for _, secret := range spellings {
			for end := 0; ; {
				i := strings.Index(in[end:], secret)
				if i < 0 {
					break
				}
				if hidden == nil {
					hidden = make([]bool, len(text))
				}
				for j := origin(end + i); j < origin(end+i+len(secret)); j++ {
					hidden[j] = true
				}
				end += i + len(secret)
			}
		}
	}
	search(text, func(i int) int { return i })
	if plain, from := unescape(text); from != nil {
		search(plain, func(i int) int { return from[i] })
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

var credential = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(key|token|secret|password)[= ][^-$ ]|://[^/@ ]*:[^/@$ ]+@`)
})

// looksSecret spots a credential among a command's words or variables: by the name
// before it, or as the password of a URL.
func looksSecret(words string) bool { return credential().MatchString(words) }
