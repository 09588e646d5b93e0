package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"sync/atomic"
	"testing"
)

// Clients hide stderr, so the cause must come as an answer.
func TestCannotStart(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		flags []string
		cause string
		code  int
	}{
		"bad flag":       {[]string{"--demo", "--exlude", "a"}, "unknown flag --exlude (hint: the nearest is --exclude", 2},
		"bad pattern":    {[]string{"--demo", "--exclude-regex", "("}, "does not compile", 2},
		"unset variable": {[]string{"--url", "http://127.0.0.1/${NO_SUCH_VARIABLE}"}, "NO_SUCH_VARIABLE is not set", 2},
		"no command":     {[]string{"--", "no-such-command"}, "cannot start the server", 1},
		"child fails":    {append([]string{"--"}, play("fail", "no database"+strings.Repeat("\n    at main", 20))...), "(exit status 7); its last output: no database", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := proxy(t, test.flags...)
			c.ask(request(1, "server/discover"), failure(1, -32601, test.cause))
			c.ask(initialize, failure(0, -32603, test.cause))
			c.ask(request(2, "tools/list"), failure(2, -32603, test.cause))
			c.end(test.code)
			like(t, c.stderr.String(), "filter-mcp-tools: …")
		})
	}
}

func TestARefusedHandshakeIsAFailureToStart(t *testing.T) {
	t.Parallel()
	const refusal = `{"jsonrpc":"2.0","id":0,"error":{"code":-32001,"message":"Unauthorized"}}`
	c := proxy(t, "--url", listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		respond(401, "application/json", refusal)(w)
	})))
	c.ask(initialize, refusal)
	c.end(1)
}

func TestAServerThatWasDownIsTriedAgain(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"http", "sse"}, func(t *testing.T, transport string) {
		var up atomic.Bool
		s := faultyServer(t, transport, repoTools, func(w http.ResponseWriter, _ *http.Request, _ envelope) bool {
			down := !up.Load()
			if down {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return down
		})
		c := proxy(t, s.flags...)
		c.ask(initialize, failure(0, -32603, "HTTP 503"))
		up.Store(true)
		c.handshake().ask(call(1, "get_repo"), ran(1, "get_repo"))
		c.end(0)
	})
}

func TestASilentServerTimesOut(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		c := proxy(t, newServer(t, transport).with("--timeout", "100ms")...)
		c.ask(initialize, failure(0, -32603, "within 100ms"))
		c.end(1)
	})
}

func TestRequestsFromAFileAreAllAnswered(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		requests := strings.Join([]string{initialize, initialized, call(1, "get_repo"), request(2, "tools/list"), call(3, "delete_repo")}, "\r\n")
		stdin, err := os.Open(writeFile(t, t.TempDir()+"/requests", "\uFEFF"+requests))
		must(t, err)
		defer func() { _ = stdin.Close() }()
		cmd := command(append([]string{"proxy"}, newServer(t, transport).serve(repoTools).with("--exclude", "delete_repo")...)...)
		cmd.Stdin = stdin
		got := finish(t, cmd)
		answers := strings.SplitAfter(got.stdout, "\n")
		sort.Strings(answers)
		got.stdout = strings.Join(answers, "")
		got.is(t, 0, strings.Join([]string{
			result(0, welcome), ran(1, "get_repo"), result(2, `{"tools":[{"name":"get_repo"}]}`), failure(3, -32602, "delete_repo"), "",
		}, "\n"), "…")
	})
}

func TestAtTheEndOfStdinOpenRequestsGetAnError(t *testing.T) {
	t.Parallel()
	c := proxy(t, newServer(t, "stdio").serve(named("never")).flags...).handshake()
	c.send(call(1, "never"))
	_ = c.stdin.Close()
	c.expect(failure(1, -32603, "shutting down"))
	c.exits(0)
}

func TestABurstOfNotificationsBehindTheHandshake(t *testing.T) {
	t.Parallel()
	c := proxy(t, newServer(t, "stdio").serve("").flags...)
	c.ask(request(1, "ping"), result(1, "{}"))
	c.ask(initialize+strings.Repeat("\n"+`{"jsonrpc":"2.0","method":"n"}`, 100), result(0, welcome))
	c.end(0)
}

func TestACommandIsFoundOnTheChildsPath(t *testing.T) {
	t.Parallel()
	list(t, "--names-only", "--include", "docs_read", "--stdio-env", "PATH="+filepath.Dir(binary), "--", filepath.Base(binary), "proxy", "--demo").
		is(t, 0, "docs_read\n", "")
}
