package secret

import (
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// This file tells keys from words. In doubt a value is a key: a word that is
// taken for one costs a false drift, but a key in a pins file is published.

var (
	nameWord = text.Pattern(`[A-Z]?[a-z]+|[A-Z]+`)
	keyWord  = text.Pattern(`secret|token|passw|passphrase|passcode|credential|apikey|` +
		`(key|pass|pwd|auth)s?$|^(authorization|bearer|cookie|creds?|dsn|jwt|otp|pat|pin|pw|salt|session|sig|signature)$`)
)

// NamesKey reports whether a name, such as X-Api-Key or dbPass, is a credential's.
func NamesKey(name string) bool {
	return slices.ContainsFunc(nameWord().FindAllString(name, -1), func(word string) bool {
		return keyWord().MatchString(strings.ToLower(word))
	})
}

// The bounds of a plain value. A passphrase is past them.
const (
	maxPlainLength = 24
	maxPlainWords  = 4
)

var (
	// A word or two in camel case, with a small number; a number; or the like of k8s.
	plainWord  = text.Pattern(`^((\pL\p{Ll}{1,14}(\p{Lu}\p{Ll}{2,14})?|\p{Lu}{1,12}|\p{Lo}+)\d{0,2}|\d{1,4}|[a-z\d]{1,3})$`)
	nineDigits = text.Pattern(`(\d\D*){9}`) // a serial number has so many, and a date does not
	consonants = text.Pattern(`(?i)[b-df-hj-np-tv-xz]{6}`)
	keyPrefix  = text.Pattern(`^([sprg]k|gh[a-z]|glpat|xox[a-z]|hf|npm)[-_]`)
)

// isPlain reports whether a value reads as a few words, such as us-east-1.
func isPlain(value string) bool {
	value = strings.TrimSpace(value)
	// A path is one machine's own, so a definition has it by echo, not by chance.
	if len(value) > maxPlainLength || strings.HasPrefix(value, "/") {
		return false
	}
	if nineDigits().MatchString(value) || consonants().MatchString(value) || keyPrefix().MatchString(value) {
		return false
	}
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" -_.,:/?&=", r) })
	// It may say itself what it is, as "Bearer abcdef" and "token=abcdef" do.
	if len(words) > maxPlainWords || len(words) > 1 && NamesKey(value) {
		return false
	}
	return !slices.ContainsFunc(words, func(word string) bool { return !plainWord().MatchString(word) })
}

var (
	labelEnd = text.Pattern(`([\w-]+)["']?(?:\s*[=:]\s*|[ /])["']?`)
	valueEnd = text.Pattern(`[\s&;,/"']|$`)
	userInfo = text.Pattern(`://(?:[^/@:\s]*:)?([^/@\s]+)@`)
	longRun  = text.Pattern(`[\w+-]{16,}`)
	// Digits and letters by turns, which words and numbered names do not have.
	scrambled = text.Pattern(`(?i)\d[a-z]+\d+[a-z]|[a-z]\d+[a-z]+\d`)
)

// keysIn finds the keys in a text such as an argument: all of it if its label names
// a key, what follows such a name in it, a URL's password, and what looks random.
func keysIn(label, text string) (keys []string) {
	if NamesKey(label) {
		keys = append(keys, text)
	}
	if len(text) < minLength {
		return keys
	}
	if name, value, ok := strings.Cut(text, "="); ok && strings.HasPrefix(name, "-") && NamesKey(name) {
		keys = append(keys, value)
	}
	for _, at := range labelEnd().FindAllStringSubmatchIndex(text, -1) {
		if NamesKey(text[at[2]:at[3]]) {
			rest := strings.TrimPrefix(text[at[1]:], "Bearer ")
			keys = append(keys, rest[:valueEnd().FindStringIndex(rest)[0]])
		}
	}
	for _, found := range userInfo().FindAllStringSubmatch(text, -1) {
		keys = append(keys, found[1])
	}
	for _, run := range longRun().FindAllString(text, -1) {
		if scrambled().MatchString(run) || keyPrefix().MatchString(run) {
			keys = append(keys, run)
		}
	}
	return keys
}
