package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestARecordDoesNotJoinAnotherRelaysHalfLine(t *testing.T) {
	t.Parallel()
	path := t.TempDir() + "/audit.jsonl"
	c := proxy(t, newServer(t, "http").serve(named("a")).with("--audit-log", path)...).handshake()
	c.ask(call(1, "a"), ran(1, "a"))
	writeFile(t, path, readFile(t, path)+`{"time":"20`)
	c.ask(call(2, "a"), ran(2, "a"))
	c.end(0)
	lines := strings.Fields(readFile(t, path))
	if last := lines[len(lines)-1]; !json.Valid([]byte(last)) {
		t.Errorf("the last line is %s", last)
	}
}

func TestANameOfCombiningMarksIsCut(t *testing.T) {
	t.Parallel()
	path := t.TempDir() + "/audit.jsonl"
	c := proxy(t, newServer(t, "http").serve(named("a")).with("--include", "a", "--audit-log", path)...).handshake()
	c.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"x` + strings.Repeat("\u0301", 1e6) + `"}}`)
	answer := c.next()
	c.end(0)
	like(t, answer, `…"error"…`)
	for where, said := range map[string]string{"stdout": answer, "stderr": c.stderr.String(), "the log": readFile(t, path)} {
		if len(said) > 8<<10 {
			t.Errorf("%d bytes in %s", len(said), where)
		}
	}
}
