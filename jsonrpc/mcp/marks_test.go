package mcp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func TestHeaderMarks(t *testing.T) {
	const mark = `{"type":"string","x-mcp-header":"A"}`
	for schema, want := range map[string]string{
		`{"properties":{"a":` + mark + `}}`:                                        "[{A [a]}]",
		`{"properties":{"o":{"properties":{"a":` + mark + `}}}}`:                   "[{A [o a]}]",
		`{"properties":{"a":{"type":["integer","null"],"x-mcp-h\u0065ader":"A"}}}`: "[{A [a]}]",
		`{"properties":{"x-mcp-header":{"default":` + mark + `}}}`:                 "[]",
		`{"properties":{"a":{"type":"string","x-mcp-header":"A B"}}}`:              "not a header name",
		`{"properties":{"a":{"type":"string","x-mcp-header":""}}}`:                 "not a header name",
		`{"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`:                "not on a string",
		`{"properties":{"a":{"items":` + mark + `}}}`:                              "not on a plain property",
		`{"anyOf":[{"properties":{"a":` + mark + `}}]}`:                            "not on a plain property",
		`{"properties":{"a":` + mark + `,"b":` + strings.ToLower(mark) + `}}`:      "used twice",
	} {
		marks, err := HeaderMarks(jsonrpc.Value(`{"inputSchema":` + schema + `}`))
		got := fmt.Sprint(marks)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", schema, got, want)
		}
	}
}
