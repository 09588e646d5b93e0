package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// Load reads a config file. Relative paths in it start at the file's folder.
func Load(path string) (*Config, error) {
	data, err := files.ReadJSON(path, files.MaxBytes)
	if err != nil {
		return nil, err
	}
	return decodeAt(path, data)
}

// decodeAt reads plain JSON as the file at path.
func decodeAt(path string, data []byte) (*Config, error) {
	c, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	c.dir, c.Pins, c.AuditLog = dir, under(dir, c.Pins), under(dir, c.AuditLog)
	c.Upstream.anchor(dir)
	return c, err
}

// decode reads plain JSON.
func decode(data []byte) (*Config, error) {
	shape := shapeChecker{json.NewDecoder(bytes.NewReader(data)), data}
	shape.tokens.UseNumber()
	if err := shape.check(reflect.TypeFor[Config](), "the file"); err != nil {
		return nil, err
	}
	c := new(Config)
	for _, key := range []string{"pins", "auditLog"} {
		if string(jsonrpc.Value(bytes.TrimSpace(data)).Get(key)) == `""` {
			return nil, text.Errorf("%q is empty", key).WithHint("give a path, or remove the key to turn it off")
		}
	}
	err := json.Unmarshal(data, c)
	for i, test := range c.Tests {
		if fault := test.fault(); fault != "" {
			return nil, text.Errorf("test %d %s", i+1, fault).WithHint("see docs/policy.md")
		}
	}
	return c, err
}

// anchor makes the file's relative paths absolute. A child's arguments cannot be
// told from paths, so the child starts in dir instead.
func (u *Upstream) anchor(dir string) {
	u.dir, u.CAFile = dir, under(dir, u.CAFile)
	if !u.InheritCwd {
		u.Command = u.commandUnder(dir, u.Command)
		if !u.isUnknown(u.Cwd) {
			u.Cwd = under(dir, u.Cwd)
		}
	}
	for name, source := range u.Headers {
		source.File = under(dir, source.File)
		if len(source.Command) > 0 {
			source.Command[0] = u.commandUnder(dir, source.Command[0])
		}
		u.Headers[name] = source
	}
}

func under(dir, path string) string {
	if path == "" || dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// isUnknown reports whether a variable decides where a child's path starts.
func (u *Upstream) isUnknown(path string) bool { return u.Expand && strings.HasPrefix(path, "${") }

// commandUnder is under, but leaves a bare name to be found on the PATH.
func (u *Upstream) commandUnder(dir, command string) string {
	if filepath.Base(command) == command || u.isUnknown(command) {
		return command
	}
	return under(dir, command)
}

// shapeChecker finds what encoding/json lets pass: a key that is unknown, in
// another case or repeated, and null. Any of them could drop a rule unseen.
type shapeChecker struct {
	tokens *json.Decoder // of valid JSON
	data   []byte
}

func (s shapeChecker) errorf(format string, args ...any) text.Cause {
	return text.Errorf("line %d: %s", files.LineAt(s.data, s.tokens.InputOffset()), fmt.Sprintf(format, args...))
}

// check reads one value, which must fit t.
func (s shapeChecker) check(t reflect.Type, name string) error {
	if t == reflect.TypeFor[*json.RawMessage]() { // a call's arguments, which may hold anything
		var whole json.RawMessage
		if _ = s.tokens.Decode(&whole); jsonrpc.Value(whole).IsObject() {
			return nil
		}
		return s.errorf("%s must be an object", name).WithHint("write them as a call has them")
	}
	token, _ := s.tokens.Token()
	_, isString := token.(string)
	_, isBool := token.(bool)
	_, isNumber := token.(json.Number)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	wanted := "an object"
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage]():
		if isString || isBool || isNumber {
			return nil
		}
		wanted = "a string, a number, true or false"
	case isString && (kind == reflect.String || t == reflect.TypeFor[Source]()),
		isBool && kind == reflect.Bool, isNumber && kind == reflect.Int:
		return nil
	case token == json.Delim('[') && kind == reflect.Slice:
		for s.tokens.More() {
			if err := s.check(t.Elem(), "each entry of "+name); err != nil {
				return err
			}
		}
		_, err := s.tokens.Token()
		return err
	case token == json.Delim('{') && (kind == reflect.Struct || kind == reflect.Map):
		return s.members(t, name)
	case kind == reflect.String:
		wanted = "a string, in quotes"
	case kind == reflect.Bool:
		wanted = "true or false, without quotes"
	case kind == reflect.Int:
		wanted = "a number, without quotes"
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		wanted = "a list of objects"
	case kind == reflect.Slice:
		wanted = `a list of strings, such as ["a", "b"]`
	}
	return s.errorf("%s must be %s", name, wanted).WithHint("docs/config.md lists every key")
}

func (s shapeChecker) members(t reflect.Type, name string) error {
	seen := map[string]bool{}
	for s.tokens.More() {
		token, _ := s.tokens.Token()
		key, _ := token.(string)
		var member reflect.Type
		if t.Kind() == reflect.Map {
			member = t.Elem()
		} else if member = keysOf(t)[key]; member == nil {
			return s.errorf("unknown key %q in %s", key, name).WithHint(suggestKey(key, t))
		}
		if seen[key] {
			return s.errorf("the key %q is repeated in %s", key, name).WithHint("merge the two")
		}
		seen[key] = true
		if err := s.check(member, fmt.Sprintf("%q", key)); err != nil {
			return err
		}
	}
	_, err := s.tokens.Token()
	return err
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

func suggestKey(key string, in reflect.Type) string {
	top := keysOf(reflect.TypeFor[Config]())
	for _, section := range []string{"upstream", "filter"} {
		if keysOf(top[section])[key] != nil {
			return fmt.Sprintf("it belongs under %q", section)
		}
	}
	if keysOf(reflect.TypeFor[match.ArgumentRule]())[key] != nil {
		return `it belongs in a rule of "arguments", under "filter"`
	}
	if top[key] != nil {
		return "it belongs at the top level"
	}
	known := slices.Sorted(maps.Keys(keysOf(in)))
	if nearest := text.Nearest(key, known); nearest != "" {
		return fmt.Sprintf("the nearest known key is %q", nearest)
	}
	return "the keys here are " + strings.Join(known, ", ")
}

const maxPinsBytes = 256 << 20

// LoadPins reads a pins file. For a missing one, the error is fs.ErrNotExist.
func LoadPins(path string) (*match.Pins, error) { return loadPins(files.ReadFile, path) }

func loadPins(source files.Source, path string) (*match.Pins, error) {
	const restore = "restore it from version control, or delete it and run `filter-mcp-tools pin`"
	data, err := source.Read(path, maxPinsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, text.Errorf("no pins file: %w", err).
			WithHint("create it with `filter-mcp-tools pin` and the same flags or config")
	}
	if err != nil {
		return nil, text.Errorf("the pins file is unreadable: %w", err).WithHint(restore)
	}
	pins, err := match.ParsePins(data)
	if err != nil {
		return nil, text.Errorf("the pins file is unreadable: %s: %w", path, err).WithHint(cmp.Or(text.Hint(err), restore))
	}
	return pins, nil
}
