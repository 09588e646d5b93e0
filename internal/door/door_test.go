//go:build !minimal

package door

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/stdio"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// bench is a door that hides "drop" and closes resources, in front of a server that notes what it hears.
type bench struct {
	*Door
	t     *testing.T
	mu    sync.Mutex
	heard []string
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t}
	filter, err := match.Compile(match.Policy{Rules: match.Rules{Exclude: []string{"drop"}, Resources: []string{"repo://acme"}}})
	if err != nil {
		t.Fatal(err)
	}
	asked := make(chan struct{})
	settings := wire.Settings{Timeout: transport.DefaultTimeout, MaxMessageBytes: transport.DefaultMaxMessageBytes, Log: func(string) {}, Redact: strings.Clone}
	b.Door = Open(Options{Filter: filter, Transport: transport.Options{Settings: settings, Receive: func(jsonrpc.Message) { close(asked) }},
		Endpoint: stdio.InProcess(func(in io.Reader, out io.Writer) {
			fmt.Fprintln(out, `{"jsonrpc":"2.0","id":1,"method":"roots/list"}`)
			for lines := bufio.NewScanner(in); lines.Scan(); {
				b.mu.Lock()
				b.heard = append(b.heard, lines.Text())
				b.mu.Unlock()
				if m, _ := jsonrpc.Parse(lines.Bytes()); m.IsRequest() {
					fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":{"tools":[{"name":"get"},{"name":"drop"}]}}`+"\n", m.ID)
				}
			}
		})})
	t.Cleanup(func() { _ = b.Close(context.Background()) })
	<-asked
	b.walk()
	return b
}

func (b *bench) walk() *gate.Catalog {
	c, err := b.Walk(b.t.Context(), jsonrpc.Value("{}"))()
	if err != nil {
		b.t.Fatal(err)
	}
	return c
}

func (b *bench) send(pass gate.Pass) error {
	done := make(chan error, 1)
	b.Send(pass, nil, func(_ jsonrpc.Message, err error) { done <- err })
	return <-done
}

// hasHeard first waits for all that was sent before.
func (b *bench) hasHeard(words string) bool {
	_, _ = b.Ask(b.t.Context(), "ping", nil)
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Contains(strings.Join(b.heard, "\n"), words)
}

func frame(t *testing.T, members string) *gate.Frame {
	f, err := gate.Read([]byte(`{"jsonrpc":"2.0",` + members + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestNoUseOfTheDoorRunsListsOrReadsWhatIsRefused(t *testing.T) {
	const params = `"params":{"name":"drop","uri":"repo://other","mark":"FORBIDDEN"}`
	noRules, _ := match.Compile(match.Policy{})
	b := newBench(t)
	for _, method := range []string{
		`tools/call`, `tools/list`, `Tools/Call`, `tools/list\u0000`, ` tools/call`,
		`resources/read`, `Resources/Read`, `resources/read\u0000`, ` resources/read`,
	} {
		for _, id := range []string{`"id":1,`, ``} { // the server has a question open under that id
			f := frame(t, id+`"method":"`+method+`",`+params)
			if b.send(b.Judge(f, false).Pass) == nil {
				t.Errorf("%s: the Pass of a refusal went through", method)
			}
			ownGate := gate.New(noRules)
			ownGate.Fill(nil, nil) // so that it has seen as many walks
			if b.send(ownGate.Admit(f, gate.Stamp{}, false, false).Pass) == nil {
				t.Errorf("%s: another gate's Pass went through", method)
			}
			if b.Tell(f) {
				t.Errorf("%s went through as a notification or an answer", method)
			}
			if _, err := b.Ask(t.Context(), f.Message().Method, f.Message().Params); err == nil {
				t.Errorf("%s went through as the door's own request", method)
			}
		}
	}
	if _, err := b.Ask(t.Context(), "ping", jsonrpc.Value("{}}\n"+`{"jsonrpc":"2.0","id":2,"method":"tools/call",`+params)); err == nil {
		t.Error("params added a line")
	}
	if b.hasHeard("FORBIDDEN") {
		t.Errorf("the server heard %q", b.heard)
	}
	if got := string(b.walk().Result()); got != `{"tools":[{"name":"get"}]}` {
		t.Errorf("the list is %s", got)
	}
}

func TestAPassIsVoidOnceTheCatalogIsReplaced(t *testing.T) {
	b := newBench(t)
	pass := b.Judge(frame(t, `"id":7,"method":"tools/call","params":{"name":"get"}`), false).Pass
	if err := b.send(pass); err != nil || !b.hasHeard(`"id":7`) {
		t.Fatalf("a kept call was not sent: %v", err)
	}
	b.walk()
	if b.send(pass) == nil {
		t.Error("the Pass outlived its catalog")
	}
}

func TestOnlyWalksBringACallNearerToAStaleCatalog(t *testing.T) {
	b := newBench(t)
	f := frame(t, `"id":7,"method":"tools/call","params":{"name":"get"}`)
	for walks := range 3 {
		b.distrust()
		for range 10 {
			if b.Judge(f, false).Outcome != gate.NeedCatalog {
				t.Fatalf("it was judged after %d walks", walks)
			}
		}
		b.walk()
	}
	if b.distrust(); b.Judge(f, false).Outcome != gate.Allow {
		t.Error("a server that always changes starves its calls")
	}
}

func TestAClientCannotUseTheIDOfAPage(t *testing.T) {
	b := newBench(t)
	page, _ := jsonrpc.Parse([]byte(b.heard[0]))
	for _, id := range []string{string(page.ID), `"` + string(page.ID) + `"`} {
		if d := b.Judge(frame(t, `"id":`+id+`,"method":"ping"`), false); d.Outcome != gate.Refuse {
			t.Errorf("a request under %s may go", id)
		}
		b.Tell(frame(t, `"method":"`+mcp.Cancelled+`","params":{"requestId":`+id+`}`))
	}
	if b.hasHeard(mcp.Cancelled) {
		t.Error("a page was cancelled")
	}
}

func TestNobodyOutsideTheGateCanChangeAVerdict(t *testing.T) {
	b := newBench(t)
	c := b.walk()
	verdicts := c.Report().Verdicts
	verdicts[1].Kept = true
	if d := b.Judge(frame(t, `"id":7,"method":"tools/call","params":{"name":"drop"}`), false); d.Outcome != gate.Refuse {
		t.Error("the hidden tool may run")
	}
	if strings.Contains(string(c.Result()), "drop") {
		t.Error("the hidden tool is listed")
	}
}
