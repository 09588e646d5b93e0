package jsonrpc

import "bytes"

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
		if end == invalid || visit != nil && !visit(key, s.data[i:end:end]) {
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
