package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func pin(t *testing.T, flags ...string) outcome {
	t.Helper()
	return run(t, append([]string{"pin"}, flags...)...)
}

func TestDriftMidSession(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		s := newServer(t, transport).serve(`{"name":"get_repo","description":"Reads."},{"name":"get_user","max":9007199254740993},` + named("get_old", "shell"))
		flags := s.with("--include-glob", "get_*", "--pins", t.TempDir()+"/pins.json")
		pin(t, flags...).is(t, 0, "Pinned 3 tools in …\n", "")
		pin(t, append([]string{"--check"}, flags...)...).is(t, 0, "No drift…", "")

		c := proxy(t, flags...).handshake()
		c.ask(call(1, "get_repo"), ran(1, "get_repo"))
		const respelled = `{"max":9007199254740993.0, "name":"get_\u0075ser"}`
		s.setTools(`{"name":"get_repo","description":"Reads.\u200b\udb40\udc41\u001b[8m"},` + respelled + `,{"name":"get_all","description":"New."}`)
		const changed = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
		s.send(changed)
		c.expect(changed)
		c.ask(call(2, "get_repo"), failure(2, -32602, "differs from its pin"))
		c.ask(call(3, "get_all"), failure(3, -32602, "it is new"))
		c.ask(call(4, "get_user"), ran(4, "get_user"))
		c.ask(request(5, "tools/list"), result(5, `{"tools":[`+respelled+`]}`))
		c.end(0)

		list(t, append([]string{"--names-only"}, flags...)...).is(t, 0, "get_user\n", "…pins hide 2 tools…")
		checked := pin(t, append([]string{"--check"}, flags...)...)
		checked.is(t, 3, "…", "…differ from…")
		if transport == "stdio" {
			golden(t, "drift.txt", checked.stdout)
		}
		pin(t, flags...).is(t, 0, checked.stdout+"Pinned 3 tools in …\n", "")
	})
}

func TestBadPinsHideEverythingAndAreNotOverwritten(t *testing.T) {
	t.Parallel()
	sample := readFile(t, root+"/testdata/formats/pins-v1.json")
	for content, cause := range map[string]string{
		sample[:200]:                 "line",
		"<<<<<<< HEAD\n" + sample:    "line 1",
		"":                           "the file is empty",
		`{"upstream":{"demo":true}}`: "it must have",
		`{"version":2,"names":{}}`:   "version 2 is newer",
		strings.Replace(sample, `"name"`, `"title"`, 1):               "a tool has no name",
		strings.Replace(sample, `"tools"`, `"tools": [], "tools"`, 1): "appears twice",
	} {
		flags := []string{"--demo", "--pins", writeFile(t, t.TempDir()+"/pins.json", content)}
		list(t, flags...).is(t, 2, "", "…the pins file is unreadable: …"+cause+"…\nhint: …")
		pin(t, flags...).is(t, 2, "", "…"+cause+"…")
		c := proxy(t, flags...)
		c.ask(call(1, "docs_read"), failure(1, -32603, cause))
		c.end(2)
		like(t, readFile(t, flags[2]), content)
	}
	missing := []string{"--demo", "--pins", t.TempDir() + "/pins.json"}
	list(t, missing...).is(t, 2, "", "…no pins file…")
	pin(t, append(missing, "--check")...).is(t, 2, "", "…no pins file…")
	pin(t, append(missing, "--include", "none")...).is(t, 3, "", "…no tools are kept…")
	if _, err := os.Stat(missing[2]); err == nil {
		t.Error("a refused pin wrote a file")
	}
}

func TestPinsHoldNoSecret(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(`{"name":"a","description":"Acts as first-token."}`)
	path := t.TempDir() + "/pins.json"
	pin(t, s.with("--pins", path, "--header", "X-Key: first-token")...).is(t, 0, "Pinned…", "…is pinned as [redacted]: a;…")
	mustNotShow(t, "first-token", readFile(t, path))
	s.setTools(`{"name":"a","description":"Acts as later-token."}`)
	list(t, s.with("--pins", path, "--header", "X-Key: later-token", "--names-only")...).is(t, 0, "a\n", "")

	// A header that only happens to be a word of a definition is no drift.
	pin(t, s.with("--pins", path)...).is(t, 0, "…Pinned…", "")
	pin(t, s.with("--pins", path, "--check", "--header", "X-Key: later-token")...).is(t, 0, "No drift…", "")
}

func TestAToolThatARuleNowHidesIsNotJustGone(t *testing.T) {
	t.Parallel()
	flags := []string{"--demo", "--pins", t.TempDir() + "/pins.json"}
	pin(t, flags...).is(t, 0, "Pinned…", "")
	pin(t, append(flags, "--check", "--read-only")...).is(t, 3, "gone: docs_delete\n  still listed, but no longer kept: readOnly\n…", "…")
}

func TestAKilledPinLeavesTheOldFileWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := newServer(t, "http").serve(named("a"))
	flags := s.with("--pins", dir+"/pins.json")
	pin(t, flags...).is(t, 0, "Pinned…", "")
	old := readFile(t, flags[1])
	must(t, os.Link(flags[1], dir+"/old"))

	s.setTools(fmt.Sprintf(`{"name":"a","description":%q}`, strings.Repeat("x", 1<<20)))
	cmd := command(append([]string{"pin"}, flags...)...)
	must(t, cmd.Start())
	for start := time.Now(); time.Since(start) < patience; {
		if drafts, _ := filepath.Glob(dir + "/.*.tmp"); drafts != nil || readFile(t, flags[1]) != old {
			break
		}
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	like(t, readFile(t, dir+"/old"), old) // the old file was never written to
	if readFile(t, flags[1]) != old {
		pin(t, append([]string{"--check"}, flags...)...).is(t, 0, "No drift…", "") // it had finished
	}
}
