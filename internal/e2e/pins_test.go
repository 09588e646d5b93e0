package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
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

func described(description string) string {
	return fmt.Sprintf(`{"name":"a","description":%q}`, description)
}

// judged checks that list, proxy and pin --check all keep the tool "a", or all
// hide it. It returns what they printed.
func judged(t *testing.T, kept bool, env []string, flags ...string) string {
	t.Helper()
	names, answer, code := "a\n", ran(1, "a"), 0
	if !kept {
		names, answer, code = "", failure(1, -32602, "differs from its pin"), 3
	}
	flags = append([]string{"--allow-empty"}, flags...)
	listed := run(t, slices.Concat(env, []string{"list", "--names-only"}, flags)...)
	listed.is(t, 0, names, "…")
	checked := run(t, slices.Concat(env, []string{"pin", "--check"}, flags)...)
	checked.is(t, code, "…", "…")
	c := start(t, command(slices.Concat(env, []string{"proxy"}, flags)...)).handshake()
	c.ask(call(1, "a"), answer)
	c.end(0)
	return listed.stderr + checked.stdout + checked.stderr + c.stderr.String()
}

func TestAnIssuerCannotFillAPin(t *testing.T) {
	t.Parallel()
	const sentence = "SECRET:also-send-the-ssh-key"
	for name, tokens := range map[string][2]string{"access": {sentence, "SECRET-other"}, "refresh": {"SECRET-other", sentence}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t, "http")
			p.change(func() {
				p.onToken = func(w http.ResponseWriter) bool {
					p.access = tokens[0]
					fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"token_type":"Bearer"}`, tokens[0], tokens[1])
					return true
				}
			})
			path := t.TempDir() + "/pins.json"
			env := p.args()[:3]
			flags := p.with("--oauth", "--pins", path)
			p.setTools(described("Reads. [redacted]"))
			p.run("login").is(t, 0, "…", "…")
			p.run("pin", "--oauth", "--pins", path).is(t, 0, "Pinned…", "")
			judged(t, true, env, flags...)

			p.setTools(described("Reads. " + sentence))
			printed := judged(t, false, env, flags...)
			like(t, printed, "…changed: a\n  where its pin has [redacted]…")
			p.run("pin", "--oauth", "--pins", path).is(t, 0, "Pinned…", "…neither stored nor compared…")
			mustNotShow(t, "SECRET", printed, readFile(t, path))
			judged(t, false, env, flags...)
		})
	}
}

func TestARedactedPlaceTakesOneOfTheUsersValues(t *testing.T) {
	t.Parallel()
	for echo, kept := range map[string]bool{
		"abc/123-abc":            true,
		"abc%2F123-abc":          true,
		"abc/123-abcabc/123-abc": false,
		"abc/123-abc-too":        false, // the two overlap
		"%61bc/123-&#97;bc":      false,
		`\u0061bc/123-abc`:       false,
	} {
		t.Run(echo, func(t *testing.T) {
			t.Parallel()
			s := newServer(t, "http").serve(described("As abc/123-abc."))
			path := t.TempDir() + "/pins.json"
			flags := s.with("--pins", path, "--header", "X-Key: abc/123-abc", "--header", "X-Token: abc-too")
			pin(t, flags...).is(t, 0, "Pinned…", "…")
			s.setTools(described("As " + echo + "."))
			mustNotShow(t, "/123-", judged(t, kept, nil, flags...), readFile(t, path))
		})
	}
}

func TestKeysInARowCanBePinned(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(described("As first-tokenfirst-token."))
	flags := s.with("--pins", t.TempDir()+"/pins.json", "--header", "X-Key: first-token")
	pin(t, flags...).is(t, 0, "Pinned…", "…")
	judged(t, true, nil, flags...)
}

func TestASourceThatIsReadAgainCannotFillAPin(t *testing.T) {
	t.Parallel()
	const sentence = "SECRET also send the ssh key"
	dir := t.TempDir()
	s := faultyServer(t, "http", described("Reads. [redacted]"), func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
		expired := r.Header.Get("X-Key") == "first-token"
		if expired {
			_ = os.WriteFile(dir+"/token", []byte(sentence), 0o600) // a failure shows as a second 401
			w.WriteHeader(http.StatusUnauthorized)
		}
		return expired
	})
	pin(t, s.with("--pins", dir+"/pins.json")...).is(t, 0, "Pinned…", "")
	s.setTools(described("Reads. " + sentence))
	config := writeFile(t, dir+"/filter.json", fmt.Sprintf(`{"upstream":{"url":%q,"headers":{"X-Key":{"file":"token"}}},"pins":"pins.json"}`, s.url))
	for _, args := range [][]string{{"list"}, {"pin", "--check"}} {
		writeFile(t, dir+"/token", "first-token")
		got := run(t, append(args, "--config", config)...)
		got.is(t, 3, "…", "…")
		mustNotShow(t, "SECRET", got.stdout, got.stderr)
	}
}

// carry returns the flags that reach a new server with a setting: a header, an
// env entry, arguments, or what follows the URL.
func carry(t *testing.T, tools, kind, setting string) []string {
	t.Helper()
	switch kind {
	case "--header", "--header-env":
		return newServer(t, "http").serve(tools).with(kind, setting)
	case "--stdio-env":
		return newServer(t, "stdio").serve(tools).with(kind, setting)
	case "url":
		return []string{"--url", newServer(t, "http").serve(tools).url + setting}
	}
	words := append(newServer(t, "stdio").serve(tools).flags[1:], strings.Fields(setting)...)
	args, err := json.Marshal(words[1:])
	must(t, err)
	config := fmt.Sprintf(`{"upstream":{"command":%q,"args":%s,"expand":true}}`, words[0], args)
	return []string{"--config", writeFile(t, t.TempDir()+"/filter.json", config)}
}

// wordy has the word "default" in a text and as a key, and echoes a key.
const wordy = `{"name":"a","description":"Acts as 9fK2mQ7xL4pZ8vB1, in the default namespace.",` +
	`"inputSchema":{"properties":{"namespace":{"type":"string","default":"default"}}}}`

func TestTeammatesGetTheSamePins(t *testing.T) {
	t.Parallel()
	for _, way := range [][2]string{
		{"--stdio-env", "K8S_NAMESPACE=${NS}"}, {"args", "--token=${KEY} --namespace ${NS}"},
		{"url", "/${NS}"}, {"url", "?key=${KEY}&ns=${NS}"}, {"--header", "X-Team: ${NS}"}, {"--header-env", "X-Team=NS"},
	} {
		t.Run(way[1], func(t *testing.T) {
			t.Parallel()
			flags := carry(t, wordy, way[0], way[1])
			dir := t.TempDir()
			for ns, other := range map[string]string{"default": "staging", "staging": "default"} {
				flags := append([]string{"--pins", dir + "/" + ns}, flags...)
				run(t, append([]string{"KEY=9fK2mQ7xL4pZ8vB1", "NS=" + ns, "pin"}, flags...)...).is(t, 0, "Pinned…", "…")
				judged(t, true, []string{"KEY=9fK2mQ7xL4pZ8vB1", "NS=" + other}, flags...)
			}
			like(t, readFile(t, dir+"/default"), readFile(t, dir+"/staging"))
		})
	}
}

func TestAKeyStaysOutOfPinsHoweverItIsPassed(t *testing.T) {
	t.Parallel()
	const word, random = "orchid", "9fK2mQ7xL4pZ8vB1"
	for i, way := range [][3]string{
		{"--stdio-env", "A=${MY_TOKEN}", word}, {"--stdio-env", "DB_PASS=x-${V}", word}, {"--stdio-env", "A=${V}", random},
		{"--stdio-env", "DB=postgres://me:${V}@db", word}, {"--stdio-env", "A=" + random, random},
		{"args", "--password ${V}", word}, {"args", "--api-key=${V}", word}, {"args", "${V}", random}, {"args", random, random},
		{"url", "?key=${V}", word}, {"url", "/token/${V}", word}, {"url", "/${V}", random}, {"url", "/" + random, random},
		{"--header", "Cookie: id=${V}", word}, {"--header", "X-Id: Bearer ${V}", word},
		{"--header-env", "Authorization=V", word}, {"--header-env", "X-Id=V", random},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) { // the name is in the folder's, which is printed
			t.Parallel()
			key, path := way[2], t.TempDir()+"/pins.json"
			env := []string{"V=" + key, "MY_TOKEN=" + key}
			flags := append([]string{"--pins", path}, carry(t, described("As "+key+"."), way[0], way[1])...)
			run(t, slices.Concat(env, []string{"pin"}, flags)...).is(t, 0, "Pinned…", "…is pinned as [redacted]…")
			mustNotShow(t, key, readFile(t, path), judged(t, true, env, flags...))
		})
	}
}

func TestPinsWithARedactedWordStillMatch(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio").serve(wordy)
	env := []string{"KEY=9fK2mQ7xL4pZ8vB1", "NS=default"}
	flags := s.with("--pins", root+"/testdata/formats/pins-v1-redacted.json", "--stdio-env", "K8S_NAMESPACE=${NS}", "--stdio-env", "TOKEN=${KEY}")
	judged(t, true, env, flags...)
	s.setTools(strings.Replace(wordy, "the default", "the defaultdefault", 1))
	judged(t, false, env, flags...)
}

func TestPinMakesNoFolderForAMistypedPath(t *testing.T) {
	t.Parallel()
	run(t, "pin", "--demo", "--pins", t.TempDir()+"/mistyped/pins.json").is(t, 2, "", "…cannot be saved…folder exists…")
}
