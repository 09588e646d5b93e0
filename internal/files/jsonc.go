// This file reads JSON files as people save them.

package files

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// PathHint is for a file that cannot be opened.
const PathHint = "give its full path: a client may start the relay in another folder"

// Source is ReadFile, or its like for files that are elsewhere.
type Source func(path string, limit int) ([]byte, error)

// Read returns one of the source's files, as people save them, as plain JSON.
func (s Source) Read(path string, limit int) ([]byte, error) {
	data, err := s(path, limit)
	if err != nil {
		return nil, text.WithHint(err, cmp.Or(text.Hint(err), PathHint))
	}
	if data, err = PlainJSON(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// Each pattern matches strings too, only so as not to look inside them.
const stringToken = `"(?:[^"\\\n]|\\.)*"|`

var (
	comment = text.Pattern(stringToken + `//[^\r\n]*|(?s:/\*.*?\*/)`)
	comma   = text.Pattern(stringToken + `[\[{]\s*,|,\s*[\]}]`)
)

// PlainJSON blanks comments and trailing commas, so that every byte keeps its
// place, and checks that what is left is JSON.
func PlainJSON(data []byte) ([]byte, error) {
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, text.Error("the text is not UTF-8", "save it as UTF-8; Windows PowerShell's > writes UTF-16")
	}
	if json.Valid(data) {
		return data, nil
	}
	data = comment().ReplaceAllFunc(data, func(token []byte) []byte {
		blank := bytes.Clone(token)
		for i, c := range token {
			if token[0] != '"' && c != '\n' {
				blank[i] = ' '
			}
		}
		return blank
	})
	data = comma().ReplaceAllFunc(data, func(token []byte) []byte {
		if token[0] == ',' {
			return append([]byte(" "), token[1:]...)
		}
		return token
	})
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the file is empty")
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		at := max(bad.Offset-1, 0)
		if r, _ := utf8.DecodeRune(data[at:]); r >= utf8.RuneSelf {
			return nil, text.Errorf("line %d: unexpected %#U", LineAt(data, at), r).WithHint("JSON takes only plain quotes and spaces")
		}
		return nil, text.Errorf("line %d: %w", LineAt(data, at), bad).
			WithHint(`look for a missing comma, quote or bracket; in a string, write \ as \\`)
	}
	return data, nil
}

// LineAt returns the line of a byte.
func LineAt(data []byte, offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
