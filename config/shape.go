// This file guarantees that a key which is unknown, repeated or of the wrong type is an error.

package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// fileText is a config file as valid JSON.
type fileText []byte

// errorAt names the line of a part of the file.
func (file fileText) errorAt(part jsonrpc.Value, format string, args ...any) text.Cause {
	offset := reflect.ValueOf(part).Pointer() - reflect.ValueOf(file).Pointer()
	return text.Errorf("line %d: %s", files.LineAt(file, int64(offset)), fmt.Sprintf(format, args...))
}

// checkShape finds in a part of the file what encoding/json lets pass: a key that is
// unknown, in another case or repeated, and null. Any of them could drop a rule unseen.
func (file fileText) checkShape(value jsonrpc.Value, t reflect.Type, name string) error {
	if starts, wanted := shapeOf(t); strings.IndexByte(starts, value[0]) < 0 {
		return file.errorAt(value, "%s must be %s", name, wanted).WithHint("docs/config.md lists every key")
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == rawValue { // a call's arguments may hold anything
		return nil
	}
	for element := range value.Elements() {
		if err := file.checkShape(element, t.Elem(), "each entry of "+name); err != nil {
			return err
		}
	}
	seen := map[string]bool{}
	for quoted, member := range value.Members() {
		key, _ := quoted.Text()
		var memberType reflect.Type
		if t.Kind() == reflect.Map {
			memberType = t.Elem()
		} else if memberType = keysOf(t)[key]; memberType == nil {
			return file.errorAt(quoted, "unknown key %q in %s", key, name).WithHint(suggestKey(key, t))
		}
		if seen[key] {
			return file.errorAt(quoted, "the key %q is repeated in %s", key, name).WithHint("merge the two")
		}
		seen[key] = true
		if err := file.checkShape(member, memberType, strconv.Quote(key)); err != nil {
			return err
		}
	}
	return nil
}

var rawValue = reflect.TypeFor[json.RawMessage]()

// shapeOf returns the bytes with which the JSON of a type can start, and words for it.
func shapeOf(t reflect.Type) (starts, words string) {
	switch t {
	case rawValue:
		return `"tf-0123456789`, "a string, a number, true or false"
	case reflect.TypeFor[Source]():
		return `"{`, "an object"
	}
	switch t.Kind() {
	case reflect.String:
		return `"`, "a string, in quotes"
	case reflect.Bool:
		return "tf", "true or false, without quotes"
	case reflect.Int:
		return "-0123456789", "a number, without quotes"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Struct {
			return "[", "a list of objects"
		}
		return "[", `a list of strings, such as ["a", "b"]`
	}
	return "{", "an object"
}

func keysOf(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys[key] = field.Type
		}
	}
	return keys
}

func suggestKey(key string, parent reflect.Type) string {
	has := func(t reflect.Type) bool { return keysOf(t)[key] != nil }
	switch {
	case has(reflect.TypeFor[Upstream]()):
		return `it belongs under "upstream"`
	case has(reflect.TypeFor[match.Rules]()):
		return `it belongs under "filter"`
	case has(reflect.TypeFor[match.ArgumentRule]()):
		return `it belongs in a rule of "arguments", under "filter"`
	case has(reflect.TypeFor[Config]()):
		return "it belongs at the top level"
	}
	known := slices.Sorted(maps.Keys(keysOf(parent)))
	if nearest := text.Nearest(key, known); nearest != "" {
		return fmt.Sprintf("the nearest known key is %q", nearest)
	}
	return "the keys here are " + strings.Join(known, ", ")
}
