//go:build unix

package proc

import "syscall"

const (
	probe     = syscall.Signal(0)
	terminate = syscall.SIGTERM
	kill      = syscall.SIGKILL
)

func (*tree) track(int) {}

// signalTree signals the child's group, and the descendants that left it where
// the system can name them. It reports whether there was any process to signal.
func (p *Process) signalTree(sig syscall.Signal) bool {
	strays := p.strays() // first: the signal may cut the way to them
	found := syscall.Kill(-p.pid, sig) == nil
	for _, pid := range strays {
		found = syscall.Kill(pid, sig) == nil || found
	}
	return found
}
