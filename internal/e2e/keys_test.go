package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const aKey = "Zk83hfQ2mXv91LpR7tYw4NcB"

func TestAKeyInAURLsPathIsRedacted(t *testing.T) {
	t.Parallel()
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		respond(500, "text/plain", "no route "+r.URL.Path)(w)
	}))
	log := t.TempDir() + "/audit.jsonl"
	flags := []string{"--url", url + "/mcp/" + aKey + "/x", "--exclude", "a", "--audit-log", log}
	listed := run(t, append([]string{"list"}, flags...)...)
	listed.is(t, 1, "", "…/mcp/[redacted]/x…")

	c := start(t, command(append([]string{"proxy"}, flags...)...))
	c.send(initialize)
	answer := c.next()
	like(t, answer, "…/mcp/[redacted]/x…")
	c.send(call(2, "a"))
	c.next()
	like(t, readFile(t, log), `…/mcp/[redacted]/x"…`)
	mustNotShow(t, aKey, listed.stderr, answer, readFile(t, log))
}

func TestAChildsLastWordsHoldNoKey(t *testing.T) {
	t.Parallel()
	env := []string{"API_TOKEN=" + aKey, "MAX_THINKING_TOKENS=100000", "KEY_FILE=/run/keys/a.pem"}
	child := append(play("fail", "$MAX_THINKING_TOKENS $KEY_FILE $API_TOKEN"), "--pat", "ghp_abcdef")
	c := start(t, command(slices.Concat(env, []string{"proxy", "--"}, child)...))
	c.send(initialize)
	like(t, c.next(), "…100000 /run/keys/a.pem [redacted]…")

	run(t, slices.Concat([]string{"list", "--"}, play("fail", "bad orchid"), []string{"--pat", "orchid"})...).
		is(t, 1, "", "…its last output: bad [redacted]\n")
}

func TestAnInheritedKeyStaysOutOfPins(t *testing.T) {
	t.Parallel()
	s, path := newServer(t, "stdio").serve(described("As "+aKey+".")), t.TempDir()+"/pins.json"
	env, flags := []string{"API_TOKEN=" + aKey}, s.with("--pins", path)
	run(t, slices.Concat(env, []string{"pin"}, flags)...).is(t, 0, "Pinned…", "…is pinned as [redacted]…")
	mustNotShow(t, aKey, readFile(t, path), judged(t, true, env, flags...))

	const teammates = "9fK2mQ7xL4pZ8vB1"
	s.setTools(described("As " + teammates + "."))
	judged(t, false, env, flags...)
	judged(t, true, []string{"API_TOKEN=" + teammates}, flags...)
}

// An earlier release stored inherited keys, and some others, beside the keys that it redacted.
func TestPinsThatRedactFewerKeysStillMatch(t *testing.T) {
	t.Parallel()
	const database, hook = "postgres://me:orchid@db", "https://h/9fK2mQ7xL4pZ8vB1"
	for _, test := range []struct{ said, stored string }{
		{"A", "A"},
		{database + " and lavender", "[redacted] and [redacted]"},
		{hook + " and sk-abcdef", "https://h/[redacted] and sk-abcdef"},
		{hook + " and " + database, "https://h/[redacted] and [redacted]"},
	} {
		s, path := newServer(t, "stdio").serve(described(test.stored+", "+aKey)), t.TempDir()+"/pins.json"
		pin(t, s.with("--pins", path)...).is(t, 0, "Pinned…", "")
		s.setTools(described(test.said + ", " + aKey))
		flags := strings.Fields(fmt.Sprintf("--stdio-env DB=%s --stdio-env HOOK=%s --stdio-env A=sk-abcdef", database, hook))
		flags = append(s.with(append(flags, "--pins", path)...), "--token", "lavender")
		judged(t, true, []string{"API_TOKEN=" + aKey}, flags...)

		again := run(t, append([]string{"API_TOKEN=" + aKey, "pin"}, flags...)...)
		mustNotShow(t, aKey, again.stdout, again.stderr, readFile(t, path))
	}
}
