//go:build unix && !linux

package proc

import (
	"os/exec"
	"syscall"
)

func (p *Process) start(cmd *exec.Cmd) error { return p.startAndWait(cmd) }

// tree holds nothing: a process group needs no handle.
type tree struct{}

// isolate gives the child a group, which alone finds its descendants here, and a
// session, since job control stops a background group that uses the terminal.
func (*tree) isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func (*tree) untrack() {}

func (p *Process) strays() []int { return nil }

func descendants(int) []int { return nil }

func (*tree) beginEnd() {}
