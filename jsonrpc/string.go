package jsonrpc

import (
	"encoding/binary"
	"math/bits"
)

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
		if '0' <= c && c <= '9' || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' {
			return (state + 6) % closed // after the last digit, inText
		}
	}
	return broken
}
