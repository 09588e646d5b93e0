package e2e

import "testing"

func TestAServersCancellationClosesAListenAndOutdatesTheCatalog(t *testing.T) {
	t.Parallel()
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
	const acknowledged = `{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged",` +
		`"params":{"notifications":{"toolsListChanged":true},"_meta":{"io.modelcontextprotocol/subscriptionId":1}}}`
	callSync := func(id int) string { return withParams(id, "tools/call", `{"name":"sync",`+meta+`}`) }
	overEach(t, []string{"stdio", "http"}, func(t *testing.T, transport string) {
		s := newServer(t, transport)
		c := proxy(t, s.with("--read-only", "--allow-empty")...)
		answerList := func(tools string) {
			page := s.next()
			like(t, page.Method, "tools/list")
			s.answer(page, `{"tools":[`+tools+`],"ttlMs":3600000}`)
		}
		c.send(withParams(1, "subscriptions/listen", `{"notifications":{"toolsListChanged":true},`+meta+`}`))
		s.next()
		s.send(acknowledged)
		c.expect(acknowledged)
		c.send(callSync(2))
		answerList(readOnlySync)
		s.handle(s.next())
		c.expect(ran(2, "sync"))

		s.send(cancellation("1"))
		c.expect(cancellation("1"))
		c.send(callSync(1)) // the id is free again
		answerList(writingSync)
		c.expect(failure(1, -32602, "hidden"))
		c.end(0)
		s.heardNoMore()
	})
}

func TestAServerCannotCancelACall(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	held := s.serveHolding(repoTools, "tools/call", 1)
	c := filtered(t, s)
	c.send(call(1, "get_repo"))
	got := take(t, held, "the call")
	s.send(cancellation("1")) // it can only mean a request of the server's own
	s.handle(got)
	answer := c.next()
	if answer == cancellation("1") {
		answer = c.next()
	}
	like(t, answer, ran(1, "get_repo"))
	c.end(0)
}
