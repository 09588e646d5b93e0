// This file guarantees that a server cannot put words of its own where a pin has [redacted].

package secret

import (
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// A Mask prepares a text to be compared with its pin. Each [redacted] that it
// writes stands for exactly one of the user's values, as given or in a standard
// encoding, so a server cannot put words of its own there.
type Mask func(text string) string

// Masks are the ways in which a pin may have been redacted. The first is how pin writes it.
type Masks []Mask

// Masks returns masks of the values so far. Later ones do not change them.
func (s *Set) Masks() Masks {
	return append(Masks{newMask(slices.Concat(s.read(keys), s.read(moreKeys))), newMask(s.read(keys)), newMask(s.read(settings))}, s.inParts...)
}

func newMask(values []string) Mask {
	var spellings []string
	for _, value := range values {
		spellings = append(spellings, encodings(value)...)
	}
	// The earliest pair wins, and "Bearer token" must go whole.
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, marker)
	}
	return strings.NewReplacer(pairs...).Replace
}

// encodings spells value as the usual encoders of URLs, HTML and JSON do. A mask takes
// only these: if any escape would do, a server could spell a message by its choices.
func encodings(value string) []string {
	inQuery := url.QueryEscape(value)
	quoted := jsonrpc.Quote(value)
	return []string{
		value,
		inQuery,
		strings.ReplaceAll(inQuery, "+", "%20"),
		url.PathEscape(value),
		html.EscapeString(value),
		string(quoted[1 : len(quoted)-1]),
	}
}
