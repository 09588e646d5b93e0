package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
)

func cancellation(id string) string {
	return `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`
}

var lastNumber = regexp.MustCompile(`(\d+)"?$`)

func TestTheRelaysIDsDoNotCountUp(t *testing.T) {
	t.Parallel()
	const walks = 4
	s := newServer(t, "stdio")
	held := s.serveHolding(repoTools, "tools/list", walks)
	c := filtered(t, s)
	var ids []string
	steps := map[int64]bool{}
	var previous int64
	for walk := range walks {
		c.send(request(walk, "tools/list"))
		page := take(t, held, "a walk")
		s.handle(page)
		c.expect(result(walk, "…"))
		ids = append(ids, string(page.ID))
		number, err := strconv.ParseInt(lastNumber.FindStringSubmatch(string(page.ID))[1], 10, 64)
		must(t, err)
		steps[number-previous] = true
		previous = number
	}
	c.end(0)
	if len(steps) < walks {
		t.Errorf("one id gives away the next: %v", ids)
	}
}

func TestACancellationDoesNotKillAWalk(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		s := newServer(t, transport)
		held := s.serveHolding(repoTools, "tools/list", 1)
		c := filtered(t, s)
		c.send(request(1, "tools/list"))
		page := take(t, held, "the walk")
		c.send(cancellation(string(page.ID)))
		c.ask(request(2, "ping"), result(2, "{}"))
		s.handle(page)
		// If the walk is dead, the end of the input brings the error sooner than a timeout.
		must(t, c.stdin.Close())
		c.expect(result(1, `{"tools":[`+named("get_repo")+`]}`))
		c.exits(0)
		s.served("notifications/cancelled", 0)
	})
}

func TestARequestUnderAPagesIDDoesNotGetThePage(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"open", "given up"} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			s := newServer(t, "stdio")
			c := proxy(t, s.with("--exclude-glob", "*delete*")...)
			c.send(request(1, "tools/list"))
			page := s.next()
			if state == "given up" {
				c.send(cancellation("1"))
				like(t, s.next().Method, "notifications/cancelled")
			}
			c.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"ping"}`, page.ID))
			c.send(request(2, "ping"))
			next := s.next() // by now the relay has dealt with the first ping
			s.answer(page, `{"tools":[`+repoTools+`]}`)
			c.expect(anyError(string(page.ID)))
			if state == "open" {
				c.expect(result(1, `{"tools":[`+named("get_repo")+`]}`))
			}
			s.answer(next, "{}")
			c.expect(result(2, "{}"))
			c.end(0)
			s.heardNoMore()
		})
	}
}

// integersOnly is a server that refuses any id but an integer that JavaScript can hold.
func integersOnly(t *testing.T, transport string) *server {
	s := newServer(t, transport)
	return s.serveExcept(repoTools, func(got arrival) bool {
		_, err := strconv.ParseUint(string(got.ID), 10, 53)
		if got.ID == nil || err == nil {
			return false
		}
		s.send(serverError(string(got.ID), "the id must be an integer"))
		return true
	})
}

func TestAServerThatTakesOnlyIntegerIDsIsUsable(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		s := integersOnly(t, transport)
		c := filtered(t, s)
		c.ask(request(1, "tools/list"), result(1, `{"tools":[`+named("get_repo")+`]}`))
		c.ask(call(2, "get_repo"), ran(2, "get_repo"))

		c.send(`{"jsonrpc":"2.0","id":3,"method":"prompts/get","params":{"name":"never"}}`)
		eventually(t, "the request", func() bool { return s.count("prompts/get never") == 1 })
		s.drop()
		c.expect(failure(3, -32603, ""))
		c.ask(call(4, "get_repo"), ran(4, "get_repo"))
		c.end(0)
		s.served("initialize", 2)
	})
}

func TestAServerThatTakesOnlyIntegerIDsIsListed(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		list(t, integersOnly(t, transport).with("--names-only")...).is(t, 0, "get_repo\ndelete_repo\n", "")
	})
}
