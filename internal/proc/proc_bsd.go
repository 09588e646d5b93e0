//go:build unix && !linux

package proc

import (
	"os/exec"
	"syscall"
)

// Adopt does nothing here: only Linux can make a process the parent of orphans.
func Adopt() {}

func (p *Process) start(cmd *exec.Cmd) error { return p.startAndWait(cmd) }

func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func (p *Process) strays() []int { return nil }

func descendants(int) []int { return nil }
