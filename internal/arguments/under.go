package arguments

import (
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isUnder reports whether value is prefix or lies below it, by whole segments. It
// reads text alone, so it refuses whatever some reader could take for a way up.
func isUnder(value, prefix string) bool {
	separators := "/"
	if strings.Contains(prefix, `\`) {
		separators = `/\`
	}
	prefix = withoutLastSeparator(prefix, separators)
	rest, ok := strings.CutPrefix(value, prefix)
	if !ok || value == "" || hasUnsafeRune(value) {
		return false
	}
	beforeQuery := rest
	if i := strings.IndexAny(rest, "?#"); i >= 0 {
		beforeQuery = rest[:i]
	}
	if isWebPath(prefix) {
		rest = beforeQuery
	}
	if rest != "" && !strings.ContainsAny(rest[:1], separators) {
		return false
	}
	decoded := percentDecode(rest)
	if strings.ContainsFunc(decoded, unicode.IsControl) || hasDotSegment(rest) || hasDotSegment(decoded) {
		return false
	}
	// Whoever reads any other value as a URL, such as file:///docs/..?x, stops at the ? too.
	return !strings.HasSuffix(strings.ReplaceAll(percentDecode(beforeQuery), `\`, "/"), "/..")
}

// withoutLastSeparator takes the separators off a prefix's end. Of a root, such as /
// or file:///, it takes only one: there each of them means something.
func withoutLastSeparator(prefix, separators string) string {
	trimmed := strings.TrimRight(prefix, separators)
	if trimmed != prefix && (trimmed == "" || strings.HasSuffix(trimmed, ":")) {
		return prefix[:len(prefix)-1]
	}
	return trimmed
}

// hasUnsafeRune finds a control character, which URL parsers drop, or broken Unicode,
// which some decoders do. Either could join two dots.
func hasUnsafeRune(value string) bool {
	return strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) || r == utf8.RuneError })
}

// isWebPath reports whether prefix is an http or https URL that ends in its host or path.
func isWebPath(prefix string) bool {
	scheme, _, isURL := strings.Cut(prefix, ":/")
	return isURL && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")) && !strings.ContainsAny(prefix, "?#")
}

func isSeparator(r rune) bool { return r == '/' || r == '\\' }

// hasDotSegment finds a segment of only dots and spaces: Windows reads ".. " as "..".
func hasDotSegment(path string) bool {
	for segment := range strings.FieldsFuncSeq(path, isSeparator) {
		if strings.Trim(segment, ". ") == "" {
			return true
		}
	}
	return false
}

// percentDecode leaves a stray % as it is. net/url would give up on the whole text,
// where a lenient server goes on.
func percentDecode(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if escaped, err := hex.AppendDecode(decoded, []byte(text[i+1:i+3])); err == nil {
				decoded, i = escaped, i+2
				continue
			}
		}
		decoded = append(decoded, text[i])
	}
	return string(decoded)
}

// PrefixFault says what makes a prefix unusable, or returns "".
func PrefixFault(prefix string) string {
	switch {
	case strings.TrimSpace(prefix) == "":
		return "is empty"
	case hasUnsafeRune(prefix):
		return "has a control character or broken Unicode"
	case hasDotSegment(percentDecode(prefix)):
		return "has a . or .. segment"
	}
	return ""
}

func isUnderAny(value string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return isUnder(value, prefix) })
}

// commonPrefixes returns the prefixes of the values that lie under both lists.
func commonPrefixes(a, b []string) (common []string) {
	for _, prefix := range slices.Concat(a, b) {
		if isUnderAny(prefix, a) && isUnderAny(prefix, b) && !slices.Contains(common, prefix) {
			common = append(common, prefix)
		}
	}
	return common
}
