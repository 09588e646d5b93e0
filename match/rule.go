// This file guarantees that a pattern matches the names that it says, in linear time, and that
// one which is empty or malformed is an error.

package match

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// kind is a way to match names.
type kind int

const (
	exact kind = iota
	glob
	regex
)

type rule struct {
	label   string // such as "includeGlob:docs_*"
	exclude bool
	kind    kind
	pattern string         // for a regex, in Go's syntax and without flags
	flags   string         // Go's inline flags
	re      *regexp.Regexp // nil for an exact rule, and for a glob without wildcards
	owner   int            // for a glob of an argument rule, that rule's index
}

// compile readies a rule from under a config key, such as excludeGlob.
func (r *rule) compile(key string) (err error) {
	if r.kind == regex {
		if err := r.unwrapSlashes(); err != nil {
			return err
		}
	}
	source, hasWildcard := r.pattern, strings.ContainsAny(r.pattern, "*?")
	switch {
	case source == "":
		return text.Errorf("%s has an empty pattern", key).WithHint("look for an unset shell variable or a stray comma")
	case !utf8.ValidString(source):
		return text.Errorf("rule %s is not UTF-8", r.label).WithHint("check the encoding of the terminal or script")
	case r.kind == regex:
	case !hasWildcard:
		return nil
	case r.kind == exact:
		return text.Errorf("rule %s is an exact name, but has * or ? in it", r.label).
			WithHint(fmt.Sprintf("for a wildcard use --%s-glob (%[1]sGlob in a file)", key))
	default:
		source = `(?s)\A` + wildcards.Replace(regexp.QuoteMeta(source)) + `\z`
	}
	r.re, err = regexp.Compile(withFlags(r.flags, source))
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		return text.Errorf("rule %s does not compile: %s", r.label, cause.Code).WithHint(r.syntaxHint())
	}
	return err
}

// unwrapSlashes reads JavaScript's /pattern/flags form.
func (r *rule) unwrapSlashes() error {
	end := strings.LastIndexByte(r.pattern, '/')
	flags := r.pattern[end+1:]
	// A pattern that only has slashes in it, such as /docs/.*, is not of that form.
	if end < 1 || r.pattern[0] != '/' || strings.TrimFunc(flags, unicode.IsLetter) != "" {
		return nil
	}
	r.pattern = r.pattern[1:end]
	for _, flag := range flags {
		switch flag {
		case 'i', 'm', 's':
			r.flags += string(flag)
		case 'g', 'u':
		default:
			return text.Errorf("rule %s has the unknown flag %q", r.label, flag).
				WithHint(`the flags are i, m, s, g and u; to match a leading slash, write \/`)
		}
	}
	return nil
}

// wildcards turns a quoted glob into a regex.
var wildcards = strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".")

func (r *rule) syntaxHint() string {
	if unsupported, _ := regexp.MatchString(`\(\?<?[=!]|\\[1-9k]`, r.pattern); unsupported {
		return "lookarounds and backreferences are not in Go's syntax; write an include rule and " +
			"an exclude rule instead, such as --include-regex '^docs_' --exclude-regex delete"
	}
	return "patterns use Go's RE2 syntax; for plain wildcards use a glob rule"
}

// fold gives every case of a name the same spelling, as (?i) would.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, name)
}

func withFlags(flags, source string) string { return "(?" + flags + ")" + source }
