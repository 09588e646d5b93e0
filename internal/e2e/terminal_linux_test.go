package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// terminal is a shell script that runs on a pty. The shell has no job control, so
// it mends nothing that the relay leaves wrong.
type terminal struct {
	t      *testing.T
	keys   io.Writer
	screen lockedBuffer
}

func onTerminal(t *testing.T, script string) *terminal {
	for _, program := range []string{"script", "bash"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs " + program)
		}
	}
	term := &terminal{t: t}
	cmd := exec.Command("script", "-qc", "trap : INT\n"+script+"\necho ready; read -r line; echo \"read $line\"", os.DevNull)
	cmd.Dir = t.TempDir()
	cmd.Env = append(command().Env, "SHELL=/bin/sh", "HOME="+cmd.Dir, "RELAY="+binary)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &term.screen, &term.screen, time.Second
	var err error
	term.keys, err = cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Log(term.screen.String())
		}
	})
	return term
}

func (term *terminal) await(words string) {
	term.t.Helper()
	eventually(term.t, words, func() bool { return strings.Contains(term.screen.String(), words) })
}

func (term *terminal) press(keys string) {
	_, err := io.WriteString(term.keys, keys)
	must(term.t, err)
}

// endsCleanly checks that the script can still read the terminal, and that each
// process that it announced as <pid> has gone.
func (term *terminal) endsCleanly() {
	term.t.Helper()
	term.await("ready")
	for _, announced := range strings.Split(term.screen.String(), "<")[1:] {
		if pid, _, _ := strings.Cut(announced, ">"); isRunning(pid) {
			term.t.Errorf("process %s outlived the relay", pid)
		}
	}
	term.press("this\n")
	term.await("read this")
}

// orphans starts two helpers that lose their parent and ignore signals.
const orphans = `(trap "" INT TERM HUP; sleep 100 & echo "<$!>"; setsid sleep 100 & echo "<$!>") >/dev/tty; `

func TestAChildCanAskOnTheTerminal(t *testing.T) {
	t.Parallel()
	term := onTerminal(t, `"$RELAY" list -- sh -c '`+orphans+`echo Passphrase >/dev/tty; read -r word </dev/tty; exec "$RELAY" proxy --demo --exclude "$word"'`)
	term.await("Passphrase")
	term.press("docs_read\n")
	term.await("docs_delete")
	term.endsCleanly()
}

func TestAnInteractiveShellCanBeTheChild(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"that ends by itself": `"$RELAY" list -- bash -ic '"$RELAY" proxy --demo'`,
		"that must be killed": `"$RELAY" list -- bash -ic '` + orphans + `"$RELAY" proxy --demo; while :; do sleep 100; done'`,
		"in the background":   `set -m; "$RELAY" list -- bash -ic '"$RELAY" proxy --demo' & wait`,
		"with no terminal":    `setsid -w "$RELAY" list -- bash -ic '"$RELAY" proxy --demo'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			term := onTerminal(t, script)
			term.await("docs_search")
			term.endsCleanly()
		})
	}
}

func TestCtrlCEndsListAndItsChild(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"sh -c", "bash -ic"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			term := onTerminal(t, `"$RELAY" list --timeout 1h -- `+shell+` '`+orphans+`sh -c "echo waiting >/dev/tty; exec sleep 100"'`)
			term.await("waiting")
			term.press("\x03")
			term.endsCleanly()
		})
	}
}

func TestWhatTheShellStartedIsSparedOnATerminal(t *testing.T) {
	t.Parallel()
	term := onTerminal(t, `sh -c 'sleep 100 & echo $! >pid; exec "$RELAY" list -- "$RELAY" proxy --demo'; kill $(cat pid) && echo spared`)
	term.await("spared")
	term.endsCleanly()
}
