package e2e

import (
	"os"
	"strings"
	"testing"
)

// upgraded pins a server, which then changes. It returns the flags, with the pins' path second.
func upgraded(t *testing.T) []string {
	t.Helper()
	s := newServer(t, "http").serve(`{"name":"a"},{"name":"b","title":"B"},{"name":"c\u202e"},{"name":"old"},{"name":"same","max":9007199254740993}`)
	flags := s.with("--pins", t.TempDir()+"/pins.json")
	pin(t, flags...).is(t, 0, "Pinned 5 tools…", "")
	s.setTools(`{"name":"a","x":1,"y":2},{"name":"b","title":"Bee","x":1,"y":2},{"name":"c\u202e","x":1,"y":2},` +
		`{"name":"new","x":1},{"name":"same","max":9007199254740993}`)
	return flags
}

func pinWith(t *testing.T, flags []string, own ...string) outcome {
	t.Helper()
	return pin(t, append(own, flags...)...)
}

func squeezed(s string) string { return strings.Join(strings.Fields(s), "") }

func TestASharedChangeIsPrintedOnce(t *testing.T) {
	t.Parallel()
	pinWith(t, upgraded(t), "--check").is(t, 3, `changed: a, b, c\u202e
  x
    + 1
  y
    + 2

changed: b
  title
    - "B"
    + "Bee"

added: new
  x
    + 1

gone: old

1 added, 1 gone, 3 changed
`, "…differ from…")
}

func TestDriftAsJSON(t *testing.T) {
	t.Parallel()
	flags := upgraded(t)
	checked := pinWith(t, flags, "--check", "--json")
	checked.is(t, 3, "…", "…differ from…")
	like(t, squeezed(checked.stdout), `{"added":["new"],"gone":["old"],"changed":[{"name":"a","fields":["x","y"]},`+
		`{"name":"b","fields":["title","x","y"]},{"name":"c\u202e","fields":["x","y"]}]}`)

	pin(t, flags...).is(t, 0, "…Pinned…", "")
	checked = pinWith(t, flags, "--check", "--json")
	checked.is(t, 0, "…", "")
	like(t, squeezed(checked.stdout), `{"added":[],"gone":[],"changed":[]}`)
}

func TestAcceptTakesOnlyTheNamedTools(t *testing.T) {
	t.Parallel()
	flags := upgraded(t)
	pinWith(t, flags, "--accept", "a, ne?", "--accept", "o*").is(t, 0,
		"changed: a\n…1 added, 1 gone, 1 changed\nAccepted 3 tools in …\nStill different in 2 tools: b, c\\u202e\n", "")
	like(t, squeezed(readFile(t, flags[1])), `{"version":1,"protocolVersion":"2025-11-25","tools":[{"name":"a","x":1,"y":2},`+
		`{"name":"b","title":"B"},{"name":"c\u202e"},{"name":"new","x":1},{"max":9007199254740993,"name":"same"}]}`)
	list(t, append([]string{"--names-only"}, flags...)...).is(t, 0, "a\nnew\nsame\n", "…pins hide 2 tools…")

	before := readFile(t, flags[1])
	pinWith(t, flags, "--accept", "a").is(t, 0, "Nothing to accept…\nStill different in 2 tools…", "")
	like(t, readFile(t, flags[1]), before)
	pinWith(t, flags, "--accept", "*").is(t, 0, "…Accepted 2 tools in …\nNothing else differs.\n", "")
	pinWith(t, flags, "--check").is(t, 0, "No drift…", "")
}

func TestARefusedAcceptWritesNothing(t *testing.T) {
	t.Parallel()
	flags := upgraded(t)
	before := readFile(t, flags[1])
	for own, cause := range map[string]string{
		"--accept a,typo*":   `"typo*" matches no tool`,
		"--accept=":          "empty",
		"--accept a --check": "contradicts",
		"--json":             "--json needs --check",
	} {
		pinWith(t, flags, strings.Fields(own)...).is(t, 2, "", "…"+cause+"…\nhint: …")
	}
	pinWith(t, flags, "--accept", "*", "--include", "none").is(t, 3, "", "…no tools are kept…")
	like(t, readFile(t, flags[1]), before)

	must(t, os.Remove(flags[1]))
	pinWith(t, flags, "--accept", "*").is(t, 2, "", "…no pins file…")
}
