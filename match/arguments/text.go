// This file guarantees that a text passes a prefix or a pattern only if no reader could take it
// for a way out of it. It never reads a disk.

package arguments

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// textTest reports whether a value passes one prefix or pattern.
type textTest func(value string) bool

// textTests are the tests of a condition's prefixes or patterns. A value meets only those that
// start as it does, so that two long lists are compared in linear time.
type textTests struct {
	byHead  map[string][]textTest // by the text before any star, as Windows reads it
	lengths []int                 // of those heads
}

func (t *textTests) add(written string, test textTest) {
	head, _, _ := strings.Cut(asOnWindows(written), "*")
	head = strings.TrimRight(head, "/")
	if t.byHead == nil {
		t.byHead = map[string][]textTest{}
	}
	t.byHead[head] = append(t.byHead[head], test)
	if !slices.Contains(t.lengths, len(head)) {
		t.lengths = append(t.lengths, len(head))
	}
}

func (t *textTests) pass(value string) bool {
	spelled := asOnWindows(value)
	for _, length := range t.lengths {
		for _, test := range t.byHead[spelled[:min(length, len(spelled))]] {
			if test(value) {
				return true
			}
		}
	}
	return false
}

// asOnWindows ignores case, and takes either slash. Windows does not take the Kelvin sign for a K,
// or a dotted I for an i, as ToLower does.
func asOnWindows(path string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '\\':
			return '/'
		case '\u212a', '\u0130':
			return '?'
		}
		return unicode.ToLower(r)
	}, path)
}

// compileText returns the test for one prefix or pattern, or says what makes it unusable.
func compileText(kind Kind, written string) (test textTest, fault string) {
	if fault = pathFault(written); fault != "" {
		return nil, fault
	}
	spell := func(value string) string { return value }
	if driveLetter().MatchString(written) {
		spell = asOnWindows
	}
	if written = spell(written); kind == Under {
		return func(value string) bool { return isUnder(spell(value), written) }, ""
	}
	matches, fault := compileLike(written)
	return func(value string) bool { return matches(spell(value)) }, fault
}

// pathFault says what keeps a text from being compared as a path, or returns "".
func pathFault(path string) string {
	switch {
	case strings.TrimSpace(path) == "":
		return "is empty"
	case hasUnsafeRune(path):
		return "has a control character or broken Unicode"
	case hasDotSegment(percentDecode(path)):
		return "has a . or .. segment"
	}
	return ""
}

var (
	driveLetter = text.Pattern(`^[A-Za-z]:([/\\]|$)`)
	escape      = text.Pattern(`%[[:xdigit:]]{2}`)
)

// isUnder reports whether value is prefix or lies below it, by whole segments.
func isUnder(value, prefix string) bool {
	separators := "/"
	if strings.Contains(prefix, `\`) {
		separators = `/\`
	}
	prefix = withoutLastSeparator(prefix, separators)
	rest, ok := strings.CutPrefix(value, prefix)
	if isWebPath(prefix) {
		rest = beforeQuery(rest)
	}
	isWhole := rest == "" || strings.ContainsAny(rest[:1], separators)
	return ok && isWhole && value != "" && !hasUnsafeRune(value) && !mayLeadUp(rest)
}

// mayLeadUp finds whatever some reader could take for a way up, in a text with no unsafe rune.
func mayLeadUp(path string) bool {
	if !strings.ContainsAny(path, "%?#") {
		return hasDotSegment(path)
	}
	decoded := percentDecode(path) // it has every dot segment that path has
	// Whoever reads the value as a URL, such as file:///docs/..?x, stops at the ?.
	asURL := "/" + strings.ReplaceAll(percentDecode(beforeQuery(path)), `\`, "/")
	return strings.ContainsFunc(decoded, unicode.IsControl) || hasDotSegment(decoded) || strings.HasSuffix(asURL, "/..")
}

func beforeQuery(url string) string {
	if i := strings.IndexAny(url, "?#"); i >= 0 {
		return url[:i]
	}
	return url
}

// inWord is what a * of like stands for, in a text with its symbols fenced. It cannot hide a second
// address or another host. Unicode's own classes would take 60 KB in each regex.
const inWord = `[\w.[:^ascii:]-]*`

// fenceSymbols puts a NUL, which inWord cannot cross, before all outside ASCII that is in no word.
func fenceSymbols(text string) string {
	var fenced []byte
	for _, r := range text {
		if r > unicode.MaxASCII && !isInWord(r) {
			fenced = append(fenced, 0)
		}
		fenced = utf8.AppendRune(fenced, r)
	}
	return string(fenced)
}

func isInWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.-", r) || unicode.IsMark(r)
}

// compileLike turns a pattern into a regex, whose matching time is linear.
func compileLike(pattern string) (test textTest, fault string) {
	isWeb := isWebPath(beforeQuery(pattern))
	if isWeb && !isWebPath(pattern) {
		return nil, "has a ? or #, where an http or https value ends"
	}
	source, star, separator := "", inWord, ""
	segments := slices.CompactFunc(strings.Split(fenceSymbols(pattern), "/"), func(a, b string) bool { return a == "**" && b == "**" })
	if hasBrokenStars(segments) {
		return nil, brokenStars
	}
	for i, segment := range segments {
		quoted := regexp.QuoteMeta(segment)
		if isHost := i == 2 && segments[1] == "" && strings.HasSuffix(segments[0], ":"); isHost {
			if host := strings.TrimPrefix(strings.TrimSuffix(segment, ":*")+".", "*."); strings.Contains(host, "*") {
				return nil, "has a * in its host that is neither the first label nor the port; any host is https://*/**"
			}
			quoted = strings.Replace(quoted, `:\*`, `:[0-9]*`, 1)
		}
		switch {
		case segment != "**":
			source, separator = source+separator+strings.ReplaceAll(quoted, `\*`, star), "/"
		case len(segments) == 1:
			source = `.*`
		case i == 0:
			source, star = `(.*/)?`, `[^/\\]*`
		default:
			source, star = source+`(/.*)?`, `[^/\\]*`
		}
	}
	re, err := regexp.Compile(`(?s)^` + source + `$`)
	if err != nil {
		return nil, "is too long"
	}
	return func(value string) bool {
		path := value
		if isWeb {
			path = beforeQuery(value)
		}
		// A server that puts the value in a URL reads run.sh#.md as run.sh.
		if cut := beforeQuery(path); cut != path && beforeQuery(pattern) == pattern && !re.MatchString(fenceSymbols(cut)) {
			return false
		}
		return path != "" && re.MatchString(fenceSymbols(path)) && !hasUnsafeRune(value) && !mayLeadUp(path)
	}, ""
}

const brokenStars = "has a ** that is not a whole segment"

func hasBrokenStars(segments []string) bool {
	return slices.ContainsFunc(segments, func(s string) bool { return s != "**" && strings.Contains(s, "**") })
}

// withoutLastSeparator takes the separators off a prefix's end. Of a root, such as /
// or file:///, it takes only one: there each of them means something.
func withoutLastSeparator(prefix, separators string) string {
	trimmed := strings.TrimRight(prefix, separators)
	isRoot := trimmed == "" || strings.HasSuffix(trimmed, ":")
	if isRoot && trimmed != prefix {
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
	isHTTP := strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
	return isURL && isHTTP && !strings.ContainsAny(prefix, "?#")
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
	return escape().ReplaceAllStringFunc(text, func(escaped string) string {
		decoded, _ := hex.DecodeString(escaped[1:])
		return string(decoded)
	})
}
