package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// relayEntry returns the members of an entry that runs the relay, after some others.
func relayEntry(others string, flags ...string) string {
	args, _ := json.Marshal(append([]string{"proxy"}, flags...))
	return fmt.Sprintf(`%s"command":%s,"args":%s`, others, jsonrpc.Quote(binary), args)
}

func (c checkout) checkAll(flags ...string) outcome {
	return c.run(append([]string{"check", "--from", ".mcp.json", "--all"}, flags...)...)
}

// onEntry runs a command on the entry s.
func (c checkout) onEntry(name string, flags ...string) outcome {
	return c.run(append([]string{name, "--from", ".mcp.json", "--server", "s"}, flags...)...)
}

// behindARelay has an entry s whose config needs the entry's folder and variable.
func behindARelay(t *testing.T, others string) checkout {
	c := newCheckout(t, `"s":{`+relayEntry(others+`"cwd":"in","env":{"OWNER":"acme"},`, "--config", "f.json")+`}`)
	rules := strings.Replace(ownerRules, "acme", "${OWNER}", 1)
	c.write("in/f.json", policy(newServer(t, "http").serve(toolsToReview), rules, ownerTests))
	return c
}

func TestListAndCheckSeeThroughAnEntry(t *testing.T) {
	t.Parallel()
	c := behindARelay(t, "")
	c.onEntry("list").is(t, 0, "…hide…move\n…push  owner = acme\n…", "")
	c.onEntry("check").is(t, 0, "3 tests passed, 0 failures\n", "")
	c.onEntry("check", "--tool=push", `--args={"owner":"other"}`).is(t, 3, "refused…allow:push:owner…", "")
	c.onEntry("check", "--tool=move").is(t, 3, "refused…exclude:move…", "")
}

func TestRulesBesideAnEntryAreASecondFilter(t *testing.T) {
	t.Parallel()
	c := behindARelay(t, "")
	c.onEntry("list", "--names-only", "--include=move,write").is(t, 0, "write\n", "")
	c.onEntry("list", "--names-only", "--include=move").is(t, 3, "", "…no tools are kept…")
	c.onEntry("list", "--strict", "--allow-arg=write:paht=a").is(t, 3, "…", "…strict: …")
	c.onEntry("check", "--tool=write", "--exclude=write").is(t, 3, "refused…exclude:write…", "")
	c.onEntry("check", "--tool=write", "--exclude=Write").is(t, 3, "refused…exclude:Write…", "…")
	c.onEntry("check", "--tool=write", `--args={"path":"a"}`, "--arg-under=write:path=docs").is(t, 3, "refused…under:write:path…", "")
}

func TestAStaleNameInAClientsListIsNoFailure(t *testing.T) {
	t.Parallel()
	c := behindARelay(t, `"includeTools":["push","gone","long gone"],"excludeTools":["old","old*","so old"],`)
	c.onEntry("check").is(t, 0, "3 tests passed, 0 failures\n", "")
	c.onEntry("list", "--names-only").is(t, 0, "push\n", "…")
}

func TestAnEntrysServerStartsAsItsRelayWouldStartIt(t *testing.T) {
	t.Parallel()
	const key = "9fK2mQ7xL4pZ8vB1"
	s := newServer(t, "stdio").serve(`{"name":"a","description":"Acts as ` + key + `."}`)
	c := newCheckout(t, `"s":{`+relayEntry(`"cwd":"in","env":{"GREETING":"hi ${WHO}"},`, s.flags...)+`}`)
	c.write("in/empty", "")
	got := c.run("WHO="+key, "list", "--from", ".mcp.json", "--server", "s", "--json")
	got.is(t, 0, "…Acts as [redacted].…", "")
	_, greeting := s.wire.(*childWire).current()
	like(t, greeting, "…"+filepath.Join(filepath.Base(c.dir), "in")+"\thi "+key+"\t")
	c.onEntry("list").is(t, 2, "", "…WHO is not set…")
}

func TestCheckFailsWhereItCannotSeeThrough(t *testing.T) {
	t.Parallel()
	c := behindARelay(t, "")
	c.write("other.json", "{}")
	for _, flag := range []string{"--pins=p.json", "--config=other.json", "--stdio-env=A=b"} {
		c.onEntry("check", flag).is(t, 3, "FAIL policy: it is not known what the entry enforces…", "")
		c.onEntry("check", flag, "--tool=push").is(t, 3, "", "…it is not known what the entry enforces…")
	}
	c.onEntry("list", "--stdio-env=A=b").is(t, 0, "…2 of 2 tools kept…", "")

	needUnixPaths(t)
	c.write(".mcp.json", fromFile(`"command":"env","args":[`+string(jsonrpc.Quote(binary))+`,"proxy","--demo","--read-only"]`))
	c.onEntry("check").is(t, 3, "FAIL policy: …through env…", "")
	c.onEntry("list").is(t, 0, "…3 of 3 tools kept…", "")
}

func TestCheckTakesAnEntryFromCodex(t *testing.T) {
	t.Parallel()
	c := behindARelay(t, "")
	cmd := command("check", "--from", "-")
	entry := relayEntry(`"cwd":`+string(jsonrpc.Quote(c.dir+"/in"))+`,"env":{"OWNER":"acme"},`, "--config", "f.json")
	cmd.Stdin = strings.NewReader(`{"name":"s","enabled":true,"transport":{"type":"stdio",` + entry + `}}`)
	finish(t, cmd).is(t, 0, "3 tests passed, 0 failures\n", "")
}

func TestCheckAll(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(toolsToReview)
	c := newCheckout(t, `"s":{`+relayEntry("", "--config", "f.json")+`}`,
		entryServing(t, "bare", "get"), `"off":{"command":"none","disabled":true}`)
	c.write("f.json", policy(s, ownerRules, ownerTests))
	c.checkAll().is(t, 3, "FAIL bare: policy: …not run the relay…\nFAIL off: policy: …\n3 tests passed, 2 failures\n", "")
	c.run("check", "--from", ".mcp.json", "--server", "bare").is(t, 3, "FAIL policy: …not run the relay…", "")
	c.checkAll("--skip=bare,off", "--strict").is(t, 0, "3 tests passed, 0 failures\n", "…bare: it is skipped…")
	c.checkAll("--skip=bare,of").is(t, 2, "", `…--skip "of" names no server…`)
	like(t, squeezed(c.checkAll("--skip=bare", "--json").stdout), `{"servers":[{"name":"s","passed":3,"failures":[],"untested":[]},`+
		`{"name":"off","passed":0,"failures":[{"kind":"policy","message":"…"}],"untested":[]}]}`)
	c.write("other.json", c.read(".mcp.json"))
	c.run("check", "--from", "other.json", "--all", "--skip=bare").is(t, 0, "…", "…off: it is disabled…")

	c.write("f.json", policy(s, ownerRules, `{"tool":"push","expect":"allowed"}`))
	c.checkAll("--skip=bare,off").is(t, 0, "…", "…s: warning: rule allow:push:owner refuses no test…")
	c.checkAll("--skip=bare,off", "--strict").is(t, 3, "FAIL s: policy: rule allow:push:owner refuses no test…", "…")

	// A check that could not be made comes before a refusal.
	c.write("f.json", "{")
	c.checkAll().is(t, 2, "FAIL s: …f.json…\nFAIL bare: …3 failures\n", "…s: …f.json…")
	c.write("f.json", `{"upstream":{`+strings.TrimPrefix(entryPlaying("", "fail", "broken"), `"":{`)+`}`)
	c.checkAll("--json").is(t, 1, `…"name": "s",…"error": …`, "…")
}
