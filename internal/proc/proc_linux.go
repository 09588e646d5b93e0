package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
)

const prSetChildSubreaper = 36

var reaper struct {
	sync.Mutex
	children map[int]*Process // nil until Adopt
}

// Adopt makes this process the parent of its orphaned descendants, and reaps
// them as PID 1 must. End can then find a helper that made itself a daemon.
// It is for a program that runs one tree at a time, and only through Start.
func Adopt() {
	reaper.Lock()
	defer reaper.Unlock()
	reaper.children = map[int]*Process{}
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0) // if refused, End has the group
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			reap()
		}
	}()
}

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
			p.finish(exitError(status))
		}
	}
}

func exitError(status syscall.WaitStatus) error {
	switch {
	case status.Signaled():
		return errors.New("signal: " + status.Signal().String())
	case status.ExitStatus() != 0:
		return fmt.Errorf("exit status %d", status.ExitStatus())
	}
	return nil
}

func (p *Process) start(cmd *exec.Cmd) error {
	reaper.Lock()
	defer reaper.Unlock()
	if reaper.children == nil {
		return p.startAndWait(cmd)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.pid = cmd.Process.Pid
	reaper.children[p.pid] = p
	return cmd.Process.Release()
}

func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// strays lists the child's live descendants outside its process group.
func (p *Process) strays() []int {
	reaper.Lock()
	root := p.pid
	if reaper.children != nil {
		root = os.Getpid()
	}
	reaper.Unlock()

	// What shares this program's group came from the shell that started it.
	ownGroup := syscall.Getpgrp()
	var strays []int
	for _, m := range family(root, func(m member) bool { return m.group != ownGroup }) {
		if m.group != p.pid {
			strays = append(strays, m.pid)
		}
	}
	return strays
}

func descendants(root int) (pids []int) {
	for _, m := range family(root, func(member) bool { return true }) {
		pids = append(pids, m.pid)
	}
	return pids
}

type member struct{ pid, group int }

// family lists the live descendants of root, along the lines that belong.
func family(root int, belongs func(member) bool) (found []member) {
	// A /proc that was mounted for another PID namespace names other processes.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	children := childrenByParent()
	for queue := children[root]; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; belongs(next) {
			found, queue = append(found, next), append(queue, children[next.pid]...)
			delete(children, next.pid)
		}
	}
	return found
}

func childrenByParent() map[int][]member {
	children := map[int][]member{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// After "pid (name)" come the state, the parent and the group.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 2 && fields[0][0] != 'Z' {
			parent, _ := strconv.Atoi(string(fields[1]))
			group, _ := strconv.Atoi(string(fields[2]))
			children[parent] = append(children[parent], member{pid, group})
		}
	}
	return children
}
