package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// taking returns a tool with these arguments, each a string.
func taking(tool string, names ...string) string {
	properties := `"` + strings.Join(names, `":{"type":"string"},"`) + `":{"type":"string"}`
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"properties":{%s}}}`, tool, properties)
}

func TestListShowsLimitsAndFreeArguments(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(toolsToReview)
	flags := s.with("--allow-arg=push:owner=acme", "--arg-under=push:branch?=ai", "--exclude=move")
	const push = "\npush  branch under ai (optional); owner = acme\n  free: files.content files.path parameters.* remoteBranch\n"
	list(t, flags...).is(t, 0, "…MARK…"+push+"\n…allow:push:owner = acme\n…", "")
	got := list(t, append(flags, "--args")...)
	got.is(t, 0, "test 1.0 (MCP 2025-11-25)\n"+push+"write\n  free: path\n\n…", "")
	like(t, squeezed(list(t, append(flags, "--args", "--json")...).stdout),
		`…"arguments":[{"name":"branch","rules":["under:push:branch"]},{"name":"files.content","rules":[]},…`)

	list(t, s.with("--deny-arg=push:files=.env", "--arg-under=push:files.path=docs")...).is(t, 0,
		"…\npush  files without .env; files.path under docs\n  free: branch owner parameters.* remoteBranch\n…", "")
}

func TestMoreThanTwelveNarrowedToolsNeedArgs(t *testing.T) {
	t.Parallel()
	var tools []string
	for i := range 13 {
		tools = append(tools, taking(fmt.Sprint("t", i), "owner", "bcc"))
	}
	flags := newServer(t, "http").serve(strings.Join(tools, ",")).with("--allow-arg=owner=acme")
	for flag, want := range map[string]int{"--show=all": 0, "--exclude=t0": 12, "--args": 13} {
		if got := strings.Count(list(t, append(flags, flag)...).stdout, "free: bcc"); got != want {
			t.Errorf("with %s, %d tools show bcc, want %d", flag, got, want)
		}
	}
}

func TestListNamesFreeArgumentsNearALimitedOne(t *testing.T) {
	t.Parallel()
	limited := []string{"branch", "cache", "entry_id", "status", "userName", "key-type", "number"}
	tools := []string{
		taking("limited", limited...),
		taking("near", "remoteBranches", "HTTPCaches", "old-entries", "statuses", "USER", "number"),
		taking("far", "id", "IDs", "fileName", "api_keys", "mimeType", "page_number", "brancher"),
		`{"name":"deep","inputSchema":{"properties":{"branch":{"properties":{"x":{}}},"a":{"properties":{"cache":{}}}}}}`,
	}
	for i := range 5 {
		tools = append(tools, taking(fmt.Sprint("t", i), "status", []string{"x", "user"}[min(i, 1)]))
	}
	s := newServer(t, "http").serve(strings.Join(tools, ","))
	list(t, s.with("--forbid-arg=limited:"+strings.Join(limited, ","))...).is(t, 0, `…near a limited one:
  HTTPCaches: near
  USER: near
  a.cache: deep
  number: near
  old-entries: near
  remoteBranches: near
  status: t0, t1, t2, and 2 more
  statuses: near
  user: t1, t2, t3, t4
  This is a guess by name. To see every free argument, pass --args.
…`, "")
}

func TestListFindsADeleteActionBehindARefOrAUnion(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(
		`{"name":"a","inputSchema":{"$defs":{"d":{"enum":["get","delete"]}},"properties":{"do":{"$ref":"#/$defs/d"}}}},` +
			`{"name":"b","inputSchema":{"properties":{"do":{"anyOf":[{"const":"get"},{"const":"delete"}]}}}}`)
	list(t, s.flags...).is(t, 0, "…2 kept tools with an action such as delete or remove:\n  a  b\n…", "")
}

func TestEachHelpHasTheRulesFirstAndFits(t *testing.T) {
	t.Parallel()
	helps := []string{finish(t, minimalCommand(t, "--help")).stdout}
	for _, name := range []string{"list", "check", "proxy", "init", "pin"} {
		helps = append(helps, run(t, name, "--help").stdout)
	}
	for _, help := range helps {
		like(t, help, "…\nRules (…\nRules on arguments…\nServer:…--stdio-cwd…")
	}
	for _, name := range []string{"login", "logout"} {
		helps = append(helps, run(t, name, "-h").stdout)
	}
	helps = append(helps, run(t, "--help").stdout)
	for line := range strings.SplitSeq(strings.Join(helps, ""), "\n") {
		if len(line) > 80 {
			t.Errorf("%d columns: %s", len(line), line)
		}
	}
}
