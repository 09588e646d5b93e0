package config

import (
	"regexp"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
)

// Secrets are the values that must not be printed. The zero value is ready, and
// may be used concurrently.
type Secrets secret.Set

func (s *Secrets) set() *secret.Set { return (*secret.Set)(s) }

// Add hides value, and the parts of it that a server is likely to echo.
func (s *Secrets) Add(value string) { s.set().Add(value) }

// Redact replaces every secret in text, escaped or not, and whole even where two
// overlap.
func (s *Secrets) Redact(text string) string { return s.set().Redact(text) }

var credential = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(key|token|secret|password)[= ][^-$ ]|://[^/@ ]*:[^/@$ ]+@`)
})

// looksSecret spots a credential among a command's words or variables: by the name
// before it, or as the password of a URL.
func looksSecret(words string) bool { return credential().MatchString(words) }
