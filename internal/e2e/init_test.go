package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func TestFromAClientsFileToAPinnedEntry(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the printed line is run by sh")
	}
	// Not parallel: a child that another test forks could hold the copy open.
	dir := t.TempDir() + `/it's "my" $HOME; \ é`
	relay := writeFile(t, dir+"/relay", readFile(t, binary))
	must(t, os.Chmod(relay, 0o700))
	clientFile := `{"mcpServers":{"my docs":{"command":"./relay","args":["proxy","--demo"],"env":{"KEY":"${DOCS_KEY}"}}}}`
	writeFile(t, dir+"/.mcp.json", clientFile)

	prepared := command("init", "--from", ".mcp.json", "--server", "my docs", "--read-only", "--pins", "pins.json", "--out", "docs.json", "--timeout", "2m")
	prepared.Path, prepared.Dir = relay, dir
	got := finish(t, prepared)
	got.is(t, 0, `…[mcp_servers.my-docs]…env_vars = ["DOCS_KEY"]…`, "")
	like(t, readFile(t, dir+"/docs.json"), `…"KEY": "${DOCS_KEY}"…`)
	like(t, readFile(t, dir+"/.mcp.json"), clientFile)

	elsewhere := func(argv ...string) *exec.Cmd {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env = command("DOCS_KEY=k").Env
		return cmd
	}
	printed := func(pattern string) string { return regexp.MustCompile(pattern).FindStringSubmatch(got.stdout)[1] }
	finish(t, elsewhere("sh", "-c", printed(`(?m)^(.* pin --config .*)$`))).is(t, 0, "Pinned 3 tools…", "")

	var file struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	must(t, json.Unmarshal([]byte(printed(`(?s)\n(\{\n.*)`)), &file))
	entry := file.MCPServers["my-docs"]
	like(t, withoutSpace(printed(`command = (.*)`)+printed(`args = (.*)`)), withoutSpace(printed(`"command": (.*),`)+printed(`"args": ([^]]*])`)))
	like(t, strings.Join(entry.Args, " "), "proxy --config …/docs.json --timeout 2m")
	for _, cmd := range []*exec.Cmd{
		elsewhere("sh", "-c", printed(`claude mcp add --scope project my-docs -- (.*)`)), elsewhere(append([]string{entry.Command}, entry.Args...)...),
	} {
		c := start(t, cmd).handshake()
		c.ask(call(1, "docs_read"), result(1, "…ran docs_read…"))
		c.ask(call(2, "docs_delete"), failure(2, -32602, "hidden"))
		c.end(0)
	}
}

func TestInitGuardsFilesAndSecrets(t *testing.T) {
	t.Parallel()
	out := t.TempDir() + "/filter.json"
	init := func(flags ...string) outcome { return run(t, append([]string{"init", "--out", out}, flags...)...) }
	init("--demo", "--include-regex", "(").is(t, 2, "", "…does not compile…")
	init("--url", "https://h/${input:x}").is(t, 2, "", "…${input:x} cannot be filled…")
	init("--demo", "--pins", out).is(t, 2, "", "…a file of its own\n")
	init("--url", "https://h", "--header-env", "A=NO_SUCH_VARIABLE").is(t, 0, "…claude mcp add filter -- …", "")
	init("--demo").is(t, 2, "", "…exists\nhint: pass --force…")

	got := init("--force", "--url", "https://h", "--header", "A: Bearer literal-token")
	got.is(t, 0, "…", "…warning: … has mode 0600…header A…")
	wantMode(t, out, 0o600)
	mustNotShow(t, "literal-token", got.stdout, got.stderr)
}

func TestFreeze(t *testing.T) {
	t.Parallel()
	s, out := newServer(t, "http").serve(named("get_b", "GET_a", "get_*", "get_secret", "put")), t.TempDir()+"/filter.json"
	run(t, append([]string{"init", "--freeze", "--out", out}, s.with("--tools", "get_*", "--exclude", "GET_SECRET", "--ignore-case")...)...).is(t, 0, "…", "")
	like(t, strings.Join(strings.Fields(readFile(t, out)), ""), `…"filter":{"include":["GET_a","get_b"],"includeRegex":["(?-i)^get_\\*$"]}}`)
	s.setTools(named("get_b", "GET_B", "GET_a", "get_*", "get_secret", "get_new"))
	sameTools(t, out, nil, "get_b", "GET_a", "get_*")
}

func TestAnEntryThatNamesItselfEnds(t *testing.T) {
	t.Parallel()
	path := writeFile(t, t.TempDir()+"/.mcp.json",
		fmt.Sprintf(`{"mcpServers":{"s":{"command":%s,"args":["proxy","--from",".mcp.json","--server","s"]}}}`, jsonrpc.Quote(binary)))
	list(t, "--from", path, "--server", "s").is(t, 1, "", "…starts itself in a loop…")
}
