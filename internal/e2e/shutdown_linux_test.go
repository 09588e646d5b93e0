package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"
)

func init() {
	// launcher starts two helpers, one of which makes itself a daemon. All three
	// announce themselves, read nothing, and ignore signals.
	roles["launcher"] = func(args []string) {
		signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGPIPE)
		for _, daemon := range []bool{false, true} {
			if len(args) == 0 {
				helper := exec.Command(self, "play", "launcher", "helper")
				helper.Stdout, helper.Stderr, helper.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Setsid: daemon}
				_ = helper.Start()
			}
		}
		fmt.Printf(`{"jsonrpc":"2.0","method":"%d"}`+"\n", os.Getpid())
		time.Sleep(2 * patience)
	}
}

func isRunning(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestNoProcessIsLeftBehind(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*client){
		"end of stdin":  func(c *client) { _ = c.stdin.Close() },
		"SIGINT":        func(c *client) { _ = c.cmd.Process.Signal(syscall.SIGINT) },
		"SIGTERM":       func(c *client) { _ = c.cmd.Process.Signal(syscall.SIGTERM) },
		"closed stdout": func(c *client) { _ = c.stdout.Close() },
		"end of stdin behind a full pipe": func(c *client) {
			c.send(call(1, strings.Repeat("x", 4<<20)))
			c.send(request(2, "ping"))
			_ = c.stdin.Close()
			got := c.next() + c.next()
			like(c.t, got, "…"+failure(1, -32603, "shutting down")+"…")
			like(c.t, got, "…"+failure(2, -32603, "shutting down")+"…")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := proxy(t, append([]string{"--"}, play("launcher")...)...)
			pids := []string{open(c.next()).Method, open(c.next()).Method, open(c.next()).Method}
			end(c)
			c.exits(0)
			for _, pid := range pids {
				if isRunning(pid) {
					t.Errorf("process %s outlived the relay", pid)
				}
			}
		})
	}
}

func TestASecretSourceThatHangsIsEnded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, syscall.Mkfifo(dir+"/fifo", 0o600))
	start := func(source string, flags ...string) *client {
		config := writeFile(t, dir+"/filter.json", `{"upstream":{"url":"http://127.0.0.1","headers":{"A":`+source+`}}}`)
		return proxy(t, append(flags, "--config", config)...)
	}
	c := start(`{"file":"fifo"}`, "--timeout", "50ms")
	c.ask(initialize, failure(0, -32603, "was not read within 50ms"))
	c.end(2)

	c = start(`{"command":["sh","-c","sleep 100 & echo $! > fifo; wait"]}`)
	pid := strings.TrimSpace(readFile(t, dir+"/fifo"))
	must(t, c.cmd.Process.Signal(syscall.SIGTERM))
	c.exits(2)
	eventually(t, "the command's child to end", func() bool { return !isRunning(pid) })
}

func TestUnreadNotificationsDoNotHoldUpTheExit(t *testing.T) {
	t.Parallel()
	unread, stdout, err := os.Pipe()
	must(t, err)
	defer func() { _, _ = unread.Close(), stdout.Close() }()
	cmd := command("proxy", "--", "yes", `{"jsonrpc":"2.0","method":"notifications/message"}`)
	cmd.Stdout = stdout
	must(t, cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	must(t, cmd.Wait())
}

func TestAnExitIsNoticedWhileAGrandchildHoldsStdout(t *testing.T) {
	t.Parallel()
	c := proxy(t, "--", "sh", "-c", `sleep 100 & read -r a; read -r b; echo '`+result(1, "{}")+`'; exit 3`)
	c.send(request(1, "ping"))
	c.ask(request(2, "ping"), result(1, "{}"))
	c.expect(failure(2, -32603, "exit status 3"))
	c.end(0)
}
