package e2e

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

// overAPipeful is more than a pipe holds, even one that has been enlarged.
const overAPipeful = 2 << 20

// unreadRelay is a relay whose stdin has ended, and whose stdout is left to the test.
type unreadRelay struct {
	stdout *os.File
	child  string
	exited chan error
}

// leaveUnread reads only the first byte of a large answer, and ends stdin with
// these frames.
func leaveUnread(t *testing.T, frames string) *unreadRelay {
	s := newServer(t, "stdio")
	unread, stdout, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _ = unread.Close() })
	cmd := command(append([]string{"proxy"}, s.with("--exclude", "delete_repo")...)...)
	cmd.Stdout = stdout
	stdin, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	must(t, stdout.Close())
	_, err = io.WriteString(stdin, request(1, "ping")+"\n")
	must(t, err)
	s.answer(s.next(), padding(overAPipeful))
	must(t, unread.SetReadDeadline(time.Now().Add(patience)))
	_, err = io.CopyN(io.Discard, unread, 1)
	must(t, err)
	_, err = io.WriteString(stdin, frames)
	must(t, err)
	must(t, stdin.Close())
	_, greeting := s.wire.(*childWire).current()
	r := &unreadRelay{unread, strings.Fields(greeting)[0], make(chan error, 1)}
	go func() { r.exited <- cmd.Wait() }()
	return r
}

func (r *unreadRelay) awaitEnd(t *testing.T) {
	t.Helper()
	_ = take(t, r.exited, "the relay to exit")
	if isRunning(r.child) {
		t.Error("the child outlived the relay")
	}
}

// readSlowly takes a little after each pause, and checks that nothing was cut off.
func readSlowly(t *testing.T, pause time.Duration) {
	r := leaveUnread(t, "")
	var got strings.Builder
	for range 5 {
		time.Sleep(pause)
		_, _ = io.CopyN(&got, r.stdout, 64<<10)
	}
	_, _ = io.Copy(&got, r.stdout)
	if want := result(1, padding(overAPipeful))[1:] + "\n"; got.String() != want {
		t.Errorf("the client got %d bytes of %d", got.Len(), len(want))
	}
	r.awaitEnd(t)
}

func TestALateReaderLosesNoAnswerAtTheEnd(t *testing.T) {
	t.Parallel()
	readSlowly(t, 50*time.Millisecond)
}

func TestLongASlowReaderIsNotTakenForNone(t *testing.T) {
	needLong(t)
	t.Parallel()
	readSlowly(t, 3*time.Second)
}

func TestLongAnUnreadStdoutKeepsNoProcessAlive(t *testing.T) {
	needLong(t)
	t.Parallel()
	for name, frames := range map[string]string{
		"a large answer": "",
		// The refusals block the pump that would see stdin end.
		"refusals": strings.Repeat(call(2, "delete_repo")+"\n", 100),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := leaveUnread(t, frames)
			began := time.Now()
			r.awaitEnd(t)
			tookAtMost(t, time.Since(began), 15*time.Second)
		})
	}
}
