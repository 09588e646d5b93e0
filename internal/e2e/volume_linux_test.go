package e2e

import (
	"fmt"
	"os"
	"syscall"
	"testing"
)

func TestAVolumeThatCannotBeWrittenHasAHint(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o555))
	for _, args := range [][]string{
		{"pin", "--demo", "--pins", dir + "/pins.json"},
		{"proxy", "--demo", "--audit-log", dir + "/audit.jsonl"},
	} {
		user, cmd := os.Getuid(), command(args...)
		if user == 0 {
			// Root can write anything, until it is another user in a namespace.
			user = 65532
			cmd.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  syscall.CLONE_NEWUSER,
				UidMappings: []syscall.SysProcIDMap{{ContainerID: user, Size: 1}},
			}
			probe := command("--version")
			if probe.SysProcAttr = cmd.SysProcAttr; probe.Run() != nil {
				t.Skip("this system allows no user namespace")
			}
		}
		got := finish(t, cmd)
		got.is(t, 2, "…", fmt.Sprintf("…permission denied…user %d must be able to write…", user))
	}
}
