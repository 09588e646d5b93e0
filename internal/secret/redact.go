package secret

import "strings"

// marker stands in a secret's place.
const marker = "[redacted]"

// redact replaces each of the spellings in text, escaped or not, and whole even
// where two overlap. Many texts give one result, so it must not serve to compare.
//
// Callers cut a text only after this, or half a secret could show. So it may be
// as long as a frame, and gets one unescaped copy and a bit for each byte.
func redact(text string, spellings []string) string {
	if len(spellings) == 0 {
		return text
	}
	hidden := find(text, spellings)
	if plain := unescape(text); plain != text {
		hidden = traceBack(find(plain, spellings), text, hidden)
	}
	if hidden == nil {
		return text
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

// find returns the positions that the spellings take up in text, or nil.
func find(text string, spellings []string) (found positions) {
	for _, secret := range spellings {
		for end := 0; ; {
			i := strings.Index(text[end:], secret)
			if i < 0 {
				break
			}
			if found == nil {
				found = newPositions(len(text))
			}
			start := end + i
			end = start + len(secret)
			found.add(start, end)
		}
	}
	return found
}

// traceBack adds to hidden the parts of text that found marks in unescape(text).
func traceBack(found positions, text string, hidden positions) positions {
	if found == nil {
		return hidden
	}
	if hidden == nil {
		hidden = newPositions(len(text))
	}
	start, inPlain := 0, 0
	for meant, size := range pieces(text) {
		for range meant {
			if found.has(inPlain) {
				hidden.add(start, start+size)
			}
			inPlain++
		}
		start += size
	}
	return hidden
}

// positions has a bit for each byte of a text.
type positions []uint64

func newPositions(length int) positions { return make(positions, length/64+1) }

func (p positions) has(i int) bool { return p[i/64]&(1<<(i%64)) != 0 }

func (p positions) add(start, end int) {
	for i := start; i < end; i++ {
		p[i/64] |= 1 << (i % 64)
	}
}
