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

// newGlobs compiles the globs under a key other than includeGlob and excludeGlob.
func newGlobs(key string, patterns []string, ignoreCase bool) (globs []rule, err error) {
	if isEmptyList(patterns) {
		return nil, text.Errorf("%s is an empty list", key).WithHint("add a pattern, or remove the key")
	}
	for _, pattern := range patterns {
		r, err := compilePattern(key, glob, pattern, ignoreCase)
		if err != nil {
			return nil, err
		}
		globs = append(globs, r)
	}
	return globs, nil
}

// compilePattern compiles one pattern from under a config key, such as excludeGlob.
func compilePattern(key string, k kind, pattern string, ignoreCase bool) (rule, error) {
	pattern = strings.TrimSpace(pattern)
	r := rule{label: key + ":" + pattern, exclude: strings.HasPrefix(key, "exclude") || key == "except", kind: k, pattern: pattern}
	if ignoreCase {
		r.flags = "i"
	}
	if k == regex {
		if err := r.unwrapSlashes(); err != nil {
			return r, err
		}
	}
	source, hasWildcard := r.pattern, strings.ContainsAny(pattern, "*?")
	switch {
	case r.pattern == "":
		return r, text.Errorf("%s has an empty pattern", key).WithHint("look for an unset shell variable or a stray comma")
	case !utf8.ValidString(pattern):
		return r, text.Errorf("rule %s is not UTF-8", r.label).WithHint("check the encoding of the terminal or script")
	case k == exact && hasWildcard:
		return r, text.Errorf("rule %s is an exact name, but has * or ? in it", r.label).
			WithHint(fmt.Sprintf("for a wildcard use --%s-glob (%[1]sGlob in a file)", key))
	case k != regex && !hasWildcard:
		return r, nil
	case k == glob:
		source = globSource(pattern)
	}
	var err error
	if r.re, err = regexp.Compile(withFlags(r.flags, source)); err != nil {
		return r, r.explain(err)
	}
	return r, nil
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

// globSource turns a glob into a regex, whose matching time is linear.
func globSource(pattern string) string {
	wildcards := strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".")
	return `(?s)\A` + wildcards.Replace(regexp.QuoteMeta(pattern)) + `\z`
}

func (r *rule) explain(err error) error {
	hint := "patterns use Go's RE2 syntax; for plain wildcards use a glob rule"
	if unsupported, _ := regexp.MatchString(`\(\?<?[=!]|\\[1-9k]`, r.pattern); unsupported {
		hint = "lookarounds and backreferences are not in Go's syntax; write an include rule and " +
			"an exclude rule instead, such as --include-regex '^docs_' --exclude-regex delete"
	}
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		err = errors.New(cause.Code.String())
	}
	return text.Errorf("rule %s does not compile: %w", r.label, err).WithHint(hint)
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
