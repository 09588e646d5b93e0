package e2e

import (
	"strings"
	"testing"
)

func TestANewOrderOfASetIsNoDrift(t *testing.T) {
	t.Parallel()
	const before = `{"inputSchema":{"properties":{"k":{"enum":["z","[redacted]","a"],"type":["string","null"]}},` +
		`"required":["k","b"]},"name":"a"}`
	const after = `{"inputSchema":{"properties":{"k":{"enum":["a","z","first-token"],"type":["null","string"]}},` +
		`"required":["b","k"]},"name":"a"}`
	s := newServer(t, "http").serve(after)
	path := writeFile(t, t.TempDir()+"/pins.json", `{"version":1,"protocolVersion":"2025-11-25","tools":[`+before+`]}`)
	flags := s.with("--pins", path, "--header", "X-Key: first-token")
	judged(t, true, nil, flags...)
	pin(t, flags...).is(t, 0, "Pinned 1 tool in …", "…")
	like(t, strings.Join(strings.Fields(readFile(t, path)), ""), "…"+before+"…")
	s.setTools(strings.Replace(after, `"z"`, `"y"`, 1))
	judged(t, false, nil, flags...)
}

func TestPinCheckSaysWhetherTheRulesOrTheServerChanged(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(named("a", "b", "c"))
	flags := s.with("--pins", t.TempDir()+"/pins.json")
	pin(t, flags...).is(t, 0, "Pinned…", "")
	flags = append([]string{"--check", "--json", "--exclude", "a"}, flags...)
	got := pin(t, flags...)
	got.is(t, 3, `…"gone":…"a"…`, "…the rules hide 1 pinned tool: a\n…")
	mustNotShow(t, "tools differ", got.stderr)
	s.setTools(named("a", "b"))
	pin(t, flags...).is(t, 3, "…", "…tools differ from …, and the rules hide 1 pinned tool: a\n…")
	s.setTools(described("New.") + "," + named("b", "c"))
	pin(t, flags...).is(t, 3, "…", "…tools differ from …pins.json\n…")
}
