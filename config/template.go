package config

import (
	"regexp"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\$\{([A-Za-z_][A-Za-z0-9_]*)(:-([^}]*))?\}`)
})

func isVariableName(name string) bool {
	parts := variable().FindStringSubmatch("${" + name + "}")
	return parts != nil && parts[1] == name
}

// substitute replaces each ${VAR} and ${VAR:-default} with what fill returns.
func substitute(template string, fill func(name string, fallback *string) (string, error)) (string, error) {
	var b strings.Builder
	for {
		start := strings.Index(template, "${")
		if start < 0 {
			return b.String() + template, nil
		}
		parts := variable().FindStringSubmatch(template[start:])
		if parts == nil {
			name, _, closed := strings.Cut(template[start:], "}")
			if !closed {
				name = "${…"
			}
			return "", text.Errorf("the placeholder %.60s} cannot be filled", name).
				WithHint("write ${VAR} or ${VAR:-default}, and set that variable")
		}
		var fallback *string
		if parts[2] != "" {
			fallback = &parts[3]
		}
		value, err := fill(parts[1], fallback)
		if err != nil {
			return "", err
		}
		b.WriteString(template[:start] + value)
		template = template[start+len(parts[0]):]
	}
}
