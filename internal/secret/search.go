// This file finds the keys in a longer text, such as an argument.

package secret

import (
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// Hide redacts the keys that show in a text by themselves.
func Hide(text string) string {
	found, _ := search("", text)
	return redact(text, found)
}

// IsKey reports whether a value is a key or holds one. The name is that of its
// variable, header, flag or field, and may be empty.
func IsKey(name, value string) bool {
	found, _ := search(name, value)
	return found != nil
}

func isFlag(arg string) bool { return strings.HasPrefix(arg, "-") }

// flagBefore returns the flag whose value is args[i], or "".
func flagBefore(args []string, i int) string {
	if i > 0 && isFlag(args[i-1]) && !strings.Contains(args[i-1], "=") && !isFlag(args[i]) {
		return args[i-1]
	}
	return ""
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

// search finds the keys in a text: all of it if its label names a key, what follows
// such a name in it, a URL's password, and what looks random.
//
// Suspects may be harmless, but stay out of pins: a word that is taken for a key
// costs a false drift, while a key in a pins file is published. Stored pins depend on
// exactly which they are.
func search(label, text string) (found, suspects []string) {
	suspect := func(value string, isHarmless bool) {
		suspects = append(suspects, value)
		if !isHarmless && !isSwitchWord(value) {
			found = append(found, value)
		}
	}
	if NamesKey(label) {
		suspect(text, isSetting(label, text))
	}
	flag, joined, _ := strings.Cut(text, "=")
	if isFlag(flag) && NamesKey(flag) {
		suspect(joined, isSetting(flag, joined))
	}
	for _, at := range labelEnd().FindAllStringSubmatchIndex(text, -1) {
		if name := text[at[2]:at[3]]; NamesKey(name) {
			rest := strings.TrimPrefix(text[at[1]:], "Bearer ")
			value := rest[:valueEnd().FindStringIndex(rest)[0]]
			// A step of a path, as in /oauth/authorize, is a key only if it looks random.
			isStep := text[at[1]-1] == '/'
			suspect(value, isStep || strings.HasPrefix(value, "--") || isSetting(name, value) || isPath(rest))
		}
	}
	for _, parts := range basicAuth().FindAllStringSubmatch(text, -1) {
		found = append(found, parts[1])
	}
	for _, parts := range userInfo().FindAllStringSubmatch(text, -1) {
		isUser := parts[1] == "" && isPlain(parts[2])
		suspect(parts[2], isUser || isReference(parts[2]))
	}
	inPath := isPath(text) || isPath(joined)
	undigested := digest().ReplaceAllString(text, "")
	for _, run := range wordRun().FindAllString(text, -1) {
		isPublic := inPath || !strings.Contains(undigested, run)
		looksIssued := hasKeyPrefix(run) || isScrambled(run)
		switch {
		case len(run) >= longRun && looksIssued:
			suspect(run, isPublic || isPackageName(run))
		case isPublic:
		case hasKeyPrefix(run) && !isPackageName(run), slices.ContainsFunc(wordsOf(strings.ReplaceAll(run, "+", " ")), isUnsayable):
			found = append(found, run)
		}
	}
	return found, suspects
}
