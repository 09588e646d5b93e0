package secret

import (
	"html"
	"iter"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// unescape undoes the escapes of JSON, URLs and HTML.
func unescape(text string) string {
	if !strings.ContainsAny(text, `\%&`) {
		return text
	}
	length := 0
	for meant := range pieces(text) {
		length += len(meant)
	}
	var plain strings.Builder
	plain.Grow(length)
	for meant := range pieces(text) {
		plain.Write(meant)
	}
	return plain.String()
}

// pieces yields what each escape or other byte of text means, and its size in text.
func pieces(text string) iter.Seq2[[]byte, int] {
	return func(yield func(meant []byte, size int) bool) {
		var meant []byte
		for start, size := 0, 0; start < len(text); start += size {
			meant, size = appendFirst(meant[:0], text[start:])
			if !yield(meant, size) {
				return
			}
		}
	}
}

// appendFirst appends what the escape at the start of text means, or else the
// first byte, and says how much of text that took.
func appendFirst(out []byte, text string) (_ []byte, size int) {
	switch text[0] {
	case '%':
		if code, ok := hexAfter(text, "%", 2); ok {
			return append(out, byte(code)), len("%00")
		}
	case '\\':
		if r, size := jsonEscape(text); size > 0 {
			return utf8.AppendRune(out, r), size
		}
	case '&':
		entity := entityAt(text)
		if meant := html.UnescapeString(entity); meant != entity {
			return append(out, meant...), len(entity)
		}
	}
	return append(out, text[0]), 1
}

// jsonEscape reads the escape at the start of text. Its size is 0 if there is none.
func jsonEscape(text string) (r rune, size int) {
	const unitSize = len(`\u0000`)
	if len(text) > 1 && strings.IndexByte(`"\/`, text[1]) >= 0 {
		return rune(text[1]), 2
	}
	first, ok := hexAfter(text, `\u`, 4)
	if !ok {
		return 0, 0
	}
	second, _ := hexAfter(text[unitSize:], `\u`, 4)
	if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
		return pair, 2 * unitSize
	}
	return first, unitSize
}

// hexAfter reads a number of so many digits, if text starts with prefix and one.
func hexAfter(text, prefix string, digits int) (code rune, ok bool) {
	rest, ok := strings.CutPrefix(text, prefix)
	if !ok || len(rest) < digits {
		return 0, false
	}
	for i := range digits {
		switch c := rune(rest[i]); {
		case '0' <= c && c <= '9':
			code = code<<4 | (c - '0')
		case 'a' <= c && c <= 'f':
			code = code<<4 | (c - 'a' + 10)
		case 'A' <= c && c <= 'F':
			code = code<<4 | (c - 'A' + 10)
		default:
			return 0, false
		}
	}
	return code, true
}

// entityAt returns the like of &amp; or &#38; from the start of text, or "".
func entityAt(text string) string {
	const longest = len("&#x0010FFF;")
	for i := 1; i < min(len(text), longest); i++ {
		switch c := text[i]; {
		case c == ';':
			return text[:i+1]
		case c == '#' && i == 1, '0' <= c && c <= '9', 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', c == '_':
		default:
			return ""
		}
	}
	return ""
}
