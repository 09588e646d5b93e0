//go:build !minimal

package match

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func TestAMalformedDefinitionHasNoPin(t *testing.T) {
	deep := strings.Repeat("[", jsonrpc.MaxDepth) + strings.Repeat("]", jsonrpc.MaxDepth)
	reviewed, err := Compile(Policy{
		Pins:   pinned(t, "a"),
		Redact: func(v jsonrpc.Value) jsonrpc.Value { return v.Replace("secret", nil) },
	})
	if err != nil {
		t.Fatal(err)
	}
	tools := []Tool{{Name: "a"}}
	for _, definition := range []string{
		"", " ", "null", "1", `"a"`, "{}", "nonsense", `{"name":"b"}`,
		`{"name":"a"`, `{"name":"a","x":}`, `{"name":"a"} more`, `{"name":"a"},{}`,
	} {
		tools = append(tools, Tool{Name: "a", Definition: jsonrpc.Value(definition)})
	}
	tools = append(tools, Tool{Name: "a", Definition: jsonrpc.Value(`{"name":"a","x":` + deep + `}`)})
	for _, tool := range tools {
		pins := NewPins("v", []Tool{tool})
		if pins.Has(tool) || kept(reviewed.Apply([]Tool{tool})) != nil {
			t.Errorf("%.40q passes", tool.Definition)
		}
		if file, err := json.Marshal(pins); string(file) != `{"version":1,"protocolVersion":"v","tools":[]}` {
			t.Errorf("%.40q is written as %.80s, %v", tool.Definition, file, err)
		}
	}
}

func TestNilPinsAreEmpty(t *testing.T) {
	var none *Pins
	some := pinned(t, "a")
	if none.Has(Tool{Name: "a", Definition: jsonrpc.Value(`{"name":"a"}`)}) || !some.Drift(none)[0].Gone || !none.Drift(some)[0].Added {
		t.Error("nil pins hold a tool")
	}
}

func FuzzPinsReadBack(f *testing.F) {
	f.Add("a", []byte(` {"name":"a","x":[1e3,{"":null}]} `))
	f.Add("", []byte{})
	f.Fuzz(func(t *testing.T, name string, definition []byte) {
		pins := NewPins("v", []Tool{{Name: name, Definition: definition}})
		file, _ := pins.MarshalJSON()
		read, err := ParsePins(file)
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		read.Drift(pins)
		pinned(t, "a").Drift(read)
	})
}
