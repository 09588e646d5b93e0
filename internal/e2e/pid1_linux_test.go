package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func asPID1() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
	}
}

func childrenOf(pid int) (count int) {
	lists, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range lists {
		stat, _ := os.ReadFile(path)
		if fields := strings.Fields(string(stat)); len(fields) > 3 && fields[3] == fmt.Sprint(pid) {
			count++
		}
	}
	return count
}

// With a URL the relay starts nothing, but a container's entry script may leave it children.
func TestARelayThatStartsNoChildStillReaps(t *testing.T) {
	t.Parallel()
	r, w, err := os.Pipe()
	must(t, err)
	cmd := command(newProvider(t, "http").args("proxy")...)
	cmd.Args = append([]string{"sh", "-c", `(read -r line <&3) >&- 2>&- & exec "$@"`, "sh", cmd.Path}, cmd.Args[1:]...)
	cmd.Path, cmd.ExtraFiles = "/bin/sh", []*os.File{r}
	start(t, cmd).ask("[]", "…a batch must hold…")
	like(t, fmt.Sprint(childrenOf(cmd.Process.Pid)), "1")
	must(t, r.Close())
	must(t, w.Close())
	eventually(t, "the script's child to be reaped", func() bool { return childrenOf(cmd.Process.Pid) == 0 })
}

func TestAsPID1(t *testing.T) {
	t.Parallel()
	probe := command("--version")
	if probe.SysProcAttr = asPID1(); probe.Run() != nil {
		t.Skip("this system allows no PID namespace")
	}
	// The server leaves 20 orphans, names its parent, and says when SIGTERM comes.
	cmd := command("proxy", "--", "sh", "-c", `trap 'echo terminated >&2; exit' TERM
		for i in $(seq 20); do (true &); done
		echo '{"jsonrpc":"2.0","method":"'$PPID'"}'; while :; do read -r line; done`)
	cmd.SysProcAttr = asPID1()
	c := start(t, cmd)
	like(t, open(c.next()).Method, "1")
	eventually(t, "the orphans to be reaped", func() bool { return childrenOf(cmd.Process.Pid) == 1 })
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	c.exits(0)
	like(t, c.stderr.String(), "…terminated…")
}
