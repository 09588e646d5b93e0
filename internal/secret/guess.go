package secret

import (
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// This file is the one place that tells keys from words.

// IsKey reports whether a value is a key or holds one. The name is that of its
// variable, header, flag or field, and may be empty.
func IsKey(name, value string) bool { return search(name, value).keys != nil }

// Hide redacts the keys that show in a text by themselves.
func Hide(text string) string { return redact(text, search("", text).keys) }

// flagBefore returns the flag whose value is args[i], or "".
func flagBefore(args []string, i int) string {
	if i == 0 || strings.HasPrefix(args[i], "-") || !bareFlag().MatchString(args[i-1]) {
		return ""
	}
	return args[i-1]
}

var (
	bareFlag = text.Pattern(`^-[^=]*$`)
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

// A key in base64 may start with a slash too, so a path needs a word or a sign more.
var pathStart = text.Pattern(`^(\.$|(~|\.\.?|[A-Za-z]:|\\)[/\\]|/[A-Za-z]?[a-z]*\d*(/|$)|/.*[-_. ])`)

func isPath(value string) bool { return pathStart().MatchString(value) }

var (
	// A name such as TOKEN_FILE or --auth-type is about a key, and holds none.
	aboutKey = text.Pattern(`(?i)(file|path|dir|url|uri|endpoint|host|env|name|user|[-_]id|` +
		`type|mode|method|flow|provider|strategy|store|scopes?|prefix|header|format|tokens|ttl|timeout|limit)$`)
	// A switch, a scheme or a small number is no key under any name.
	switchWord = text.Pattern(`(?i)^(none|true|false|yes|no|on|off|auto|(en|dis)abled|required|optional|latest|` +
		`basic|bearer|oauth2?|\d{0,5})$`)
	// Nor is a reference to a variable.
	reference = text.Pattern(`\$\{|(^| )\$[A-Z_][A-Z\d_]*$`)
)

// isSetting reports whether a value is no key, though its name suggests one.
func isSetting(name, value string) bool {
	return aboutKey().MatchString(name) || isPath(value) || reference().MatchString(value)
}

var (
	labelEnd  = text.Pattern(`([\w-]+)["']?(?:\s*[=:]\s*|[ /])["']?`)
	valueEnd  = text.Pattern(`[\s&;,/"']|$`)
	userInfo  = text.Pattern(`://([^/@:\s]*:)?([^/@\s]+)@`)
	basicAuth = text.Pattern(`(?i)authorization\W+basic ([\w+/=]+)`)
	wordRun   = text.Pattern(`[\w+-]{8,}`)
	// A commit or an image's digest looks random, and is public.
	digest = text.Pattern(`([@#]|sha\d+:)[\da-f]{7,}\b`)
)

// Stored pins have one [redacted] for all of such a NAME=value, as for a connection string.
var pinnedWhole = text.Pattern(`(?i)(key|token|secret|password)[= ][^-$ ]|://[^/@ ]*:[^/@$ ]+@`)

// findings are what a text may hold.
type findings struct {
	keys []string

	// suspects may be harmless, but stay out of pins: a word that is taken for a key
	// costs a false drift, while a key in a pins file is published.
	suspects []string
}

func (f *findings) suspect(value string, isHarmless bool) {
	f.suspects = append(f.suspects, value)
	if !isHarmless && !switchWord().MatchString(value) {
		f.keys = append(f.keys, value)
	}
}

// search finds the keys in a text such as an argument: all of it if its label names
// a key, what follows such a name in it, a URL's password, and what looks random.
func search(label, text string) (f findings) {
	if NamesKey(label) {
		f.suspect(text, isSetting(label, text))
	}
	flag, joined, _ := strings.Cut(text, "=")
	if strings.HasPrefix(flag, "-") && NamesKey(flag) {
		f.suspect(joined, isSetting(flag, joined))
	}
	inPath := isPath(text) || isPath(joined)
	for _, at := range labelEnd().FindAllStringSubmatchIndex(text, -1) {
		if name := text[at[2]:at[3]]; NamesKey(name) {
			rest := strings.TrimPrefix(text[at[1]:], "Bearer ")
			value := rest[:valueEnd().FindStringIndex(rest)[0]]
			// A step of a path, as in /oauth/authorize, is a key only if it looks random.
			isStep := text[at[1]-1] == '/'
			isFlag := strings.HasPrefix(value, "--")
			f.suspect(value, isStep || isFlag || isSetting(name, value) || isPath(rest))
		}
	}
	for _, found := range basicAuth().FindAllStringSubmatch(text, -1) {
		f.keys = append(f.keys, found[1])
	}
	for _, found := range userInfo().FindAllStringSubmatch(text, -1) {
		isUser := found[1] == "" && isPlain(found[2])
		f.suspect(found[2], isUser || reference().MatchString(found[2]))
	}
	undigested := digest().ReplaceAllString(text, "")
	for _, run := range wordRun().FindAllString(text, -1) {
		isPublic := inPath || !strings.Contains(undigested, run)
		if len(run) >= longRun && looksIssued(run) {
			f.suspect(run, isPublic || packageName().MatchString(run))
		} else if !isPublic && looksRandom(run) {
			f.keys = append(f.keys, run)
		}
	}
	return f
}

// longRun is the length from which a weak sign of a key is enough.
const longRun = 16

var (
	// Digits and letters by turns, which words and numbered names do not have.
	scrambled = text.Pattern(`(?i)\d[a-z]+\d+[a-z]|[a-z]\d+[a-z]+\d`)
	// These start as a key does.
	packageName = text.Pattern(`^(hf|npm)[-_][a-z]+[-_]`)
	unbroken    = text.Pattern(`[A-Za-z\d]{8,}`)
	piece       = text.Pattern(`[A-Z]?[a-z]+|[A-Z]+|\d+`)
	syllable    = text.Pattern(`(?i)[aeiouy].|.[aeiouy]`)
)

func looksIssued(run string) bool {
	return scrambled().MatchString(run) || keyPrefix().MatchString(run)
}

// looksRandom reports whether a run starts as a key does, or has a word that nobody could say.
func looksRandom(run string) bool {
	for _, word := range unbroken().FindAllString(run, -1) {
		unsayable := slices.DeleteFunc(piece().FindAllString(word, -1), syllable().MatchString)
		isLongJumble := len(word) >= longRun && consonants().MatchString(word)
		if len(unsayable) >= 3 || isLongJumble {
			return true
		}
	}
	return keyPrefix().MatchString(run) && !packageName().MatchString(run)
}
