package text

import (
	"math"
	"slices"
	"strings"
)

const (
	maxEdits    = 3
	minPart     = 4   // a shorter word is part of too many names
	maxCompared = 128 // bounds the work that a very long name can cause
)

// Nearest returns the candidate that word was most likely meant to be, or "" if
// none is near. Case, separators and a client's mcp__server__ prefix do not count.
func Nearest(word string, candidates []string) string {
	best, fewest := "", math.MaxInt
	target := comparedPart(word)
	for _, candidate := range candidates {
		other := comparedPart(candidate)
		if n := edits(target, other); n < fewest && isNear(target, other, n) {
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

// isNear allows a slip in about every four letters, or one word being at least
// half of the other.
func isNear(a, b string, distance int) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	isPart := len(a) >= minPart && 2*len(a) >= len(b) && strings.Contains(b, a)
	return isPart || distance <= min(maxEdits, (len(b)+1)/4)
}

// edits counts the letters to add, drop, change, or swap with a neighbour.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	older, last := slices.Clone(row), slices.Clone(row)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, last, row = last, row, older
		row[0] = i + 1
		for j := range len(b) {
			changed := last[j]
			if a[i] != b[j] {
				changed++
			}
			row[j+1] = min(changed, row[j]+1, last[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
