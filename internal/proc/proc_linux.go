package proc

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"
)

const prSetChildSubreaper = 36

// reaper is what this program knows of all its children.
var reaper struct {
	sync.Mutex
	children map[int]*Process

	// A tree is running from its start until End is called, and ending until End returns.
	running, ending int

	// These descendants were there before any of those trees, and so belong to none.
	earlier []int
}

// Adopt makes this process the parent of its orphaned descendants, and reaps
// them as PID 1 must. End can then find a helper that made itself a daemon.
// Even a program that starts no child needs it: it may inherit some.
var Adopt = sync.OnceFunc(func() {
	reaper.children = map[int]*Process{}
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0) // if refused, End has the group
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			reap()
		}
	}()
})

func reap() {
	reaper.Lock()
	defer reaper.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if p := reaper.children[pid]; p != nil {
			delete(reaper.children, pid)
			if p.sharesTerminal {
				shareInterrupt(status)
			}
			p.err = exitError(status)
			close(p.Exited)
		}
	}
}

func exitError(status syscall.WaitStatus) error {
	switch {
	case status.Signaled():
		return fmt.Errorf("signal: %v", status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Errorf("exit status %d", status.ExitStatus())
	}
	return nil
}

func (p *Process) start(cmd *exec.Cmd) error {
	Adopt()
	reaper.Lock()
	defer reaper.Unlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	p.pid = cmd.Process.Pid
	reaper.children[p.pid] = p
	return cmd.Process.Release()
}

// tree tells the child's descendants from this program's other ones.
type tree struct {
	sharesTerminal bool // the child started in this program's group
}

// isolate gives the child a session of its own, where job control cannot stop it.
// But only the foreground group can ask for a passphrase, so there the child stays
// in that group, provided that its orphans can be found without one of its own.
func (t *tree) isolate(cmd *exec.Cmd) {
	reaper.Lock()
	defer reaper.Unlock()
	t.sharesTerminal = foregroundGroup() == syscall.Getpgrp()
	if reaper.running+reaper.ending == 0 {
		reaper.earlier = nil
		if t.sharesTerminal {
			reaper.earlier = descendants(os.Getpid())
		}
	}
	reaper.running++
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !t.sharesTerminal, Pdeathsig: syscall.SIGKILL}
}

// beginEnd says that the tree no longer needs to be spared.
func (*tree) beginEnd() {
	reaper.Lock()
	defer reaper.Unlock()
	reaper.running--
	reaper.ending++
}

func (t *tree) untrack() {
	reaper.Lock()
	reaper.ending--
	reaper.Unlock()
	if t.sharesTerminal {
		reap() // a zombie would keep its group alive
		reclaimTerminal()
	}
}

// strays lists the child's live descendants outside its process group. Nothing tells
// whose an orphan is, so the orphans are left to the last tree to end.
func (p *Process) strays() []int {
	reaper.Lock()
	defer reaper.Unlock() // no child starts meanwhile
	root := p.pid
	var strays []int
	if reaper.running == 0 {
		root = os.Getpid()
	} else if p.sharesTerminal && reaper.children[p.pid] == p {
		strays = []int{p.pid} // it has no group of its own
	}

	// What shares this program's group came from the shell that started it, unless
	// the child shares it too.
	ownGroup := syscall.Getpgrp()
	belongs := func(m member) bool {
		mayBeTheChilds := p.sharesTerminal && !slices.Contains(reaper.earlier, m.pid)
		return m.group != ownGroup || mayBeTheChilds
	}
	for _, m := range family(root, belongs) {
		if m.group != p.pid {
			strays = append(strays, m.pid)
		}
	}
	return strays
}
