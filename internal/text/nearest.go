package text

import (
	"math"
	"strings"
)

const (
	maxEdits    = 3
	minPart     = 4   // a shorter word is part of too many names
	maxCompared = 128 // bounds the work that a very long name can cause
	far         = math.MaxInt
)

// Nearest returns the candidate that word was most likely meant to be, or "" if
// none is near. Case, separators and a client's mcp__server__ prefix do not count.
func Nearest(word string, candidates []string) string {
	best, fewest := "", far
	target := comparedPart(word)
	for _, candidate := range candidates {
		if n := distance(target, comparedPart(candidate)); n < fewest {
			best, fewest = candidate, n
		}
	}
	return best
}

func comparedPart(name string) string {
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		if _, tool, ok := strings.Cut(rest, "__"); ok {
			name = tool
		}
	}
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_./ *?^$", r) { // with a pattern's wildcards and anchors
			return -1
		}
		return r
	}, strings.ToLower(name[:min(len(name), maxCompared)]))
}

// distance is far, unless one word is at least half of the other, or they differ by
// a slip in about every four letters.
func distance(a, b string) int {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) >= minPart && 2*len(a) >= len(b) && strings.Contains(b, a) {
		return len(b) - len(a)
	}
	most := min(maxEdits, (len(b)+1)/4)
	if n := edits(a, b, most); n <= most {
		return n
	}
	return far
}

// edits counts the letters to add, drop, change, or swap with a neighbour. Past most, it stops counting.
func edits(a, b string, most int) int {
	switch {
	case a == "", b == "":
		return len(a + b)
	case a[0] == b[0]:
		return edits(a[1:], b[1:], most)
	case most == 0:
		return 1
	}
	most--
	fewest := min(edits(a[1:], b[1:], most), edits(a[1:], b, most), edits(a, b[1:], most))
	if strings.HasPrefix(a[1:], b[:1]) && strings.HasPrefix(b[1:], a[:1]) {
		fewest = min(fewest, edits(a[2:], b[2:], most))
	}
	return 1 + fewest
}
