// This file guarantees that a member is found only where every parser would find the
// same one. A key that is there twice, or in a spelling that only some accept, is an error.

package jsonrpc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Value is one JSON value, as a span of the bytes that it arrived in.
// A nil Value is an absent one.
type Value []byte

// Quote returns text as a JSON string.
func Quote(text string) Value {
	// The encoder makes two copies, and a peer's text can be as long as a message.
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(make(Value, 0, len(text)+2), '"'), text...), '"')
	}
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return len(v) > 0 && v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return len(v) > 0 && v[0] == '[' }

// IsNull reports whether v is null or absent.
func (v Value) IsNull() bool { return v == nil || string(v) == "null" }

func (v Value) isString() bool { return len(v) > 1 && v[0] == '"' }

func (v Value) isNumber() bool { return bytes.IndexAny(v, "-0123456789") == 0 }

func (v Value) isID() bool { return v.isString() || v.isNumber() }

// Text returns what a JSON string says, and whether v is one.
func (v Value) Text() (string, bool) {
	if !v.isString() {
		return "", false
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1]), true
	}
	var text string
	_ = json.Unmarshal(v, &text) // the scanner has accepted it
	return text, true
}

// unquote returns what a string says. It makes no copy where there is no escape.
func (v Value) unquote() []byte {
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	text, _ := v.Text()
	return []byte(text)
}

// Key returns a map key for a request id. It is the same for every spelling of
// the id, since a peer may echo "\u0061" as "a", or 1.0 as 1.
func (v Value) Key() string {
	if v.isString() {
		return `"` + string(v.unquote())
	}
	if bytes.ContainsAny(v, ".eE") || string(v) == "-0" {
		if f, err := strconv.ParseFloat(string(v), 64); err == nil {
			if f == 0 {
				return "0"
			}
			return strconv.FormatFloat(f, 'f', -1, 64)
		}
	}
	return string(v)
}

// Members yields an object's keys, still quoted, with their values.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		if v.IsObject() {
			s := scanner{data: v}
			s.container(0, 1, '}', yield)
		}
	}
}

// Elements yields an array's values.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.IsArray() {
			s := scanner{data: v}
			s.container(0, 1, ']', func(_, element Value) bool { return yield(element) })
		}
	}
}

// Token cuts the first token off valid JSON: a bracket, or a whole string, number or
// literal. It skips space, commas and colons, and returns nil at the end. Reading by tokens
// passes over each byte once, where Members and Elements do so at each depth.
func (v Value) Token() (token, rest Value) {
	v = bytes.TrimLeft(v, " \t\r\n,:")
	end := 1
	if len(v) == 0 || !strings.Contains("{}[]", string(v[0])) {
		end = (&scanner{data: v}).value(0, 0)
	}
	if end == invalid {
		return nil, nil
	}
	return v[:end:end], v[end:]
}

// Fields returns one Value for each name, nil where v has no such member. It
// fails if parsers could disagree on one: if a name is there twice, or in a
// spelling that only some of them accept.
func (v Value) Fields(names ...string) ([]Value, error) {
	found := make([]Value, len(names))
	for key, value := range v.Members() {
		if err := pick(names, found, key, value); err != nil {
			return make([]Value, len(names)), err
		}
	}
	return found, nil
}

// Get follows a path of members. It returns nil if one is absent or ambiguous.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		found, _ := v.Fields(name)
		v = found[0]
	}
	return v
}

// pick stores value in found if its key is among names.
func pick(names []string, found []Value, key, value Value) error {
	text := key.unquote()
	for i, name := range names {
		switch {
		case isFarFrom(text, name), !resembles(text, name):
		case string(text) != name:
			return fmt.Errorf("the key %.40q could be read as %q", text, name)
		case found[i] != nil:
			return fmt.Errorf("the key %q appears twice", name)
		default:
			found[i] = value
		}
	}
	return nil
}

// resembles reports whether some parser would take key for name: Go's folds
// case, and those in C stop at a NUL.
func resembles(key []byte, name string) bool {
	key, _, _ = bytes.Cut(key, []byte{0})
	return bytes.EqualFold(key, []byte(name))
}

// isFarFrom is where most keys end. It is small enough to be inlined.
func isFarFrom(key []byte, name string) bool {
	if len(key) < len(name) {
		return true
	}
	startsInASCII := name != "" && key[0]|name[0] < utf8.RuneSelf
	return startsInASCII && key[0]|' ' != name[0]|' '
}
