package e2e

import (
	"sync/atomic"
	"testing"
	"time"
)

// shortTimeout is for tests that wait it out. On a busy machine, half of it must
// still be enough for the probe of a legacy stream.
const shortTimeout = 1500 * time.Millisecond

// loseThePath freezes the path under an open call, and checks the recovery. It
// returns how long after the freeze both the call and a list had failed.
func loseThePath(t *testing.T, transport string, timeout time.Duration) time.Duration {
	s := newServer(t, transport).serve(named("get_repo", "never"))
	path := s.behindPath()
	c := filtered(t, s, "--timeout", timeout.String())
	// Calls at once leave several idle connections, which all die.
	c.callMany("get_repo", 10, 8)
	c.expectEach(10, 8, func(id int, answer string) { like(t, answer, ran(id, "get_repo")) })
	failing := 1
	if transport != "http" { // HTTP/1.1 has no way to tell a dead call from a long one
		failing++
		c.send(call(2, "never"))
		eventually(t, "the call", func() bool { return s.count("tools/call never") == 1 })
	}
	path.freeze()
	began := time.Now()
	c.send(request(1, "tools/list"))
	var took time.Duration
	c.expectEach(1, failing+1, func(id int, answer string) {
		if id > failing {
			like(t, answer, result(id, `{"tools":[…]}`))
			return
		}
		like(t, answer, failure(id, -32603, ""))
		took = time.Since(began)
		if id == 1 {
			c.send(request(failing+1, "tools/list"))
		}
	})
	c.ask(call(4, "get_repo"), ran(4, "get_repo"))
	c.end(0)
	s.served("tools/call never", failing-1)
	return took
}

func TestADeadConnectionIsNotUsedAgain(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"http", "h2", "sse"}, func(t *testing.T, transport string) {
		loseThePath(t, transport, shortTimeout)
	})
}

func TestLongADeadConnectionKeepsNoCallWaiting(t *testing.T) {
	needLong(t)
	const timeout = 2 * time.Second
	overEach(t, []string{"http", "h2", "sse"}, func(t *testing.T, transport string) {
		tookAtMost(t, loseThePath(t, transport, timeout), 2*timeout+timeout/8)
	})
}

func tookAtMost(t *testing.T, took, limit time.Duration) {
	t.Helper()
	t.Logf("%.2f s", took.Seconds())
	if took > limit {
		t.Errorf("that is over %s", limit)
	}
}

// outliveAList has a call stay silent while a list times out, and for a while after.
func outliveAList(t *testing.T, transport string, timeout, while time.Duration) {
	s := newServer(t, transport)
	held := make(chan arrival, 1)
	var isMute atomic.Bool
	s.serveExcept(repoTools, func(got arrival) bool {
		if got.Method == "tools/call" {
			isMute.Store(true)
			held <- got
			return true
		}
		return got.Method == "tools/list" && isMute.Load()
	})
	c := filtered(t, s, "--timeout", timeout.String())
	c.send(call(1, "get_repo"))
	silent := take(t, held, "the call")
	c.ask(request(2, "tools/list"), failure(2, -32603, "did not answer"))
	c.ask(request(3, "ping"), result(3, "{}"))
	time.Sleep(while)
	s.answer(silent, "{}")
	c.expect(result(1, "{}"))
	c.end(0)
	s.served("initialize", 1)
}

func TestAListThatTimesOutEndsNoLiveCall(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"http", "h2", "sse"}, func(t *testing.T, transport string) {
		outliveAList(t, transport, shortTimeout, 0)
	})
}

func TestLongASilentCallIsNotTakenForADeadConnection(t *testing.T) {
	needLong(t)
	overEach(t, []string{"http", "h2", "sse"}, func(t *testing.T, transport string) {
		outliveAList(t, transport, time.Second, 4*time.Second)
	})
}

func TestASilentCallOutlivesThePingsOfItsConnection(t *testing.T) {
	t.Parallel()
	s, h2 := newH2Server(t)
	held := s.serveHolding(repoTools, "tools/call", 1)
	c := filtered(t, s, "--timeout", shortTimeout.String())
	began := time.Now()
	c.send(call(1, "get_repo"))
	silent := take(t, held, "the call")
	eventually(t, "two pings", func() bool { return h2.pings.Load() >= 2 })
	// The first silence may have begun before the call.
	if took := time.Since(began); took < shortTimeout {
		t.Errorf("two pings came within %s, which a front end may take for abuse", took)
	}
	s.handle(silent)
	c.expect(ran(1, "get_repo"))
	c.end(0)
}
