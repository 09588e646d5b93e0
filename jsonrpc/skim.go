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

	// Elements describe the messages of a batch that is over a limit.
	Elements []*FrameError
}

func (e *FrameError) Error() string { return "the message is " + e.Reason }

func describe(frame []byte, code int, reason string, overLimit bool) *FrameError {
	var s skimmer
	s.feed(frame)
	return s.describe(code, reason, overLimit)
}

// maxOutline bounds what a skimmer keeps of a frame of any size.
const maxOutline = 64 << 10

// skimmer keeps the top level of a message, or of each in a batch, that cannot
// be parsed or held, with 0 in place of each nested value. An id may come after
// the payload, as the TypeScript SDK writes it, so the start is not enough.
type skimmer struct {
	outline           []byte
	depth, keptDepth  int
	inString, escaped bool
}

// feed takes the next part of the frame, and reports whether it is now known
// who waits on it.
func (s *skimmer) feed(part []byte) bool {
	before := len(s.outline)
	for _, c := range part {
		keep := s.depth <= s.keptDepth
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.inString, s.escaped = c != '"', c == '\\'
		case c == '"':
			s.inString = true
		case c == '{' || c == '[':
			s.depth++
			switch {
			case s.depth == 1 && c == '[':
				s.keptDepth = 2
			case s.depth == 1:
				s.keptDepth = 1
			case s.depth > s.keptDepth:
				c = '0'
			}
		case c == '}' || c == ']':
			s.depth--
		}
		if keep && len(s.outline) < maxOutline {
			s.outline = append(s.outline, c)
		}
	}
	if len(s.outline) == before {
		return false
	}
	e := s.describe(0, "", false)
	isKindKnown := e.HasMethod || e.HasAnswer
	return e.IDs != nil && isKindKnown
}

func (s *skimmer) describe(code int, reason string, overLimit bool) *FrameError {
	outline := Value(bytes.TrimSpace(s.outline))
	of := func(object Value) *FrameError {
		e := &FrameError{Code: code, Reason: reason, OverLimit: overLimit}
		for key, value := range object.Members() {
			switch name := key.unquote(); {
			case resembles(name, "id"):
				// A number at the very end may have lost digits.
				isWholeNumber := value.isNumber() && &value[len(value)-1] != &outline[len(outline)-1]
				if value.isString() || isWholeNumber {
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
	e := of(outline)
	if overLimit {
		for element := range outline.Elements() {
			e.Elements = append(e.Elements, of(element))
		}
		if e.Elements != nil && len(s.outline) == maxOutline {
			e.Elements = append(e.Elements, of(nil)) // stands for those that were cut off
		}
	}
	return e
}
