//go:build !minimal

package relay

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/door"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/stdio"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

const (
	methodList        = mcp.List
	methodCall        = mcp.Call
	methodCancelled   = mcp.Cancelled
	methodListChanged = mcp.ListChanged
)

// envelope is a frame as encoding/json reads it: in any case, the last key winning.
type envelope struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name   string
		URI    string
		Cursor *string
	}
	Result json.RawMessage
	Error  *struct{ Code int }
}

func open(frame string) (e envelope) {
	_ = json.Unmarshal([]byte(frame), &e) // a lenient server takes what it can
	return e
}

func eachLine(from io.Reader, handle func(line string)) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		handle(line[:len(line)-1])
	}
}

func options(t testing.TB, endpoint wire.Dialer, policy match.Policy) Options {
	filter, err := match.Compile(policy)
	if err != nil {
		t.Fatal(err)
	}
	return Options{Options: door.Options{Endpoint: endpoint, Filter: filter, Transport: transport.Options{Settings: wire.Settings{
		Timeout: transport.DefaultTimeout, MaxMessageBytes: transport.DefaultMaxMessageBytes,
		Log: func(string) {}, Redact: func(s string) string { return s },
	}}}}
}

var hideDelete = match.Policy{Rules: match.Rules{ExcludeGlob: []string{"*delete*"}}}

// answering is a server that gives each request the result that reply returns.
func answering(reply func(request envelope) string) stdio.InProcess {
	return func(in io.Reader, out io.Writer) {
		eachLine(in, func(line string) {
			if e := open(line); e.ID != nil && e.Method != "" {
				fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", e.ID, reply(e))
			}
		})
	}
}

// session is the client's side of a running relay.
type session struct {
	in     io.WriteCloser
	frames chan string // closed when the relay has returned
}

func start(t testing.TB, opts Options) session {
	relayIn, in := io.Pipe()
	out, relayOut := io.Pipe()
	s := session{in, make(chan string, 1024)}
	go func() {
		_ = Run(t.Context(), relayIn, relayOut, opts)
		_ = relayOut.Close()
	}()
	go func() {
		eachLine(out, func(line string) { s.frames <- line })
		close(s.frames)
	}()
	return s
}

func (s session) send(frame string) { _, _ = io.WriteString(s.in, frame+"\n") }

func (s session) ask(t *testing.T, frame, want string) {
	t.Helper()
	s.send(frame)
	if got := <-s.frames; !strings.Contains(got, want) {
		t.Errorf("got %.300s, want %s in it", got, want)
	}
}

// end closes the input, and returns what the relay still had to say.
func (s session) end() (rest []string) {
	_ = s.in.Close()
	for frame := range s.frames {
		rest = append(rest, frame)
	}
	return rest
}

const listRequest = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`

func call(id any, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"tools/call","params":{"name":%q}}`, id, tool)
}
