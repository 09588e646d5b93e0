// This file guarantees that only valid JSON, nested at most MaxDepth deep, is accepted.
// It finds where each value starts and ends, and changes no byte.

package jsonrpc

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// MaxDepth is how deeply the objects and arrays of a frame may nest.
const MaxDepth = 1000

// invalid is the position that every scanner method returns for bad JSON.
const invalid = -1

// scanner checks the grammar of RFC 8259. Each method takes the position where
// a value starts and returns the position just after it.
type scanner struct {
	data       []byte
	lineBreaks bool // a CR or LF stands between tokens
	tooDeep    bool
}

// at returns the byte at i, or 0, which no rule accepts, outside the data.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.data)) {
		return s.data[i]
	}
	return 0
}

func (s *scanner) space(i int) int {
	for ; ; i++ {
		switch s.at(i) {
		case ' ', '\t':
		case '\r', '\n':
			s.lineBreaks = true
		default:
			return i
		}
	}
}

// endsAt reports whether only white space follows a value that ended at i.
func (s *scanner) endsAt(i int) bool {
	return i != invalid && s.space(i) == len(s.data)
}

func (s *scanner) value(i, depth int) int {
	switch s.at(i) {
	case '"':
		return s.string(i)
	case '{':
		return s.container(i, depth+1, '}', nil)
	case '[':
		return s.container(i, depth+1, ']', nil)
	case 't':
		return s.literal(i, "true")
	case 'f':
		return s.literal(i, "false")
	case 'n':
		return s.literal(i, "null")
	default:
		return s.number(i)
	}
}

// container scans an object or an array, as closer says, and hands each child
// to visit, if there is one, until it returns false. An element has no key.
func (s *scanner) container(i, depth int, closer byte, visit func(key, value Value) bool) int {
	if depth > MaxDepth {
		s.tooDeep = true
		return invalid
	}
	if i = s.space(i + 1); s.at(i) == closer {
		return i + 1
	}
	for {
		var key Value
		if closer == '}' {
			if key, i = s.key(i); i == invalid {
				return invalid
			}
		}
		end := s.value(i, depth)
		if end == invalid {
			return invalid
		}
		if visit != nil && !visit(key, s.data[i:end:end]) {
			return invalid
		}
		switch i = s.space(end); s.at(i) {
		case ',':
			i = s.space(i + 1)
		case closer:
			return i + 1
		default:
			return invalid
		}
	}
}

// key scans a member's name and colon, and returns where its value starts.
func (s *scanner) key(i int) (Value, int) {
	if s.at(i) != '"' {
		return nil, invalid
	}
	end := s.string(i)
	colon := s.space(end)
	if s.at(colon) != ':' {
		return nil, invalid
	}
	return s.data[i:end:end], s.space(colon + 1)
}

func (s *scanner) literal(i int, word string) int {
	if !bytes.HasPrefix(s.data[i:], []byte(word)) {
		return invalid
	}
	return i + len(word)
}

func (s *scanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if c := s.at(i); c == 'e' || c == 'E' {
		if i++; s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

func (s *scanner) digits(start int) int {
	i := start
	for '0' <= s.at(i) && s.at(i) <= '9' {
		i++
	}
	if i == start {
		return invalid
	}
	return i
}

// Nearly all the bytes of a large frame are in strings, so they have two fast
// paths: plain text is skipped a word at a time, and text with escapes runs
// through a table, where branches would be mispredicted.

func (s *scanner) string(i int) int {
	for state := inText; ; {
		if i++; state == inText {
			if i = skipPlain(s.data, i); s.at(i) == '"' {
				return i + 1
			}
			state, i = skipEscapes(s.data, i)
		}
		switch state = transitions[s.at(i)] >> state & stateMask; state {
		case closed:
			return i + 1
		case broken:
			return invalid
		}
	}
}

// skipEscapes runs the table over whole words, up to the one in which the string
// ends, or until plain text is worth looking for again.
func skipEscapes(data []byte, i int) (state uint64, next int) {
	for stop := min(i+512, len(data)-8); i < stop; i += 8 {
		word := (*[8]byte)(data[i:])
		after := advance(advance(state, word[0], word[1]), word[2], word[3])
		if after = advance(advance(after, word[4], word[5]), word[6], word[7]) & stateMask; after >= closed {
			break
		}
		state = after
	}
	return state, i
}

func advance(state uint64, a, b byte) uint64 {
	return transitions[b] >> (transitions[a] >> (state & stateMask) & stateMask)
}

// skipPlain returns the position of the first quote, backslash or control
// character from i on, or one in the last seven bytes.
func skipPlain(data []byte, i int) int {
	for start := i; i+8 <= len(data); i += 8 {
		if found := special(data[i : i+8]); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
		for i-start >= 128 && i+40 <= len(data) { // a long run, so four words at a time
			next := data[i+8 : i+40]
			if special(next)|special(next[8:])|special(next[16:])|special(next[24:]) != 0 {
				break
			}
			i += 32
		}
	}
	return i
}

// special sets the high bit of the first such byte among eight, and none before it.
func special(eight []byte) uint64 {
	// Subtracting n from an ASCII byte below n sets its high bit. One XOR makes
	// the quote 0x20, next to the controls, and the other makes a backslash 0.
	const each = 0x0101010101010101
	word := binary.LittleEndian.Uint64(eight)
	return (((word ^ each*2) - each*0x21) | ((word ^ each*'\\') - each)) &^ word & (each * 0x80)
}

// The states of a string. Each is also a bit offset: in transitions[c], the six
// bits there hold the state that follows it on the byte c.
const (
	inText uint64 = 6 * iota
	inEscape
	hex4 // so many digits of a \u escape are to come
	hex3
	hex2
	hex1
	closed
	broken

	stateMask = 1<<6 - 1
)

var transitions = func() (table [256]uint64) {
	for c := range table {
		for state := inText; state <= broken; state += 6 {
			table[c] |= step(state, byte(c)) << state
		}
	}
	return table
}()

// step is the grammar of a string.
func step(state uint64, c byte) uint64 {
	switch state {
	case inText:
		switch {
		case c == '"':
			return closed
		case c == '\\':
			return inEscape
		case c >= ' ':
			return inText
		}
	case inEscape:
		switch c {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			return inText
		case 'u':
			return hex4
		}
	case closed, broken:
		return state
	default:
		if strings.IndexByte("0123456789abcdefABCDEF", c) >= 0 {
			return (state + 6) % closed // after the last digit, inText
		}
	}
	return broken
}
