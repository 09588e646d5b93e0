package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheBinaryGivesMemoryBackAfterALargeFrame(t *testing.T) {
	t.Parallel()
	c := start(t, command("GODEBUG=gctrace=1", "proxy", "--demo")).handshake()
	c.ask(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":%q}}`, strings.Repeat("x", 1<<20)), result(1, "{}"))
	eventually(t, "a forced collection", func() bool { return strings.Contains(c.stderr.String(), "(forced)") })
	c.end(0)
}
