// Package jsonrpc frames JSON-RPC 2.0 messages and finds their members without
// decoding or re-encoding them, so that a relay can pass on the bytes it got.
package jsonrpc

// This file guarantees that a parsed frame is exactly one request, notification or
// response, on one line, and that every parser reads its method, id and params alike.

import (
	"bytes"
	"errors"
	"fmt"
)

// The standard error codes.
const (
	ParseError     = -32700
	InvalidRequest = -32600
	MethodNotFound = -32601
	InvalidParams  = -32602
	InternalError  = -32603
)

// Message is a request, a notification or a response. Its Values are spans of
// Raw, and are nil where the member is absent.
type Message struct {
	Raw    []byte
	Method string
	ID     Value
	Params Value
	Result Value
	Error  Value
}

// IsRequest reports whether m expects an answer.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsResponse reports whether m is an answer.
func (m Message) IsResponse() bool { return m.Method == "" }

var envelope = []string{"jsonrpc", "id", "method", "params", "result", "error"}

// Parse checks that frame is one message that every parser reads alike. It
// turns line breaks between tokens into spaces, in place, because some line
// readers split at a bare CR. An error is a *FrameError.
func Parse(frame []byte) (Message, error) {
	var found [6]Value
	var ambiguity error
	s := scanner{data: frame}
	end := s.space(0)
	if s.at(end) == '{' {
		end = s.container(end, 1, '}', func(key, value Value) bool {
			if ambiguity == nil {
				ambiguity = pick(envelope, found[:], key, value)
			}
			return true
		})
	} else {
		end = s.value(end, 0)
	}
	switch {
	case s.tooDeep:
		return Message{}, describe(frame, InvalidRequest, fmt.Sprintf("nested more than %d deep", MaxDepth), true)
	case !s.endsAt(end):
		return Message{}, describe(frame, ParseError, "not valid JSON", false)
	case ambiguity != nil:
		return Message{}, describe(frame, InvalidRequest, "ambiguous: "+ambiguity.Error(), false)
	}
	m := Message{Raw: frame, ID: found[1], Params: found[3], Result: found[4], Error: found[5]}
	if err := m.classify(found[0], found[2]); err != nil {
		return Message{}, describe(frame, InvalidRequest, "not JSON-RPC: "+err.Error(), false)
	}
	if s.lineBreaks {
		for i, c := range frame {
			if c == '\r' || c == '\n' {
				frame[i] = ' '
			}
		}
	}
	return m, nil
}

// classify checks that the members make exactly one kind of message.
func (m *Message) classify(version, method Value) error {
	if !version.isString() || string(version.unquote()) != "2.0" {
		return errors.New(`it lacks "jsonrpc":"2.0"`)
	}
	if method != nil {
		m.Method, _ = method.Text()
		switch {
		case m.Method == "":
			return errors.New("the method is not a name")
		case m.Result != nil || m.Error != nil:
			return errors.New("it is both a request and a response")
		case m.ID != nil && !m.ID.isID():
			return errors.New("the id is neither a string nor a number")
		}
		return nil
	}
	// Some libraries write the unused one of the two as null.
	switch {
	case m.Error.IsObject() && m.Result.IsNull():
		m.Result = nil
	case m.Result != nil && m.Error.IsNull() && m.ID.isID():
		m.Error = nil
	default:
		return errors.New("it needs a method, an id with a result, or an error object")
	}
	return nil
}

// Batch returns frame as an array, and whether it is a valid one.
func Batch(frame []byte) (Value, bool) {
	s := scanner{data: frame}
	start := s.space(0)
	if s.at(start) != '[' || !s.endsAt(s.value(start, 0)) {
		return nil, false
	}
	return frame[start:], true
}

// Clone returns a copy of a parsed message that outlives its frame.
func (m Message) Clone() Message {
	clone, _ := Parse(bytes.Clone(m.Raw))
	return clone
}

// Replace returns a copy of the object v with another value for one member,
// which is added if v lacks it and removed if value is nil. The other members
// keep their bytes.
func (v Value) Replace(name string, value Value) Value {
	out, replaced := Value("{"), false
	for k, old := range v.Members() {
		if string(k.unquote()) == name {
			old, replaced = value, true
		}
		out = out.appendMember(k, old)
	}
	if !replaced {
		out = out.appendMember(Quote(name), value)
	}
	return append(out, '}')
}

// appendMember extends an unfinished object. A nil value is left out.
func (v Value) appendMember(key, value Value) Value {
	if value == nil {
		return v
	}
	if len(v) > 1 {
		v = append(v, ',')
	}
	return append(append(append(v, key...), ':'), value...)
}

// With returns a copy of m with another value for a top-level member.
func (m Message) With(name string, value Value) Message {
	changed, _ := Parse(Value(bytes.TrimSpace(m.Raw)).Replace(name, value))
	return changed
}

// blank is what every message starts from.
const blank = `{"jsonrpc":"2.0"}`

// NewRequest builds a request, or a notification if id is nil.
func NewRequest(id Value, method string, params Value) Message {
	raw := Value(blank).Replace("id", id).Replace("method", Quote(method)).Replace("params", params)
	return Message{Raw: raw, Method: method, ID: id, Params: params}
}

// NewResult builds a successful response.
func NewResult(id, result Value) Message {
	return Message{Raw: Value(blank).Replace("id", id).Replace("result", result), ID: id, Result: result}
}

// NewError builds an error response. A nil id is written as null.
func NewError(id Value, code int, message string) Message {
	if id == nil {
		id = Value("null")
	}
	body := fmt.Appendf(nil, `{"code":%d,"message":%s}`, code, Quote(message))
	return Message{Raw: Value(blank).Replace("id", id).Replace("error", body), ID: id, Error: body}
}
