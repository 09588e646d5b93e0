package jsonrpc

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseFindsMembers(t *testing.T) {
	type members struct{ Raw, Method, ID, Params, Result, Error string }
	for frame, want := range map[string]members{
		`{"params": [1] ,"id":1.0,"method":"a\/b","jsonrpc":"2.0"}`: {Method: "a/b", ID: "1.0", Params: "[1]"},
		`{"jsonrpc":"2.0","m\u0065thod":"n"}`:                       {Method: "n"},
		`{"jsonrpc":"2.0","id":"","result":null}`:                   {ID: `""`, Result: "null"},
		`{"jsonrpc":"2.0","id":1,"result":{},"error":null}`:         {ID: "1", Result: "{}"},
		`{"jsonrpc":"2.0","id":null,"result":null,"error":{}}`:      {ID: "null", Error: "{}"},
		"{\"jsonrpc\":\"2.0\",\r\n\"method\":\"n\",\"params\":{\r}}": {
			Raw: `{"jsonrpc":"2.0",  "method":"n","params":{ }}`, Method: "n", Params: "{ }",
		},
	} {
		if want.Raw == "" {
			want.Raw = frame
		}
		m, err := Parse([]byte(frame))
		got := members{string(m.Raw), m.Method, string(m.ID), string(m.Params), string(m.Result), string(m.Error)}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", frame, err, diff)
		}
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestParseRefuses(t *testing.T) {
	for _, test := range []struct {
		frame, reason string
		code          int
		ids           string
	}{
		{`{"jsonrpc":"2.0","id":1,"method":"a"} x`, "not valid JSON", ParseError, "[1]"},
		{`{"jsonrpc":"2.0","id":1,"method":"a","params":{"n":01}}`, "not valid JSON", ParseError, "[1]"},
		{`{"jsonrpc":"2.0","method":"a","id":12`, "not valid JSON", ParseError, "[]"},
		{"{\"jsonrpc\":\"2.0\",\"method\":\"a\tb\"}", "not valid JSON", ParseError, "[]"},
		{`{"jsonrpc":"2.0","id":1,"id":2,"method":"a"}`, `"id" appears twice`, InvalidRequest, "[1 2]"},
		{`{"jsonrpc":"2.0","id":1,"method":"a","param\u017f":{}}`, `could be read as "params"`, InvalidRequest, "[1]"},
		{`{"jsonrpc":"2.0","id":1,"method":"a","method\u0000":"b"}`, `could be read as "method"`, InvalidRequest, "[1]"},
		{`{"id":1,"method":"a"}`, `lacks "jsonrpc"`, InvalidRequest, "[1]"},
		{`{"jsonrpc":"2.0","id":1,"method":["a"]}`, "not a name", InvalidRequest, "[1]"},
		{`{"jsonrpc":"2.0","id":null,"method":"a"}`, "neither a string nor a number", InvalidRequest, "[]"},
		{`{"jsonrpc":"2.0","id":1,"method":"a","result":1}`, "both", InvalidRequest, "[1]"},
		{`{"jsonrpc":"2.0","id":1,"result":1,"error":{}}`, "needs a method", InvalidRequest, "[1]"},
		{`7`, "not JSON-RPC", InvalidRequest, "[]"},
		{`{"params":` + nested(MaxDepth) + `,"id":"late"}`, "nested more than 1000", InvalidRequest, `["late"]`},
	} {
		_, err := Parse([]byte(test.frame))
		bad, ok := errors.AsType[*FrameError](err)
		if !ok || bad.Code != test.code || !strings.Contains(bad.Reason, test.reason) || fmt.Sprintf("%s", bad.IDs) != test.ids {
			t.Errorf("%.80s: got %#v, want %d %q with ids %s", test.frame, err, test.code, test.reason, test.ids)
		}
	}
	if _, err := Parse([]byte(`{"jsonrpc":"2.0","method":"a","params":` + nested(MaxDepth-1) + `}`)); err != nil {
		t.Errorf("at the depth limit: %v", err)
	}
}

func TestKeyJoinsSpellingsOfOneID(t *testing.T) {
	ids := [][]string{{`1`, `1.0`, `10e-1`}, {`"1"`, `"\u0031"`}, {`0`, `-0`, `0.0`}, {`9007199254740992`}, {`9007199254740993`}}
	seen := map[string]int{}
	for group, spellings := range ids {
		for _, id := range spellings {
			if other, ok := seen[Value(id).Key()]; ok != (id != spellings[0]) || ok && other != group {
				t.Errorf("%s has the key %q", id, Value(id).Key())
			}
			seen[Value(id).Key()] = group
		}
	}
}

func TestReplaceKeepsOtherBytes(t *testing.T) {
	object := Value(`{"a":1.50,"\u0062":"\/"}`)
	got := []string{
		string(object.Replace("a", Value("2"))), string(object.Replace("b", nil)),
		string(object.Replace("c", Quote("<\n>"))), string(Value(nil).Replace("a", nil)),
	}
	want := []string{`{"a":2,"\u0062":"\/"}`, `{"a":1.50}`, `{"a":1.50,"\u0062":"\/","c":"<\n>"}`, `{}`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// The fast paths read words, so each kind of byte is tried at each place in one.
func TestStringsAtEveryAlignment(t *testing.T) {
	inserts := []string{`\u00e9`, `\u00g9`, `\u00`, `\\`, `\"`, `\x`, "é"}
	for c := range 256 {
		inserts = append(inserts, string([]byte{byte(c)}))
	}
	for _, lead := range []string{"", `\n`} {
		for _, offset := range []int{0, 120, 160, 500} {
			for before := offset; before < offset+40; before++ {
				for _, insert := range inserts {
					data := []byte(`["` + lead + strings.Repeat("a", before) + insert + strings.Repeat("z", before%50) + `"]`)
					if _, got := Batch(data); got != json.Valid(data) {
						t.Fatalf("%q: valid is %t", data, got)
					}
				}
			}
		}
	}
}
