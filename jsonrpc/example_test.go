package jsonrpc_test

import (
	"fmt"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func Example() {
	frames := jsonrpc.NewReader(strings.NewReader(`
{"jsonrpc":"2.0","id":9007199254740993,"method":"tools\/call","params":{"name":"get_repo"}}
{"jsonrpc":"2.0","id":2,"method":"ping","METHOD":"tools/call"}
`), 1<<20)
	for {
		frame, err := frames.Next()
		if err != nil {
			return
		}
		if m, err := jsonrpc.Parse(frame); err != nil {
			fmt.Println(err)
		} else {
			fmt.Printf("%s %s %s\n", m.ID, m.Method, m.Params.Get("name"))
		}
	}
	// Output:
	// 9007199254740993 tools/call "get_repo"
	// the message is ambiguous: the key "METHOD" could be read as "method"
}
