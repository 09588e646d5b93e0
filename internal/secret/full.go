//go:build !minimal

package secret

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// This file is for what only the full build does: reaching a URL, and writing configs and pins.

// Add hides a value that someone else chose, such as an OAuth token. It is never
// printed, stored or compared.
func (s *Set) Add(value string) { s.note(value, unprinted, unstored) }

// AddURL hides a URL's query and password, and scans its host and path.
func (s *Set) AddURL(u *url.URL) {
	s.AddSetting(u.RawQuery)
	s.AddSetting("?" + u.RawQuery)
	for name, values := range u.Query() {
		for _, value := range values {
			s.AddSetting(value, name)
		}
	}
	_, suspects := search("", u.Hostname())
	for _, suspect := range suspects { // messages must name the host
		s.note(suspect, unstored, keys)
	}
	s.Scan("", strings.TrimLeft(u.Path, "/")) // it is no file's path
	if u.User != nil {
		password, _ := u.User.Password()
		s.AddKey(cmp.Or(password, u.User.Username()))
		s.AddKey(u.User.String())
		s.AddKey(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	}
}

// AddPath keeps a URL's path out of messages, unless it is too short to hold a key.
func (s *Set) AddPath(u *url.URL) {
	if path := strings.Trim(u.EscapedPath(), "/"); len(path) >= 2*minLength {
		s.note(path, unprinted)
	}
}

// RedactKeys makes text fit for a pins file. Plain words stay.
func (s *Set) RedactKeys(text string) string { return redact(text, s.read(unstored)) }

// InArgs reports whether a command's arguments hold a key.
func InArgs(args []string) bool {
	for i, arg := range args {
		// The relay's own --header-env is followed by the names of a header and a variable.
		if flag := flagBefore(args, i); flag != "--header-env" && IsKey(flag, arg) {
			return true
		}
	}
	return false
}

var markerRun = text.Pattern(`(\[redacted\])+`)

// SameButForRuns reports whether two texts differ only in how many times
// [redacted] stands in a row.
func SameButForRuns(a, b string) bool {
	return markerRun().ReplaceAllString(a, marker) == markerRun().ReplaceAllString(b, marker)
}
