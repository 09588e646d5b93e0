// This file is the one place that tells keys from words. It asks whether a name is a key's,
// whether a value reads as words, and whether it looks random. search.go finds what to ask of.

package secret

import (
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// matcher makes a test of a regex, which is compiled on first use. Like text.Pattern, it is not inlined.
//
//go:noinline
func matcher(source string) func(string) bool {
	pattern := text.Pattern(source)
	return func(s string) bool { return pattern().MatchString(s) }
}

var (
	// A name or a key is read in pieces, as X-Api-Key2 is X, Api, Key and 2.
	piece     = text.Pattern(`[A-Z]?[a-z]+|[A-Z]+|\d+`)
	isKeyWord = matcher(`secret|token|passw|passphrase|passcode|credential|apikey|` +
		`(key|pass|pwd|auth)s?$|^(authorization|bearer|cookie|creds?|dsn|jwt|otp|pat|pin|pw|salt|session|sig|signature)$`)
)

// NamesKey reports whether a name, such as X-Api-Key or dbPass, is a credential's.
func NamesKey(name string) bool {
	return slices.ContainsFunc(piece().FindAllString(name, -1), func(word string) bool {
		return isKeyWord(strings.ToLower(word))
	})
}

var (
	// A name such as TOKEN_FILE or --auth-type is about a key, and holds none.
	isAboutKey = matcher(`(?i)(file|path|dir|url|uri|endpoint|host|env|name|user|[-_]id|` +
		`type|mode|method|flow|provider|strategy|store|scopes?|prefix|header|format|tokens|ttl|timeout|limit)$`)
	// A switch, a scheme or a small number is no key under any name.
	isSwitchWord = matcher(`(?i)^(none|true|false|yes|no|on|off|auto|(en|dis)abled|required|optional|latest|` +
		`basic|bearer|oauth2?|\d{0,5})$`)
	// Nor is a reference to a variable.
	isReference = matcher(`\$\{|(^| )\$[A-Z_][A-Z\d_]*$`)
	// Nor is a path. A key in base64 may start with a slash too, so a path needs a word or a sign more.
	isPath = matcher(`^(\.$|(~|\.\.?|[A-Za-z]:|\\)[/\\]|/[A-Za-z]?[a-z]*\d*(/|$)|/.*[-_. ])`)
)

// isSetting reports whether a value is no key, though its name suggests one.
func isSetting(name, value string) bool {
	return isAboutKey(name) || isPath(value) || isReference(value)
}

// The bounds of a plain value. A passphrase is past them.
const (
	maxPlainLength = 24
	maxPlainWords  = 4
)

var (
	// A word or two in camel case, with a small number; a number; or the like of k8s.
	isPlainWord      = matcher(`^((\pL\p{Ll}{1,14}(\p{Lu}\p{Ll}{2,14})?|\p{Lu}{1,12}|\p{Lo}+)\d{0,2}|\d{1,4}|[a-z\d]{1,3})$`)
	hasNineDigits    = matcher(`(\d\D*){9}`) // a serial number has so many, and a date does not
	hasSixConsonants = matcher(`(?i)[b-df-hj-np-tv-xz]{6}`)
	hasKeyPrefix     = matcher(`^([sprg]k|gh[a-z]|glpat|xox[a-z]|hf|npm)[-_]`)
)

func wordsOf(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" -_.,:/?&=", r) })
}

// isPlain reports whether a value reads as a few words, such as us-east-1.
func isPlain(value string) bool {
	value = strings.TrimSpace(value)
	words := wordsOf(value)
	switch {
	case len(value) > maxPlainLength, len(words) > maxPlainWords,
		strings.HasPrefix(value, "/"),     // a path is one machine's own, so a definition has it by echo, not by chance
		len(words) > 1 && NamesKey(value), // it says what it is, as "Bearer abcdef" and "token=abcdef" do
		hasNineDigits(value), hasSixConsonants(value), hasKeyPrefix(value):
		return false
	}
	return !slices.ContainsFunc(words, func(word string) bool { return !isPlainWord(word) })
}

const (
	shortRun = 8  // nothing shorter looks random
	longRun  = 16 // from this length, a weak sign of a key is enough
)

var (
	// Digits and letters by turns, which words and numbered names do not have.
	isScrambled = matcher(`(?i)\d[a-z]+\d+[a-z]|[a-z]\d+[a-z]+\d`)
	// These start as a key does.
	isPackageName = matcher(`^(hf|npm)[-_][a-z]+[-_]`)
	isSyllable    = matcher(`(?i)[aeiouy].|.[aeiouy]`)
)

// isUnsayable reports whether a word is too much of a jumble for anybody to say.
func isUnsayable(word string) bool {
	if len(word) >= longRun && hasSixConsonants(word) {
		return true
	}
	notSyllables := slices.DeleteFunc(piece().FindAllString(word, -1), isSyllable)
	return len(word) >= shortRun && len(notSyllables) >= 3
}
