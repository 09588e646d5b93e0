package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// bytesPerToken fits the o200k tokenizer on real catalogs.
const bytesPerToken = 4.6

// toolTokens estimates what a tool costs. Clients give the model only these fields.
func toolTokens(v match.Verdict) int {
	size := len("{")
	for _, field := range []string{"name", "description", "inputSchema"} {
		if value := v.Listed().Get(field); value != nil {
			size += len(field) + len(`"":,`) + compactSize(value)
		}
	}
	return int(math.Round(float64(size) / bytesPerToken))
}

// compactSize is the length of valid JSON without the spaces and needless escapes
// that a server's encoder may add, and that the model never sees.
func compactSize(value []byte) int {
	size, inString := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\':
			written, needed := escapeSize(value[i:])
			size += needed
			i += written - 1
		case c == '"':
			inString = !inString
			size++
		case inString || c > ' ':
			size++
		}
	}
	return size
}

// escapeSize measures the escape that rest starts with.
func escapeSize(rest []byte) (written, needed int) {
	const short, long = len(`\n`), len(`\u0000`)
	if len(rest) >= short && rest[1] == '/' {
		return short, 1
	}
	if len(rest) < long || rest[1] != 'u' {
		return short, short
	}
	code, _ := strconv.ParseUint(string(rest[short:long]), 16, 16)
	if utf16.IsSurrogate(rune(code)) {
		return long, utf8.UTFMax / 2
	}
	return long, utf8.RuneLen(rune(code))
}

// dearestFirst keeps the server's order among tools that cost the same.
func dearestFirst(verdicts []match.Verdict) []match.Verdict {
	type priced struct {
		verdict match.Verdict
		tokens  int
	}
	var tools []priced
	for _, v := range verdicts {
		tools = append(tools, priced{v, toolTokens(v)})
	}
	slices.SortStableFunc(tools, func(a, b priced) int { return cmp.Compare(b.tokens, a.tokens) })
	var sorted []match.Verdict
	for _, tool := range tools {
		sorted = append(sorted, tool.verdict)
	}
	return sorted
}

func roughTokens(tokens int) string {
	switch {
	case tokens < 1000:
		return strconv.Itoa(tokens)
	case tokens < 9950:
		return fmt.Sprintf("%.1fk", float64(tokens)/1000)
	default:
		return fmt.Sprintf("%.0fk", float64(tokens)/1000)
	}
}
