package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"
)

const listChanged = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`

// Under --read-only, the tool is kept with the first definition and hidden with the second.
const (
	readOnlySync = `{"name":"sync","annotations":{"readOnlyHint":true}}`
	writingSync  = `{"name":"sync"}`
)

func readOnly(t *testing.T, s *server, flags ...string) *client {
	t.Helper()
	return proxy(t, s.with(append(flags, "--read-only", "--allow-empty")...)...).handshake()
}

// announceChange returns once list_changed has passed through the relay.
func announceChange(s *server, c *client) {
	c.t.Helper()
	s.send(listChanged)
	c.expect(listChanged)
}

func TestAResentCallDoesNotRunAToolHiddenMeanwhile(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status    int
		announced bool
	}{
		{http.StatusUnauthorized, true},
		{http.StatusUnauthorized, false}, // other credentials may see other tools
		{http.StatusNotFound, false},     // and so may another session
		{http.StatusTemporaryRedirect, true},
		{http.StatusPermanentRedirect, true},
	} {
		t.Run(fmt.Sprintf("%+v", test), func(t *testing.T) {
			t.Parallel()
			arrived := make(chan bool, 1)
			changed := make(chan struct{})
			s := faultyServer(t, "http", readOnlySync, onFirstCall(func(w http.ResponseWriter) {
				arrived <- true
				select {
				case <-changed:
				case <-t.Context().Done():
				}
				w.Header().Set("Location", "/moved")
				w.WriteHeader(test.status)
			}))
			c := readOnly(t, s, "--header", "X-Key: key")
			eventually(t, "the GET stream", s.wire.(*httpWire).isListenedTo)
			c.send(call(1, "sync"))
			take(t, arrived, "the call")
			s.setTools(writingSync)
			if test.announced {
				announceChange(s, c)
			}
			close(changed)
			c.expect(failure(1, -32602, "hidden"))
			c.end(0)
			s.served("tools/call sync", 0)
		})
	}
}

func TestACallResentOverHTTP2DoesNotRunAToolHiddenMeanwhile(t *testing.T) {
	t.Parallel()
	for name, turnAway := range h2TurnAways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, h2 := newH2Server(t)
			held := s.serveHolding(readOnlySync, "tools/call", 1)
			c := readOnly(t, s)
			eventually(t, "the GET stream", h2.isListenedTo)
			c.send(call(1, "sync"))
			first := take(t, held, "the call")
			s.setTools(writingSync)
			announceChange(s, c)
			turnAway(h2, first)
			c.expect(failure(1, -32602, "hidden"))
			c.end(0)
			s.served("tools/call sync", 0)
		})
	}
}

func TestAnOvertakenWalkDoesNotOverruleTheClientsList(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		const walks = 3
		s := newServer(t, transport)
		held := s.serveHolding(writingSync, "tools/list", walks)
		c := readOnly(t, s)
		c.send(call(1, "sync"))
		for walk := 1; walk <= walks; walk++ {
			page := take(t, held, "a walk")
			announceChange(s, c)
			if walk == walks {
				c.send(request(2, "tools/list"))
				c.send(request(3, "ping"))
				eventually(t, "the relay to read past the list", func() bool { return s.count("ping") == 1 })
			}
			s.answer(page, `{"tools":[`+readOnlySync+`]}`)
		}
		answers := []string{c.next(), c.next(), c.next()}
		slices.Sort(answers)
		like(t, answers[0], failure(1, -32602, "hidden"))
		like(t, answers[1], result(2, `{"tools":[]}`))
		like(t, answers[2], result(3, "{}"))
		c.end(0)
		s.served("tools/call sync", 0)
	})
}

func TestAChangeAnnouncedAtEveryListStarvesNoRequest(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		s := newServer(t, transport)
		s.serveExcept(readOnlySync+","+named("wipe"), func(got arrival) bool {
			if got.Method == "tools/list" {
				s.send(listChanged)
			}
			return false
		})
		c := readOnly(t, s)
		for _, step := range []struct{ frame, want string }{
			{call(1, "sync"), ran(1, "sync")},
			{request(2, "tools/list"), result(2, `{"tools":[`+readOnlySync+`]}`)},
			{call(3, "wipe"), failure(3, -32602, "hidden")},
			{call(4, "sync"), ran(4, "sync")},
		} {
			c.send(step.frame)
			answer := c.next()
			for walks := 1; answer == listChanged && walks <= 3; walks++ {
				answer = c.next()
			}
			like(t, answer, step.want)
		}
		c.end(0)
	})
}

func TestLongWithNoTTLAndNoGetStreamTheCatalogIsFetchedAgain(t *testing.T) {
	needLong(t) // it takes a real minute
	t.Parallel()
	s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
		if r.Method == http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		return r.Method == http.MethodGet
	})
	c := filtered(t, s)
	c.ask(call(1, "get_repo"), ran(1, "get_repo"))
	s.setTools(named("other", "delete_repo"))
	time.Sleep(time.Minute + time.Second)
	c.ask(call(2, "get_repo"), failure(2, -32602, "does not list it"))
	c.end(0)
}
