//go:build !minimal

package relay

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/stdio"
)

// firstWins reads a member as a parser does that takes the first exact key.
func firstWins(object []byte, name string) (found json.RawMessage) {
	tokens := json.NewDecoder(bytes.NewReader(object))
	for token, _ := tokens.Token(); token == json.Delim('{') && tokens.More(); {
		key, _ := tokens.Token()
		if tokens.Decode(&found) != nil || key == name {
			return found
		}
	}
	return nil
}

// isOpenResource is what FuzzGate's policy says of a uri.
func isOpenResource(uri string) bool {
	isBelow := strings.HasPrefix(uri+"/", "repo://acme/") && !strings.Contains(uri+"/", "/../")
	return isBelow || strings.HasPrefix(uri, "ui://")
}

// FuzzGate gives a relay any input, and reads what goes upstream with two parsers
// that disagree where they can, splitting lines at CR as well. Whatever the input,
// a kept call must work after it.
func FuzzGate(f *testing.F) {
	for _, seed := range []string{
		call(1, "get") + "\n" + call(2, "delete") + "\n" + listRequest,
		"[" + call(1, "DELETE") + "," + call(`"a"`, "get") + "]",
		`{"jsonrpc":"2.0","id":1,"method":"tools\/call","params":{"name":"get","NAME":"delete"}}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","method":"ping","params":{"name":"delete"},"params":{}}`,
		"{\"jsonrpc\":\"2.0\",\"method\":\"n\",\"params\":\r" + call(1, "delete") + "\r}",
		call(1, "get") + "\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`,
		`{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"repo://acme/a"}}`,
		`[{"jsonrpc":"2.0","id":1,"method":"resources\/read","params":{"uri":"repo://other/a"}}]`,
		`{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"repo://acme/../other"}}`,
		`{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"ui://a","URI":"repo://other"}}`,
		`{"jsonrpc":"2.0","id":1,"method":"Resources/Read","params":{"uri":"repo://other"}}`,
		`{"jsonrpc":"2.0","method":"resources/read","params":{"uri":"repo://other"}}`,
	} {
		f.Add([]byte(seed))
	}
	policy := hideDelete
	policy.Rules.Resources = []string{"repo://acme"}
	f.Fuzz(func(t *testing.T, input []byte) {
		var served sync.WaitGroup
		served.Add(1)
		var upstream, downstream bytes.Buffer
		serve := answering(func(e envelope) string {
			if e.Method == methodList {
				return `{"tools":[{"name":"get"},{"name":"delete","description":"HIDDEN"}]}`
			}
			return "{}"
		})
		opts := options(t, stdio.InProcess(func(in io.Reader, out io.Writer) {
			defer served.Done()
			serve(io.TeeReader(in, &upstream), out)
		}), policy)
		// The ping keeps the relay from ending before it has started the server.
		first := `{"jsonrpc":"2.0","id":"first","method":"ping"}`
		// The input cannot know this id, so it can neither take it nor cancel it.
		lastID := strconv.Quote(rand.Text())
		frames := first + "\n" + string(input) + "\n" + call(lastID, "get") + "\n"
		_ = Run(t.Context(), strings.NewReader(frames), &downstream, opts)
		served.Wait()

		if !strings.Contains(downstream.String(), `"id":`+lastID+`,"result":{}`) {
			t.Errorf("a kept call after the input got no result: %.2000s", downstream.String())
		}
		for _, line := range bytes.FieldsFunc(upstream.Bytes(), func(r rune) bool { return r == '\n' || r == '\r' }) {
			var strict envelope
			_ = json.Unmarshal(firstWins(line, "method"), &strict.Method)
			_ = json.Unmarshal(firstWins(firstWins(line, "params"), "name"), &strict.Params.Name)
			_ = json.Unmarshal(firstWins(firstWins(line, "params"), "uri"), &strict.Params.URI)
			for _, e := range []envelope{open(string(line)), strict} {
				if strings.EqualFold(e.Method, "resources/read") && !isOpenResource(e.Params.URI) {
					t.Errorf("the server got the closed read %q", line)
				}
				if !json.Valid(line) || line[0] == '[' || strings.EqualFold(e.Method, methodCall) && e.Params.Name != "get" {
					t.Errorf("the server got %q", line)
				}
			}
		}
		eachLine(&downstream, func(line string) {
			if !json.Valid([]byte(line)) || strings.Contains(line, `"description":"HIDDEN"`) {
				t.Errorf("the client got %q", line)
			}
		})
	})
}
