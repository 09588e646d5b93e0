package e2e

import "testing"

func TestAnErrorWithANullIDAnswersTheCallWhoseStreamItCameOn(t *testing.T) {
	t.Parallel()
	s := faultyServer(t, "http", repoTools, onFirstCall(inPieces("data: "+serverError("null", "no such repo")+"\n\n")))
	c := filtered(t, s)
	c.send(`{"jsonrpc":"2.0","id":9,"method":"prompts/get","params":{"name":"never"}}`)
	eventually(t, "another open request", func() bool { return s.count("prompts/get never") == 1 })
	c.ask(call(1, "get_repo"), serverError("1", "no such repo"))
	c.send(cancellation("9"))
	c.ask(call(2, "get_repo"), ran(2, "get_repo"))
	c.end(0)
	s.served("tools/call get_repo", 1) // the second call only
}

func TestAnErrorWithANullIDAnswersTheOnlyOpenRequest(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	held := s.serveHolding(repoTools, "tools/call", 1)
	c := filtered(t, s)
	c.send(call(1, "get_repo"))
	take(t, held, "the call")
	s.send(serverError("null", "no such repo"))
	c.expect(serverError("1", "no such repo"))
	c.ask(call(2, "get_repo"), ran(2, "get_repo"))
	c.end(0)
	s.served("tools/call get_repo", 1) // the second call only
}

func TestAnErrorWithANullIDAnswersNeitherOfTwoOpenRequests(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	held := s.serveHolding(repoTools, "tools/call", 2)
	c := filtered(t, s)
	c.send(call(1, "get_repo"))
	first := take(t, held, "the first call")
	c.send(call(2, "get_repo"))
	second := take(t, held, "the second call")
	s.send(serverError("null", "no such repo"))
	s.handle(first)
	c.expect(ran(1, "get_repo"))
	s.handle(second)
	c.expect(ran(2, "get_repo"))
	c.end(0)
}

func TestAnErrorAboutANotificationFailsNoRequest(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	c := proxy(t, s.flags...)
	c.send(request(1, "ping"))
	ping := s.next()
	s.send(serverError("null", "unknown notification"))
	s.answer(ping, "{}")
	c.expect(result(1, "{}"))
	c.end(0)
}
