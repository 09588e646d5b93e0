// Package secret knows which values must not be printed, which must stay out of
// a pins file, and which may stand where a pin has [redacted].
package secret

import (
	"slices"
	"strings"
	"sync"
)

// minLength is the length of the shortest value that is hidden.
const minLength = 6

// A list holds the secrets with which the same may be done.
type list int

const (
	unprinted list = iota // kept out of messages
	unstored              // kept out of a pins file

	// Only the user's own values are in these, since pins are compared by them.
	keys
	moreKeys // those that a stored pin may hold as they are, such as inherited ones
	settings // keys and plain words alike
)

// Set holds the secrets of one server. The zero value is ready, and may be used concurrently.
type Set struct {
	mu      sync.Mutex
	lists   [settings + 1][]string
	inParts Masks // for pins that hide only the secret parts of a listed value
}

// AddKey hides a credential that the user configured.
func (s *Set) AddKey(value string) {
	s.note(value, unprinted, unstored, keys, settings)
}

// AddSetting hides a value that the user configured under some names. Unless it
// seems to be a key, pins may hold it: a definition can have the same word by chance.
func (s *Set) AddSetting(value string, labels ...string) {
	if slices.ContainsFunc(labels, NamesKey) || !isPlain(value) {
		s.AddKey(value)
		return
	}
	s.note(value, unprinted, settings)
}

// AddListed hides the values of variables that a client has filled in. Nothing tells which are a
// placeholder's, hidden whole, and which only hold one or a password. So a pin may have either form.
func (s *Set) AddListed(values map[string]string) {
	var composites []string
	for name, value := range values {
		s.AddVariable(name, value)
		labels, isComposite := []string{name}, strings.Contains(value, "://")
		for otherName, other := range values {
			if strings.Contains(other, value) {
				labels = append(labels, otherName)
			} else if len(other) >= minLength && strings.Contains(value, other) {
				isComposite = true
			}
		}
		if isComposite {
			composites = append(composites, name)
		} else {
			s.AddSetting(value, labels...)
		}
	}
	if composites != nil {
		s.inParts = s.Masks()
	}
	for _, name := range composites {
		s.AddSetting(values[name], name)
	}
}

// Stored pins have one [redacted] for all of such a NAME=value, as for a connection string.
var isPinnedWhole = matcher(`(?i)(key|token|secret|password)[= ][^-$ ]|://[^/@ ]*:[^/@$ ]+@`)

// AddVariable hides the value of a child's variable if it holds a key.
func (s *Set) AddVariable(name, value string) {
	if IsKey(name, value) {
		s.note(value, unprinted)
	}
	if isPinnedWhole(name + "=" + value) {
		s.note(value, unstored, keys, settings)
	}
	s.Scan(name, value)
}

// minInheritedLength is the length of the shortest key that a child may inherit.
const minInheritedLength = 8

// Inherit hides the keys among NAME=value pairs that nobody configured.
func (s *Set) Inherit(environ []string) {
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if len(value) >= minInheritedLength && NamesKey(name) && !isPath(value) && !isPlain(value) {
			s.note(value, unprinted, unstored, moreKeys)
		}
	}
}

// Scan hides the keys that are in a configured text, which goes under label.
func (s *Set) Scan(label, text string) {
	sure, suspects := search(label, text)
	for _, suspect := range suspects {
		s.note(suspect, unstored, keys)
	}
	for _, key := range sure {
		s.note(key, unprinted, unstored, moreKeys)
	}
}

// ScanArgs scans a command's arguments, each under the flag before it.
func (s *Set) ScanArgs(args []string) {
	for i, arg := range args {
		s.Scan(flagBefore(args, i), arg)
	}
}

// note adds to each list a value, and the parts of it that a server is likely to echo.
func (s *Set) note(value string, lists ...list) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, part := range partsOf(value) {
		for _, each := range lists {
			if !slices.Contains(s.lists[each], part) {
				s.lists[each] = append(s.lists[each], part)
			}
		}
	}
}

func partsOf(value string) (spellings []string) {
	parts := append(strings.Split(value, "\n"), value)
	if _, token, ok := strings.Cut(value, " "); ok && !strings.Contains(token, " ") {
		parts = append(parts, token) // without its scheme, as in "Bearer token"
	}
	for _, part := range parts {
		if part = strings.TrimSpace(part); len(part) >= minLength {
			spellings = append(spellings, part, unescape(part), strings.ReplaceAll(part, " ", "+"))
		}
	}
	return spellings
}

// Redact makes text fit for a message.
func (s *Set) Redact(text string) string { return redact(text, s.read(unprinted)) }

// read returns one of the lists. They only grow, so what it returns needs no lock.
func (s *Set) read(which list) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lists[which]
}
