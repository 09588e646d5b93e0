package e2e

import (
	"testing"
)

const openQuestions = 4096

// askMany sends the client questions with ids from 1, while the test reads on.
func (s *server) askMany(n int) {
	go func() {
		for id := 1; id <= n && s.t.Context().Err() == nil; id++ {
			s.send(request(id, "roots/list"))
		}
	}()
}

// expectEach takes one answer for each of n questions, in any order.
func (s *server) expectEach(first, n int, check func(id int, answer string)) {
	s.t.Helper()
	eachOnce(s.t, first, n, check, func(what string) string { return take(s.t, s.inbox, what).frame })
}

// floodTheClient asks n questions during a request, and checks that those past
// the limit get an error. The client then answers some of the rest.
func floodTheClient(t *testing.T, transport string, n, answers int) {
	s := newServer(t, transport)
	c := proxy(t, s.flags...)
	c.send(request(0, "ping"))
	ping := s.next()
	s.askMany(n)
	for id := 1; id <= openQuestions; id++ {
		c.expect(request(id, "roots/list"))
	}
	s.expectEach(openQuestions+1, n-openQuestions, func(id int, answer string) {
		like(t, answer, failure(id, -32603, ""))
	})
	for id := 1; id <= answers; id++ {
		c.send(result(id, "{}"))
	}
	s.expectEach(1, answers, func(id int, answer string) { like(t, answer, result(id, "{}")) })
	s.answer(ping, "{}")
	c.expect(result(0, "{}"))
	s.heardNoMore()
}

// floodTheListCommand withholds the tools until n questions have an answer each.
func floodTheListCommand(t *testing.T, transport string, n int) {
	s := newServer(t, transport)
	c := start(t, command(append([]string{"list"}, s.with("--names-only", "--timeout", patience.String())...)...))
	s.setTools(named("get_repo"))
	got := s.next()
	for ; got.Method != "tools/list"; got = s.next() {
		s.handle(got)
	}
	s.askMany(n)
	s.expectEach(1, n, func(id int, answer string) {
		if answer != result(id, `{"roots":[]}`) {
			like(t, answer, failure(id, -32603, ""))
		}
	})
	s.handle(got)
	c.expect("get_repo")
	c.exits(0)
}

func TestQuestionsPastTheLimitAreNotLeftUnanswered(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		floodTheClient(t, transport, openQuestions+200, 10)
	})
}

func TestListLeavesNoQuestionUnanswered(t *testing.T) {
	t.Parallel()
	floodTheListCommand(t, "stdio", openQuestions+200)
}

func TestLongNoneOfTenThousandQuestionsIsLeftUnanswered(t *testing.T) {
	needLong(t)
	for _, transport := range []string{"stdio", "http", "h2", "sse"} {
		t.Run("proxy over "+transport, func(t *testing.T) { floodTheClient(t, transport, 10_000, openQuestions) })
		t.Run("list over "+transport, func(t *testing.T) { floodTheListCommand(t, transport, 10_000) })
	}
}
