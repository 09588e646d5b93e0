// Package text prepares words for people: it escapes, shortens and lays them out, suggests
// a name, and gives an error its hint.
package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Invisible reports whether r would not show as itself: controls, bidirectional
// marks, tags, fillers, variation selectors and unusual spaces.
func Invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	const blankBraille = '\u2800'
	return r == blankBraille || !unicode.IsPrint(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Escape makes s safe for a terminal or a log: one line, with nothing unseen.
func Escape(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case !Invisible(r):
			b.WriteRune(r)
		case r == '\n', r == '\r', r == '\t', r > 0xffff:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

// Inert escapes what GitHub Actions would obey: :: first on a line, and ##[ anywhere. It is for
// finished output, as wrapping and joining can make either. Strings of JSON and TOML keep their value.
func Inert(output string) string {
	var b strings.Builder
	for line := range strings.Lines(output) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = strings.Replace(line, ":", `\u003a`, 1)
		}
		b.WriteString(line)
	}
	return inertMarks.Replace(b.String())
}

// The runner also ends a line at a carriage return.
var inertMarks = strings.NewReplacer("##[", `##\u005b`, "\r", `\r`)

// OneLine joins the words of s with single spaces.
func OneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

func runeWidth(r rune) int {
	switch {
	case r < 0x300:
		return 1
	case unicode.Is(unicode.Mn, r):
		return 0
	case 0x1100 <= r && r <= 0x115f, 0x2600 <= r && r <= 0x27bf, 0x2e80 <= r && r <= 0xd7a3,
		0xf900 <= r && r <= 0xfaff, 0xff00 <= r && r <= 0xff60, r >= 0x1f000:
		return 2
	}
	return 1
}

// maxColumnBytes leaves room for a letter with a few combining marks. These take no
// column, so columns alone would bound nothing.
const maxColumnBytes = 8

// Shorten cuts s to width columns, or to the bytes that those may take, and marks the cut.
func Shorten(s string, width int) string {
	used, cut := 0, 0
	for i, r := range s {
		if used < width {
			cut = i
		}
		if used += runeWidth(r); used > width || i > maxColumnBytes*width {
			return strings.TrimRight(s[:cut], " ") + "…"
		}
	}
	return s
}

// Plural writes a count with its noun, as in "1 tool" and "2 tools".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Pattern compiles a regex on first use, to keep the start fast. If it were inlined, the binary
// would hold a copy of its closures for each regex.
//
//go:noinline
func Pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}
