package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestOverALimitTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	huge, deep := `"`+strings.Repeat("x", 20_000)+`"`, strings.Repeat("[", 1000)+strings.Repeat("]", 1000)
	overEach(t, transports, func(t *testing.T, transport string) {
		s := newServer(t, transport)
		c := proxy(t, s.with("--max-message-bytes", "10000")...)
		for payload, cause := range map[string]string{huge: "over the limit of 10000 bytes", deep: "nested more than 1000 deep"} {
			c.ask(`{"jsonrpc":"2.0","method":"a","params":{"p":`+payload+`},"id":1}`, failure(1, -32600, cause))
			c.ask(`[`+request(1, "ping")+`,{"params":[`+payload+`],"method":"a","id":2}]`,
				"["+failure(1, -32600, cause)+","+failure(2, -32600, cause)+"]")

			// The reply that is too large fails its own request only.
			for id := range 2 {
				c.send(request(id, "ping"))
				s.next()
			}
			s.send(`{"jsonrpc":"2.0","result":{"p":` + payload + `},"id":1}`)
			c.expect(failure(1, -32603, cause))
			s.send(`{"jsonrpc":"2.0","id":7,"method":"a","params":{"p":` + payload + `}}`)
			like(t, s.next().frame, failure(7, -32600, cause))
			s.send(result(0, "{}"))
			c.expect(result(0, "{}"))
		}
		c.end(0)
		s.heardNoMore()
	})
}

func TestAnOversizedReplyWithNoIDFailsWhatItCouldAnswer(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	c := proxy(t, s.with("--max-message-bytes", "1000")...)
	c.send(request(1, "ping"))
	s.next()
	s.send(`{"jsonrpc":"2.0","result":"` + strings.Repeat("x", 100_000) + `","id":1}`)
	c.expect(failure(1, -32603, "over the limit"))
	c.end(0)
}

func TestALineThatNeverEndsIsRefused(t *testing.T) {
	t.Parallel()
	c := proxy(t, "--demo", "--max-message-bytes", "1000")
	_, err := fmt.Fprintf(c.stdin, `{"jsonrpc":"2.0","id":1,"method":"a","params":{"p":"%010000d`, 0)
	must(t, err)
	c.expect(failure(1, -32600, "over the limit"))
	c.send(call(2, "docs_delete")) // the rest of that line
	c.ask(request(3, "ping"), result(3, "{}"))
	c.end(0)
}

func TestOpenRequestsAreBounded(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	c := proxy(t, s.flags...)
	for id := range 4096 {
		c.send(request(id, "ping"))
	}
	c.ask(request(5000, "ping"), failure(5000, -32600, "over the limit of 4096 open requests"))
	for id := range 4096 {
		s.answer(s.next(), "{}")
		c.expect(result(id, "{}"))
	}
	c.send(request(5000, "ping"))
	s.answer(s.next(), "{}")
	c.expect(result(5000, "{}"))
	c.end(0)
}

func TestAnUnreadStderrHoldsUpNoAnswer(t *testing.T) {
	t.Parallel()
	unread, stderr, err := os.Pipe()
	must(t, err)
	defer func() { _, _ = unread.Close(), stderr.Close() }()
	const calls = 3000 // each refusal is logged, which fills the pipe
	cmd := command("proxy", "--demo", "--exclude", "docs_delete")
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Repeat(call(1, "docs_delete")+"\n", calls)), stderr
	answers, err := cmd.Output()
	if got := strings.Count(string(answers), "-32602"); got != calls || err != nil {
		t.Errorf("%d refusals, %v", got, err)
	}
}
