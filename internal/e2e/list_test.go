package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

var update = flag.Bool("update", false, "rewrite the files in testdata/golden")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join(root, "testdata/golden", name)
	if *update {
		writeFile(t, path, got)
	}
	if diff := cmp.Diff(readFile(t, path), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func list(t *testing.T, flags ...string) outcome {
	t.Helper()
	return run(t, append([]string{"list"}, flags...)...)
}

func TestReadmeShowsRealOutput(t *testing.T) {
	t.Parallel()
	_, session, _ := strings.Cut(readFile(t, root+"/README.md"), "```console\n$ filter-mcp-tools ")
	session, _, _ = strings.Cut(session, "```")
	for example := range strings.SplitSeq(session, "\n$ filter-mcp-tools ") {
		line, shown, _ := strings.Cut(example, "\n")
		got := run(t, strings.Fields(strings.ReplaceAll(line, "'", ""))...)
		if diff := cmp.Diff(shown, got.stdout+got.stderr); diff != "" {
			t.Errorf("%s (-README +got):\n%s", line, diff)
		}
	}
}

func TestListForms(t *testing.T) {
	t.Parallel()
	list(t, "--demo", "--read-only", "--names-only").is(t, 0, "docs_search\ndocs_read\nissue_list\n", "")
	list(t, "--demo", "--exclude-regex", "/DELETE|remove/i", "--names-only", "--show", "removed").is(t, 0, "docs_delete\nuser_remove\n", "")
	golden(t, "list.json", list(t, "--demo", "--tools", "docs_*,issue_*", "--exclude-regex", "/delete/i", "--show", "removed", "--json").stdout)
}

func TestTableKeepsServerTextAsText(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio").serve(`{"name":"red\u001b[31m","description":"one\ntwo \u202egnp.exe \udb40\udc41"},` +
		`{"name":"検索","description":"` + strings.Repeat("長い", 40) + `","annotations":{"readOnlyHint":true}},` +
		`{"name":"a_name_that_is_longer_than_its_column_is_never_cut_even_at_the_edge","annotations":{"destructiveHint":true}},{"name":"drop"},{"name":"b"}`)
	golden(t, "table.txt", list(t, s.with("--exclude", "drop")...).stdout)
	list(t, s.with("--names-only")...).is(t, 0, `red\u001b[31m`+"\n…", "")
	list(t, s.with("--json")...).is(t, 0, `…"one\ntwo \u202egnp.exe \udb40\udc41"…`, "")
}

func TestExitCodes(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		args           string
		code           int
		stdout, stderr string
	}{
		{"--version", 0, "filter-mcp-tools v…\n", ""},
		{"--help", 0, "…Commands:…", ""},
		{"list --help", 0, "…Examples:…--names-only…", ""},
		{"check --help", 0, "…Examples:…--tool NAME…--allow-arg…", ""},
		{"proxy --help", 0, "…Examples:…", ""},
		{"init --help", 0, "…Examples:…--freeze…", ""},
		{"pin --help", 0, "…Examples:…--check…", ""},
		{"login --help", 0, "…Examples:…--oauth-port…", ""},
		{"logout --help", 0, "…Examples:…", ""},
		{"login --demo", 2, "", "…needs a server with a URL…"},
		{"pin --demo", 2, "", "…no pins file is named…"},
		{"lst", 2, "", "filter-mcp-tools: unknown command \"lst\"\nhint: the nearest is list…\n"},
		{"list --demo --show some", 2, "", "filter-mcp-tools: unknown --show \"some\"\nhint: …\n"},
		{"list --demo --json --names-only", 2, "", "…contradicts…"},
		{"list --demo --include-regex ^(?!a)", 2, "", "filter-mcp-tools: rule includeRegex:^(?!a) does not compile…\nhint: lookarounds…\n"},
		{"list --demo --include=", 2, "", "…include has an empty pattern…"},
		{"list --url http://127.0.0.1 --header-env A=NO_SUCH_VARIABLE", 2, "", "…NO_SUCH_VARIABLE is not set\nhint: …env_vars…"},
		{"list -- no-such-command", 1, "", "filter-mcp-tools: cannot start the server: …\nhint: …"},
		{"list --demo --exclude docs_dlte", 0, "…7 of 7 tools kept…", "…warning: rule exclude:docs_dlte matches no tool; the nearest name is \"docs_delete\"\n"},
		{"list --demo --exclude docs_dlte --strict", 3, "…7 of 7 tools kept…", "…strict: …"},
		{"list --demo --exclude mcp__demo__docs_delete", 3, "…7 of 7 tools kept…", "…meant for \"docs_delete\"…"},
		{"list --demo --exclude-glob *", 3, "…0 of 7 tools kept…", "…no tools are kept…"},
		{"list --demo --exclude-glob * --allow-empty --names-only", 0, "", ""},
	} {
		t.Run(test.args, func(t *testing.T) {
			run(t, strings.Fields(test.args)...).is(t, test.code, test.stdout, test.stderr)
		})
	}
}

func TestListAnswersQuestionsPolitely(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	c := start(t, command(append([]string{"list", "--names-only"}, s.flags...)...))
	like(t, s.next().Method, "server/discover") // met with silence
	hello := s.next()
	like(t, hello.frame, `…"method":"initialize"…"roots":{},"sampling":{},"elicitation":…`)
	s.answer(hello, welcome)
	like(t, s.next().frame, initialized)
	listing := s.next()
	for method, want := range map[string]string{
		"roots/list": `"result":{"roots":[]}`, "elicitation/create": `"result":{"action":"decline"}`, "sampling/createMessage": `"error":…`,
	} {
		s.send(request(1, method))
		like(t, s.next().frame, `{"jsonrpc":"2.0","id":1,`+want+`}`)
	}
	s.answer(listing, `{"tools":[{"name":"a"}]}`)
	c.expect("a")
	c.exits(0)
}

// sameTools checks that list and proxy keep these tools under a config file.
func sameTools(t *testing.T, config string, env []string, want ...string) {
	t.Helper()
	run(t, append(env, "list", "--names-only", "--config", config)...).is(t, 0, strings.Join(want, "\n")+"\n", "")
	c := start(t, command(append(env, "proxy", "--config", config)...)).handshake()
	c.send(request(1, "tools/list"))
	var served struct {
		Result struct{ Tools []struct{ Name string } }
	}
	must(t, json.Unmarshal([]byte(c.next()), &served))
	like(t, fmt.Sprint(served.Result.Tools), "[{"+strings.Join(want, "} {")+"}]")
	c.end(0)
}

// The two files hold every key that the npm tool of the same name documents.
func TestConfigFilesOfTheNpmTool(t *testing.T) {
	t.Parallel()
	const rules = `"filter":{"includeGlob":["docs_*"],"includeRegex":["/^issue_/"],"excludeRegex":["/delete|remove/i"]},"allowEmpty":true`
	tools := named("docs_read", "docs_DELETE", "issue_list", "shell")
	quoted := func(words []string) string {
		return strings.Trim(strings.ReplaceAll(fmt.Sprintf("%q", words), `" "`, `","`), "[]")
	}
	overEach(t, []string{"http", "sse"}, func(t *testing.T, transport string) {
		s := faultyServer(t, transport, tools, func(_ http.ResponseWriter, r *http.Request, _ envelope) bool {
			if got := r.Header.Get("Authorization") + "|" + r.Header.Get("X-Key") + "|" + r.Header.Get("X-Team"); got != "Bearer t0ken|Key k3y|team-blue" {
				t.Errorf("%s came with %s", r.Method, got)
			}
			return false
		})
		sameTools(t, writeFile(t, t.TempDir()+"/filter.json", fmt.Sprintf(`{"upstream":{"transport":%q,"url":%q,"headers":{
			"Authorization":{"env":"TOKEN","prefix":"Bearer "},"X-Key":{"command":[%s],"prefix":"Key "},"X-Team":"team-${TEAM}"}},%s}`,
			transport, s.url, quoted(play("print", "k3y")), rules)), []string{"TOKEN=t0ken", "TEAM=blue"}, "docs_read", "issue_list")
	})
	t.Run("stdio", func(t *testing.T) {
		s, dir := newServer(t, "stdio").serve(tools), t.TempDir()
		writeFile(t, dir+"/work dir/keep", "")
		sameTools(t, writeFile(t, dir+"/filter.json", fmt.Sprintf(
			`{"upstream":{"transport":"stdio","command":%s,"args":[%s,"a b","$HOME"],"cwd":"work dir","env":{"GREETING":"hi ${TEAM}"}},%s}`,
			jsonrpc.Quote(self), quoted(s.flags[2:]), rules)), []string{"TEAM=blue"}, "docs_read", "issue_list")
		_, greeting := s.wire.(*childWire).current()
		like(t, greeting, "…work dir\thi blue\ta b|$HOME")
	})
}

func TestExampleConfigLoads(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(named("issue_list", "issue_delete", "search", "shell"))
	run(t, "TRACKER_TOKEN=t", "list", "--names-only", "--config", root+"/examples/filter.example.json", "--url", s.url).is(t, 0, "issue_list\nsearch\n", "")
}
