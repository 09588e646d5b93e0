package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func check(t *testing.T, shared []string, own ...string) outcome {
	t.Helper()
	return run(t, slices.Concat([]string{"check"}, own, shared)...)
}

func TestCheckSaysWhichRuleDecidesAndCallsNothing(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		s := newServer(t, transport).serve(toolsWithArguments)
		log := t.TempDir() + "/audit.jsonl"
		flags := s.with("--allow-arg", "label:owner=acme", "--exclude", "move", "--audit-log", log)
		check(t, flags, "--tool", "label", "--args", `{"owner":"acme"}`).is(t, 0, "allowed…allow:label:owner…", "")
		check(t, flags, "--tool", "label", "--args", `{"owner":"other"}`).is(t, 3, "refused…allow:label:owner…acme…", "")
		check(t, flags, "--tool", "label").is(t, 0, "allowed…allow:label:owner…", "")
		check(t, flags, "--tool", "move").is(t, 3, "refused…exclude:move…", "")
		check(t, flags, "--tool", "absent").is(t, 3, "refused…does not list…", "")
		s.served("tools/call label", 0)
		if written, _ := os.ReadFile(log); len(written) > 0 {
			t.Errorf("the audit log has %s", written)
		}
	})
}

func TestCheckAgreesWithTheProxy(t *testing.T) {
	t.Parallel()
	flags := newServer(t, "http").serve(toolsWithArguments).with("--allow-arg", "label:owner=acme")
	for _, test := range []struct{ arguments, ruling string }{
		{` {"owner" : "\u0061cme"} `, `"allowed":true…`},
		{`{}`, `"allowed":false,"rule":"allow:label:owner","argument":"owner",…`},
		{`null`, `"allowed":false,"rule":"allow:label:owner","argument":"owner",…`},
		{`["acme"]`, `"allowed":false,…`},
		{`{"owner":"acme","owner":"acme"}`, `"allowed":false,…"argument":"owner",…`},
		{`{"owner":"acme","Owner":"b"}`, `"allowed":false,…"argument":"Owner",…`},
	} {
		got := check(t, flags, "--json", "--tool", "label", "--args", test.arguments)
		like(t, withoutSpace(got.stdout), `{"tool":"label",`+test.ruling)
		var ruling struct {
			Allowed bool
			Message string
		}
		must(t, json.Unmarshal([]byte(got.stdout), &ruling))
		code, answer := 0, ran(1, "label")
		if !ruling.Allowed {
			quoted := string(jsonrpc.Quote(ruling.Message))
			code, answer = 3, refusal(1, quoted[1:len(quoted)-1])
		}
		got.is(t, code, "…", "")
		c := proxy(t, flags...).handshake()
		c.ask(callLabel(1, test.arguments), answer)
		c.end(0)
	}
}

func TestCheckUsage(t *testing.T) {
	t.Parallel()
	demo := []string{"--demo"}
	check(t, demo, "--args", "{}").is(t, 2, "", "…--tool…")
	for _, written := range []string{"", "{path:docs}", `{} {}`, `{},"name":"other"`, "\"\xff\""} {
		check(t, demo, "--tool", "docs_read", "--args", written).is(t, 2, "", "…--args is not…\nhint: …")
	}
	check(t, demo, "--tool", "docs_read", "--args", "{\r\n}\n").is(t, 0, "allowed…", "")

	// Exit 0 would seem to speak for both.
	check(t, demo, "--tool", "absent", "--tool", "docs_read").is(t, 2, "", "…--tool is given twice…")
	check(t, demo, "--tool", "docs_read", "--args", "[]", "--args", "{}").is(t, 2, "", "…--args is given twice…")
}
