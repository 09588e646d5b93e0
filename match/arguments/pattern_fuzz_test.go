package arguments

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func isWordRune(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd) || r == '_' || r == '-' || r == '.'
}

// starsMatch tries every way to fill the stars of a pattern with runes that fit.
func starsMatch(pattern, value string, fits func(rune) bool) bool {
	before, after, hasStar := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(value, before)
	if !ok || !hasStar {
		return ok && rest == ""
	}
	for i, r := range rest {
		if starsMatch(after, rest[i:], fits) {
			return true
		}
		if !fits(r) {
			return false
		}
	}
	return starsMatch(after, "", fits)
}

func segmentsMatch(pattern, value []string, fits func(rune) bool) bool {
	if len(pattern) == 0 {
		return len(value) == 0
	}
	if pattern[0] != "**" {
		return len(value) > 0 && starsMatch(pattern[0], value[0], fits) && segmentsMatch(pattern[1:], value[1:], fits)
	}
	for i := range len(value) + 1 {
		if segmentsMatch(pattern[1:], value[i:], func(r rune) bool { return r != '\\' }) {
			return true
		}
	}
	return false
}

// isSmall keeps the naive matchers quick.
func isSmall(pattern, value string) bool {
	return len(pattern) < 60 && len(value) < 80 && strings.Count(pattern, "*") < 6 && utf8.ValidString(pattern)
}

// FuzzLike holds a pattern to a naive matcher, and a value that passes to its folder and its host.
func FuzzLike(f *testing.F) {
	for _, pattern := range []string{
		"*@acme.example", "PROJ-*", "https://*.acme.example/**", "http://localhost:*/**", "docs/**/*.md", "**/a", "/**", "**", "é*€*", "**/*€",
	} {
		for _, filling := range []string{"", "a", "80", "a.b", "x/y", "..", "a/../..", "%2e%2e", "x@y", "x?y", "x#", "x.sh#", "x.md?", `a\b`, "a,b", "\t", "é", "€", "a\u3000b", "\x00€"} {
			f.Add(pattern, filling)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, filling string) {
		test, fault := compileText(Like, pattern)
		if fault != "" || !isSmall(pattern, filling) || len(pattern) > 1 && pattern[1] == ':' {
			return
		}
		// Few random values would come near the pattern.
		for _, value := range []string{
			filling, strings.NewReplacer("**", filling, "*", "1").Replace(pattern),
			strings.NewReplacer("**", "a", "*", filling).Replace(pattern), strings.ReplaceAll(pattern, "*", "1") + filling,
		} {
			checkLike(t, pattern, value, test(value))
		}
	})
}

// isSafeForeign finds a value outside ASCII that nothing but its pattern could refuse.
func isSafeForeign(pattern, value string) bool {
	isOdd := func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("€@-/", r) }
	return value != "" && !strings.Contains(pattern, ":") && !strings.ContainsFunc(value, isOdd)
}

func checkLike(t *testing.T, pattern, value string, passes bool) {
	t.Helper()
	compared := value
	if end := strings.IndexAny(value, "?#"); end >= 0 && isWebURL(pattern) {
		compared = value[:end]
	}
	matches := segmentsMatch(strings.Split(pattern, "/"), strings.Split(compared, "/"), isWordRune)
	if end := strings.IndexAny(compared, "?#"); end >= 0 && !strings.ContainsAny(pattern, "?#") {
		matches = matches && segmentsMatch(strings.Split(pattern, "/"), strings.Split(compared[:end], "/"), isWordRune)
	}
	isPlain := compared != "" && !strings.Contains(pattern, ":*") && !strings.Contains("/"+compared, "/.") &&
		!strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' || r == '%' || r == '\\' })
	isPlain = isPlain || isSafeForeign(pattern, value)
	if passes && !matches || !passes && matches && isPlain {
		t.Fatalf("%q like %q: got %t", value, pattern, passes)
	}
	if !passes {
		return
	}
	decoded, _ := url.PathUnescape(compared)
	for _, read := range []string{compared, withSlashes(compared), withSlashes(decoded)} {
		segments := strings.FieldsFunc(read, func(r rune) bool { return r == '/' })
		if path.Clean("/"+read) != "/"+strings.Join(segments, "/") {
			t.Fatalf("%q passes %q, and cleans to another path", value, pattern)
		}
	}
	got, gotErr := url.Parse(value)
	want, wantErr := url.Parse(strings.ReplaceAll(pattern, "*", "0"))
	if gotErr != nil || wantErr != nil || !isWebURL(pattern) || want.Host == "" || want.User != nil {
		return
	}
	host := want.Hostname()
	if strings.HasPrefix(strings.Split(pattern, "/")[2], "*") {
		host = "*" + host[1:]
	}
	if got.Scheme != want.Scheme || got.User != nil || !starsMatch(host, got.Hostname(), isWordRune) {
		t.Fatalf("%q passes %q, and is on the host %q", value, pattern, got.Host)
	}
}

func naiveWords(text string, keepsStars bool) (words []string) {
	word := ""
	for _, r := range strings.ToLower(strings.ToUpper(text)) + " " {
		if isWordRune(r) || keepsStars && r == '*' {
			word += string(r)
			continue
		}
		if word = strings.TrimRight(word, "."); word != "" {
			words = append(words, word)
		}
		word = ""
	}
	return words
}

func naivelyMentions(pattern, value string) bool {
	anywhere := slices.Concat([]string{"**"}, naiveWords(pattern, true), []string{"**"})
	return segmentsMatch(anywhere, naiveWords(value, false), isWordRune)
}

// naivelyIgnores reports whether a pattern's segments match some of a path's, side by side.
func naivelyIgnores(pattern, value string) bool {
	names := func(text string) []string {
		return slices.DeleteFunc(strings.Split(strings.ToLower(withSlashes(text)), "/"), func(name string) bool {
			return name == "" || name == "." || name == ".."
		})
	}
	var match func(pattern, value []string) bool
	match = func(pattern, value []string) bool {
		switch {
		case len(pattern) == 0:
			return true
		case pattern[0] == "**":
			return match(pattern[1:], value) || len(value) > 0 && match(pattern, value[1:])
		case len(value) == 0:
			return false
		}
		ok, _ := path.Match(pattern[0], value[0])
		return ok && match(pattern[1:], value[1:])
	}
	return match(append([]string{"**"}, names(pattern)...), names(value))
}

func isPlainText(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '%' })
}

// FuzzDeny checks that no way of reading a value that passes shows the pattern's words or
// matches it as a path, and that a plain value is refused only for one of those.
func FuzzDeny(f *testing.F) {
	for _, pattern := range []string{".env*", "main", ".github/workflows", "*.pem", "a/**/b", "**/.git/**", "id_?sa", "*.{env,pem}", "[a-k].p[!x]m", "*~"} {
		for _, value := range []string{
			"src/.env", `a\.ENV.`, "%2eenv", "%2\teenv", ".e%09nv", "ma\nin", "x\x00main", "maintenance", "k.pem::$DATA",
			".github/x/../workflows", ".github/./workflows", "a/x/y/b", "file:///.git/x", "id_rsa", "my k.pem~",
		} {
			f.Add(pattern, value)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, value string) {
		c := Condition{Kind: Deny, Name: "path", Patterns: []string{pattern}}
		if !isSmall(pattern, value) || c.Compile() != nil {
			return
		}
		isPlain := isPlainText(pattern + value)
		if c.refuses(value, false) {
			// The naive matchers know of no alternatives, classes or names that Windows trims.
			isSimple := !strings.ContainsAny(pattern, "?[,|") && pattern == strings.TrimSpace(pattern) &&
				!strings.Contains(value, "..") && !strings.Contains(withSlashes(value)+"/", "./") && !strings.Contains(withSlashes(value)+"/", " /")
			if isPlain && isSimple && !naivelyMentions(pattern, value) && !naivelyIgnores(pattern, value) {
				t.Fatalf("%q is refused, and does not mention %q", value, pattern)
			}
			return
		}
		// git is the oracle for classes, which path.Match reads in another way.
		if isPlain && !strings.Contains(pattern, "[") && naivelyIgnores(pattern, value) {
			t.Fatalf("%q passes %q, and matches it as a path", value, pattern)
		}
		if strings.Trim(strings.Join(naiveWords(pattern, true), ""), "*") == "" {
			return
		}
		joined := strings.Join(strings.FieldsFunc(value, unicode.IsControl), "")
		for _, sent := range []string{value, joined} {
			decoded, _ := url.PathUnescape(sent)
			for _, read := range []string{sent, decoded, path.Clean(sent), path.Clean(withSlashes(decoded))} {
				// Bytes that are no text, and unseen marks, are dropped along with the controls.
				isText := sent == value || !strings.ContainsFunc(sent+read, func(r rune) bool { return !unicode.IsPrint(r) || r == utf8.RuneError })
				// Full-width forms are read as a host's would be, which the naive matcher does not do.
				isText = isText && !strings.ContainsFunc(pattern+read, func(r rune) bool { return asHostName(r) != foldRune(r) })
				if isText && naivelyMentions(pattern, read) {
					t.Fatalf("%q passes %q, and may be read as %q", value, pattern, read)
				}
			}
		}
	})
}
