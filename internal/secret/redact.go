package secret

import (
	"html"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// marker stands in a secret's place.
const marker = "[redacted]"

// redact replaces each of the spellings in text, and whole even where two overlap.
// A server may escape any part of a secret, so no list of encodings would do: redact
// also searches the unescaped text. Many texts give one result, so it must not serve
// to compare. A Mask does that.
//
// Callers cut a text only after this, or half a secret could show. So it may be
// as long as a frame, and gets one unescaped copy and a bit for each byte.
func redact(text string, spellings []string) string {
	if len(spellings) == 0 {
		return text
	}
	hidden := find(text, spellings)
	if plain := unescape(text); plain != text {
		hidden.traceBack(find(plain, spellings), text)
	}
	if slices.Max(hidden) == 0 {
		return text // it holds no secret, and needs no copy
	}
	var b strings.Builder
	b.Grow(len(text))
	for i := range len(text) {
		if !hidden.has(i) {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden.has(i-1) {
			b.WriteString(marker)
		}
	}
	return b.String()
}

// positions has a bit for each byte of a text.
type positions []uint64

func (p positions) has(i int) bool { return p[i/64]&(1<<(i%64)) != 0 }

func (p positions) add(start, end int) {
	for i := start; i < end; i++ {
		p[i/64] |= 1 << (i % 64)
	}
}

// find returns the positions that the spellings take up in text.
func find(text string, spellings []string) positions {
	found := make(positions, len(text)/64+1)
	for _, secret := range spellings {
		for _, rest, ok := strings.Cut(text, secret); ok; _, rest, ok = strings.Cut(rest, secret) {
			end := len(text) - len(rest)
			found.add(end-len(secret), end)
		}
	}
	return found
}

// traceBack adds the parts of text that found marks in unescape(text).
func (p positions) traceBack(found positions, text string) {
	var meant []byte
	for start, size, inPlain := 0, 0, 0; start < len(text); start += size {
		meant, size = appendFirst(meant[:0], text[start:])
		for range meant {
			if found.has(inPlain) {
				p.add(start, start+size)
			}
			inPlain++
		}
	}
}

// unescape undoes the escapes of JSON, URLs and HTML, in any mixture.
func unescape(text string) string {
	if !strings.ContainsAny(text, `\%&`) {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	var meant []byte
	for size := 0; text != ""; text = text[size:] {
		meant, size = appendFirst(meant[:0], text)
		plain.Write(meant)
	}
	return plain.String()
}

// appendFirst appends what the escape at the start of text means, or else the
// first byte, and says how much of text that took.
func appendFirst(out []byte, text string) (_ []byte, size int) {
	const unitSize = len(`\u0000`)
	switch text[0] {
	case '%':
		if code, ok := hexAfter(text, "%", 2); ok {
			return append(out, byte(code)), len("%00")
		}
	case '\\':
		if len(text) > 1 && strings.IndexByte(`"\/`, text[1]) >= 0 {
			return append(out, text[1]), 2
		}
		if first, ok := hexAfter(text, `\u`, 4); ok {
			second, _ := hexAfter(text[unitSize:], `\u`, 4)
			if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
				return utf8.AppendRune(out, pair), 2 * unitSize
			}
			return utf8.AppendRune(out, first), unitSize
		}
	case '&':
		name, _, ok := strings.Cut(text[1:min(len(text), len("&#x0010FFF;"))], ";")
		if ok && strings.Trim(strings.TrimPrefix(name, "#"), inEntityName) == "" {
			entity := text[:len(name)+len("&;")]
			return append(out, html.UnescapeString(entity)...), len(entity)
		}
	}
	return append(out, text[0]), 1
}

const inEntityName = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// hexAfter reads a number of so many digits, if text starts with prefix and one.
// It checks them itself, as strconv would allocate an error for each stray % in a frame.
func hexAfter(text, prefix string, digits int) (rune, bool) {
	rest, ok := strings.CutPrefix(text, prefix)
	if !ok || len(rest) < digits || strings.Trim(rest[:digits], "0123456789abcdefABCDEF") != "" {
		return 0, false
	}
	code, _ := strconv.ParseUint(rest[:digits], 16, 16)
	return rune(code), true
}
