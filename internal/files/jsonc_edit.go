//go:build !minimal

package files

import (
	"bytes"
	"cmp"
	"reflect"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

const space = " \t\r\n"

// JSONText is one valid value as a person wrote it. An edit keeps its comments and its layout.
type JSONText string

// Span returns where part lies in whole, of which it must be a slice.
func Span(whole, part []byte) (start, end int) {
	start = int(reflect.ValueOf(part).Pointer() - reflect.ValueOf(whole).Pointer())
	return start, start + len(part)
}

// Plain returns the value with blanks for its comments.
func (t JSONText) Plain() jsonrpc.Value {
	plain, _ := PlainJSON([]byte(t))
	return plain
}

// member is where a key starts, and where its value starts and ends.
type member struct{ key, start, end int }

// find returns an object's member of this name, or else its last one, if it has any.
func (t JSONText) find(name string) (m member, isFound bool) {
	plain := t.Plain()
	for key, value := range plain.Members() {
		m.key, _ = Span(plain, key)
		m.start, m.end = Span(plain, value)
		if said, _ := key.Text(); said == name {
			return m, true
		}
	}
	return m, false
}

// Get returns a member's value, or absent if it has none or null.
func (t JSONText) Get(name string, absent JSONText) JSONText {
	if m, isFound := t.find(name); isFound && t[m.start:m.end] != "null" {
		return t[m.start:m.end]
	}
	return absent
}

// Set replaces a member's value, or adds the member at the end, laid out as the last one is.
func (t JSONText) Set(name string, value JSONText) JSONText {
	m, isFound := t.find(name)
	added := JSONText(jsonrpc.Quote(name)) + ": " + value
	if isFound {
		return t[:m.start] + value + t[m.end:]
	}
	if m.end == 0 {
		return "{" + added + t[1:]
	}
	return t[:m.end] + "," + cmp.Or(t[len(t[:m.key].trimEnd()):m.key], " ") + added + t[m.end:]
}

func (t JSONText) trimEnd() JSONText { return JSONText(strings.TrimRight(string(t), space)) }

// Delete removes a member of an object that has others. The comments in it stay.
func (t JSONText) Delete(name string) JSONText {
	m, isFound := t.find(name)
	if !isFound {
		return t
	}
	plain := t.Plain()
	end := m.end + bytes.IndexByte(plain[m.end:], ',') + 1
	if end == m.end { // the last member takes the comma before it
		m.key = bytes.LastIndexByte(plain[:m.key], ',')
	}
	kept := t[:m.key]
	// Each comment takes the member's place in the layout, and one that ends a line still does.
	gap := t[len(kept.trimEnd()):m.key]
	for _, at := range comment().FindAllStringIndex(string(t[m.key:end]), -1) {
		token, rest := t[m.key+at[0]:m.key+at[1]], t[m.key+at[1]:]
		if token[0] == '/' && strings.Contains(string(gap), "\n") {
			kept += token + gap
		} else if token[0] == '/' {
			kept += token + rest.indent()
		}
	}
	return kept + t[end:].trimStart()
}

func (t JSONText) indent() JSONText { return t[:len(t)-len(t.trimStart())] }

func (t JSONText) trimStart() JSONText { return JSONText(strings.TrimLeft(string(t), space)) }

// Prepend puts elements, which have commas between them, at the start of a list.
func (t JSONText) Prepend(elements JSONText) JSONText {
	rest := t[1:]
	if bytes.TrimSpace(t.Plain()[1:])[0] == ']' {
		return "[" + elements + rest
	}
	return "[" + rest.indent() + elements + "," + cmp.Or(rest.indent(), " ") + rest.trimStart()
}

// HasComments reports whether PlainJSON would drop any. Every comment has a slash, and PlainJSON takes out no other.
func HasComments(data []byte) bool {
	plain, _ := PlainJSON(bytes.TrimPrefix(data, []byte("\uFEFF")))
	return bytes.Count(data, []byte("/")) != bytes.Count(plain, []byte("/"))
}
