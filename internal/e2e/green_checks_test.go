package e2e

import (
	"testing"
)

// These tests hold that a check is never green for a policy that does not filter as it is written.

func TestCheckAllFailsAnUnfilteredEntryWhateverStandsBesideIt(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, entryServing(t, "s", "get", "drop"))
	c.write("f.json", `{"filter":{"exclude":["drop"]},"tests":[{"tool":"drop","expect":"hidden"}]}`)
	c.onEntry("check", "--config", "f.json").is(t, 0, "1 test passed, 0 failures\n", "")
	c.checkAll("--config", "f.json").is(t, 3, "FAIL s: policy: the entry does not run the relay…0 tests passed, 1 failure\n", "")
}

func TestCheckFailsAPolicyThatProxyRefusesThoughToolsAreKept(t *testing.T) {
	t.Parallel()
	s, c := newServer(t, "http").serve(toolsToReview), newCheckout(t)
	const misspelled = `"arguments":[{"tools":["psuh"],"allow":{"owner":["acme"]}}]`
	c.verify(policy(s, misspelled, `{"tool":"move","expect":"allowed"}`)).is(t, 3, "FAIL policy: …psuh…1 test passed, 1 failure\n", "…")
	relay := c.proxy("--config", "f.json").handshake()
	relay.ask(call(1, "move"), anyError(1)+"psuh…")
	s.served("tools/call move", 0)
}

func TestAnEntryStaysStrictWithFlagsBesideIt(t *testing.T) {
	t.Parallel()
	c := newCheckout(t, `"s":{`+relayEntry("", "--demo", "--strict", "--exclude", "no_such_tool")+`}`)
	c.onEntry("list", "--names-only").is(t, 3, "…", "…strict: …no_such_tool…")
	c.onEntry("list", "--names-only", "--read-only").is(t, 3, "…", "…strict: …no_such_tool…")
}
