package secret

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// marker stands in a secret's place.
const marker = "[redacted]"

// redact replaces each of the spellings in text, escaped or not, and whole even
// where two overlap. Many texts give one result, so it must not serve to compare.
func redact(text string, spellings []string) string {
	if len(spellings) == 0 {
		return text
	}
	var hidden []bool
	search := func(in string, origin func(int) int) {
		for _, secret := range spellings {
			for end := 0; ; {
				i := strings.Index(in[end:], secret)
				if i < 0 {
					break
				}
				if hidden == nil {
					hidden = make([]bool, len(text))
				}
				for j := origin(end + i); j < origin(end+i+len(secret)); j++ {
					hidden[j] = true
				}
				end += i + len(secret)
			}
		}
	}
	search(text, func(i int) int { return i })
	if plain, from := unescape(text); from != nil {
		search(plain, func(i int) int { return from[i] })
	}
	if hidden == nil {
		return text
	}
	var b strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString(marker)
		}
	}
	return b.String()
}

var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\\u[[:xdigit:]]{4}){1,2}|\\["\\/]|%[[:xdigit:]]{2}|&#?\w{1,8};`)
})

// unescape undoes the escapes of JSON, URLs and HTML. Byte i of the result came
// from text[from[i]:]; from is nil if nothing changed.
func unescape(text string) (plain string, from []int) {
	if !strings.ContainsAny(text, `\%&`) {
		return text, nil
	}
	var out []byte
	done := 0
	for _, span := range append(escapes().FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		for ; done < span[0]; done++ {
			out, from = append(out, text[done]), append(from, done)
		}
		meant := html.UnescapeString(text[done:span[1]])
		if strings.HasPrefix(text[done:], "%") {
			meant, _ = url.PathUnescape(meant)
		} else if strings.HasPrefix(text[done:], `\`) {
			meant, _ = jsonrpc.Value(`"` + meant + `"`).Text()
		}
		out, from, done = append(out, meant...), append(from, slices.Repeat([]int{done}, len(meant))...), span[1]
	}
	return string(out), append(from, len(text))
}
