//go:build !minimal

package config

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

type schema struct {
	Type                 json.RawMessage
	Description          string
	Properties           map[string]schema
	Items                *schema
	AdditionalProperties json.RawMessage
}

// TestSchemaMatchesTheCode holds schema.json to the keys and types that the reader takes.
func TestSchemaMatchesTheCode(t *testing.T) {
	read := func(data []byte, err error) (s schema) {
		if err = errors.Join(err, json.Unmarshal(data, &s)); err != nil {
			t.Fatal(err)
		}
		return s
	}
	var check func(path string, s schema, want reflect.Type)
	check = func(path string, s schema, want reflect.Type) {
		if want == reflect.TypeFor[*json.RawMessage]() && string(s.Type) == `"object"` {
			return // a call's arguments may hold anything
		}
		if want.Kind() == reflect.Pointer {
			want = want.Elem()
		}
		name := string(jsonrpc.Quote(map[reflect.Kind]string{
			reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer",
			reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
		}[want.Kind()]))
		if want == reflect.TypeFor[Source]() {
			name = `["string", "object"]`
		}
		if want == reflect.TypeFor[json.RawMessage]() {
			name, want = `["string", "number", "boolean"]`, reflect.TypeFor[string]()
		}
		if string(s.Type) != name {
			t.Fatalf("%s has the type %s, want %s", path, s.Type, name)
		}
		switch want.Kind() {
		case reflect.Slice:
			check(path+"[]", *s.Items, want.Elem())
		case reflect.Map:
			check(path+".*", read(s.AdditionalProperties, nil), want.Elem())
		case reflect.Struct:
			keys := keysOf(want)
			if diff := cmp.Diff(slices.Sorted(maps.Keys(keys)), slices.Sorted(maps.Keys(s.Properties))); diff != "" || string(s.AdditionalProperties) != "false" {
				t.Fatalf("%s must allow these keys and no others:\n%s", path, diff)
			}
			for key, member := range keys {
				if check(path+"."+key, s.Properties[key], member); s.Properties[key].Description == "" {
					t.Errorf("%s.%s has no description", path, key)
				}
			}
		}
	}
	check("config", read(os.ReadFile("schema.json")), reflect.TypeFor[Config]())
}
