package arguments

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

// FuzzUnder checks that no value that passes resolves outside its prefix, for any of
// the ways in which a server may read it.
func FuzzUnder(f *testing.F) {
	for _, prefix := range []string{
		"docs", "/srv/docs/", "/", `C:\docs`, "a%20b", "file:///srv/docs",
		"https://docs.example", "HTTP://docs.example:8080/a/", "https://docs.example/a?b",
	} {
		for _, rest := range []string{
			"", "/a/b", "2/x", "/../x", "/a/../../x", `\..\x`, `/a\..\..\x`, "/%2e%2E/x", "/..%2fx", "/..%5cx",
			"/%/../..", "/.\t./x", "/..?x", "/..#x", "?/../..", "#/../..", "@other.example", ".other.example", ":1/",
		} {
			f.Add(prefix, rest)
		}
	}
	f.Fuzz(func(t *testing.T, prefix, rest string) {
		if pathFault(prefix) != "" {
			return
		}
		// Few random values would begin with the prefix.
		for _, value := range []string{rest, prefix + rest, strings.TrimRight(prefix, `/\`) + rest} {
			if !isUnder(value, prefix) {
				continue
			}
			if !isWebURL(prefix) {
				checkAsPath(t, value, prefix)
			}
			if !strings.Contains(prefix, `\`) {
				checkAsURL(t, value, prefix)
			}
			checkAsURL(t, withSlashes(value), withSlashes(prefix)) // as a browser reads it
		}
	})
}

func isWebURL(text string) bool {
	text = strings.ToLower(text)
	return strings.HasPrefix(text, "http:/") || strings.HasPrefix(text, "https:/")
}

func withSlashes(text string) string { return strings.ReplaceAll(text, `\`, "/") }

func checkAsPath(t *testing.T, value, prefix string) {
	t.Helper()
	checkCleaned(t, value, prefix)
	decodedValue, valueErr := url.PathUnescape(value)
	decodedPrefix, prefixErr := url.PathUnescape(prefix)
	if valueErr == nil && prefixErr == nil {
		checkCleaned(t, decodedValue, decodedPrefix)
	}
}

func checkCleaned(t *testing.T, value, prefix string) {
	t.Helper()
	// A prefix with a backslash is meant for a system where that is a separator.
	if !strings.Contains(prefix, `\`) && !cleansInto(value, prefix) {
		t.Fatalf("%q passes, and is outside %q", value, prefix)
	}
	if !cleansInto(withSlashes(value), withSlashes(prefix)) {
		t.Fatalf("%q passes, and is outside %q where a backslash separates", value, prefix)
	}
}

func cleansInto(value, prefix string) bool {
	// Cleaning drops a .. at the root, so start deeper than that.
	const base = "/1/2/3/"
	return strings.HasPrefix(path.Clean(base+value)+"/", path.Clean(base+prefix)+"/")
}

func checkAsURL(t *testing.T, value, prefix string) {
	t.Helper()
	base := &url.URL{Scheme: "https", Host: "base.example", Path: "/1/2/3/"}
	valueURL, valueErr := url.Parse(value)
	prefixURL, prefixErr := url.Parse(prefix)
	if valueErr != nil || prefixErr != nil {
		return
	}
	// A bare "/" or "https://" names no place, and so allows any host.
	if prefixURL.Host == "" && strings.Trim(prefixURL.Path, "/") == "" {
		return
	}
	got := base.ResolveReference(valueURL)
	want := base.ResolveReference(prefixURL)
	if got.Scheme != want.Scheme || got.Host != want.Host || got.User.String() != want.User.String() {
		t.Fatalf("%q passes, and is on another site than %q", value, prefix)
	}
	checkCleaned(t, got.Path, want.Path)
}
