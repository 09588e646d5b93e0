package jsonrpc

import "bytes"

// FrameError says why a frame was refused, and what could be made out of its
// envelope, so that whoever waits on the frame can still be answered.
type FrameError struct {
	Code      int
	Reason    string
	OverLimit bool    // too large or too deep, but perhaps valid
	IDs       []Value // every id that a parser might read

	HasVersion bool // a "jsonrpc" member
	HasMethod  bool
	HasAnswer  bool // a "result" or "error" member
}

func (e *FrameError) Error() string { return "the message is " + e.Reason }

func describe(frame []byte, code int, reason string) *FrameError {
	var s skimmer
	s.feed(frame)
	return s.describe(code, reason)
}

// maxOutline bounds what a skimmer keeps of a frame of any size.
const maxOutline = 16 << 10

// skimmer keeps the top level of an object that cannot be parsed or held,
// with 0 in place of each nested value. An id may come after the payload, as
// the TypeScript SDK writes it, so the start of a frame is not enough.
type skimmer struct {
	outline           []byte
	depth             int
	inString, escaped bool
}

func (s *skimmer) feed(chunk []byte) {
	for _, c := range chunk {
		keep := s.depth <= 1
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.inString, s.escaped = c != '"', c == '\\'
		case c == '"':
			s.inString = true
		case c == '{' || c == '[':
			if s.depth++; s.depth == 2 {
				c = '0'
			}
		case c == '}' || c == ']':
			s.depth--
		}
		if keep && len(s.outline) < maxOutline {
			s.outline = append(s.outline, c)
		}
	}
}

func (s *skimmer) describe(code int, reason string) *FrameError {
	e := &FrameError{Code: code, Reason: reason}
	outline := Value(bytes.TrimSpace(s.outline))
	for key, value := range outline.Members() {
		switch name := key.unquote(); {
		case resembles(name, "id"):
			// A number at the very end may have lost digits.
			if value.isID() && (value.isString() || &value[len(value)-1] != &outline[len(outline)-1]) {
				e.IDs = append(e.IDs, value)
			}
		case resembles(name, "jsonrpc"):
			e.HasVersion = true
		case resembles(name, "method"):
			e.HasMethod = true
		case resembles(name, "result"), resembles(name, "error"):
			e.HasAnswer = true
		}
	}
	return e
}
