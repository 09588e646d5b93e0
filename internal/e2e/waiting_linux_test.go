package e2e

import (
	"strings"
	"testing"
)

func TestALongWaitIsNamedOnceOnATerminal(t *testing.T) {
	t.Parallel()
	term := onTerminal(t, `"$RELAY" list -- sh -c 'read -r word </dev/tty; exec "$RELAY" proxy --demo'`)
	const notice = "filter-mcp-tools: waiting for sh to answer\r\n"
	term.await(notice)
	term.press("\n")
	term.await("docs_search")
	term.endsCleanly()
	if n := strings.Count(term.screen.String(), notice); n != 1 {
		t.Errorf("the wait is named %d times", n)
	}
}

func TestALongWaitForAURLIsNamed(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http")
	held := s.serveHolding(named("first_tool"), "tools/list", 1)
	term := onTerminal(t, `"$RELAY" list --url `+s.url)
	term.await("waiting for 127.0.0.1")
	s.handle(take(t, held, "the request for the tools"))
	term.await("first_tool")
}

func TestAWaitIsNotNamedElsewhere(t *testing.T) {
	t.Parallel()
	const slow = ` -- sh -c 'sleep 2; exec "$RELAY" proxy --demo'`
	for name, script := range map[string]string{
		"in a pipe": `"$RELAY" list` + slow + ` 2>&1 | cat`,
		"in proxy":  `"$RELAY" list -- sh -c 'exec "$RELAY" proxy "$@" 2>/dev/tty' sh` + slow + ` 2>/dev/null`,
		"over a passphrase prompt": `stty -echo; "$RELAY" list -- sh -c 'printf "Passphrase: " >/dev/tty; ` +
			`sleep 2; exec "$RELAY" proxy --demo'; stty echo`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			term := onTerminal(t, script)
			term.await("docs_search")
			if strings.Contains(term.screen.String(), "waiting for") {
				t.Error("the wait is named")
			}
		})
	}
}
