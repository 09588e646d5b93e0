package e2e

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"
)

func init() {
	roles["idler"] = func([]string) { time.Sleep(2 * patience) }
	// forker leaves a daemon as an orphan, and writes its pid to a file.
	roles["forker"] = func(args []string) {
		daemon := exec.Command(self, "play", "idler")
		daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		_ = daemon.Start()
		_ = os.WriteFile(args[0], []byte(strconv.Itoa(daemon.Process.Pid)), 0o600)
	}
	roles["bridge with a daemon"] = func(args []string) {
		_ = exec.Command(self, "play", "forker", args[1]).Run()
		helper := exec.Command(self, "play", "idler")
		_ = helper.Start()
		_ = os.WriteFile(args[1]+".helper", []byte(strconv.Itoa(helper.Process.Pid)), 0o600)
		bridge(args)
	}
}

func TestEndingOneServerSparesAnother(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	quick, slow := newServer(t, "stdio"), newServer(t, "stdio")
	quickList := quick.serveHolding("", "tools/list", 1)
	slowList := slow.serveHolding("", "tools/list", 1)
	entry := func(name string, s *server) string {
		return entryPlaying(name, "bridge with a daemon", s.flags[len(s.flags)-1], dir+"/"+name)
	}
	project := newCheckout(t, entry("quick", quick), entry("slow", slow))
	c := start(t, command("list", "--all", "--from", project.dir+"/.mcp.json"))
	held := take(t, slowList, "the slow server's list")
	first := take(t, quickList, "the quick server's list")
	quick.answer(first, `{"tools":[`+named("a")+`]}`)
	// The server exits by itself, but only the relay ends its helper.
	eventually(t, "the quick server's helper to end", func() bool { return !isRunning(readFile(t, dir+"/quick.helper")) })
	if !isRunning(readFile(t, dir+"/slow")) {
		t.Error("the slow server's daemon ended with the quick server")
	}
	slow.answer(held, `{"tools":[`+named("b")+`]}`)
	like(t, c.next()+c.next()+c.next()+c.next(), "SERVER…quick …slow …")
	c.exits(0)
	for _, name := range []string{"quick", "slow", "slow.helper"} {
		if isRunning(readFile(t, dir+"/"+name)) {
			t.Errorf("the process of %s outlived the command", name)
		}
	}
}
