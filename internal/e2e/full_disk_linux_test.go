package e2e

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// fillDisk makes the relay's writes to files fail, until the returned function is called.
func fillDisk(c *client) (free func()) {
	if _, err := exec.LookPath("prlimit"); err != nil {
		c.t.Skip("needs prlimit")
	}
	limit := func(bytes string) {
		must(c.t, exec.Command("prlimit", "--pid", strconv.Itoa(c.cmd.Process.Pid), "--fsize="+bytes+":").Run())
	}
	limit("0")
	return func() { limit("1000000") }
}

func TestARotatedTokenOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	p := signedIn(t)
	c := p.proxy().handshake()
	c.ask(call(1, "get_repo"), ran(1, "get_repo"))
	free := fillDisk(c)
	for id := 2; id <= 3; id++ {
		p.expire()
		c.ask(call(id, "get_repo"), ran(id, "get_repo"))
	}
	like(t, readFile(t, p.storePath()), "…SECRET-refresh-1…")
	free()
	eventually(t, "the token to be saved", func() bool { return strings.Contains(readFile(t, p.storePath()), "refresh-3") })
	c.end(0)
	if n := strings.Count(c.stderr.String(), "warning: cannot save the sign-in"); n != 1 {
		t.Errorf("%d warnings", n)
	}
	p.expire()
	p.run("list", "--oauth", "--names-only").is(t, 0, everyTool, "")
	p.saw(1, "authorization_code refresh_token refresh_token refresh_token")
}

func TestAnUnsavedTokenDoesNotUndoALogout(t *testing.T) {
	t.Parallel()
	p := signedIn(t)
	c := p.proxy().handshake()
	c.ask(call(1, "get_repo"), ran(1, "get_repo"))
	free := fillDisk(c)
	p.expire()
	c.ask(call(2, "get_repo"), ran(2, "get_repo"))
	must(t, os.Remove(p.storePath()))
	free()
	p.expire()
	c.ask(call(3, "get_repo"), ran(3, "get_repo"))
	p.saw(2, "authorization_code refresh_token authorization_code")
}
