// Package proc starts child processes and ends them with all that they started.
package proc

import (
	"context"
	"os"
	"os/exec"
	"time"
)

// Process is a started child.
type Process struct {
	// Exited is closed when the child itself has exited.
	Exited chan struct{}

	tree
	pid int
	err error
}

// Start starts cmd, whose standard streams must be files or nil. Every child of
// this program starts here, so that its exit is not mistaken for an orphan's.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{Exited: make(chan struct{})}
	err := p.start(cmd)
	return p, err
}

// StartTree is Start for a child that will be ended with End.
func StartTree(cmd *exec.Cmd) (*Process, error) {
	p := &Process{Exited: make(chan struct{})}
	p.isolate(cmd)
	if err := p.start(cmd); err != nil {
		p.beginEnd()
		p.untrack()
		return nil, err
	}
	p.track(p.pid)
	return p, nil
}

// Err waits for the exit, and returns nil if its status was 0.
func (p *Process) Err() error {
	<-p.Exited
	return p.err
}

// End asks the child's whole tree to stop, and kills what is left after grace
// or once ctx is done. Call it once.
func (p *Process) End(ctx context.Context, grace time.Duration) {
	p.beginEnd()
	defer p.untrack()
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	for left := p.signalTree(terminate); left && ctx.Err() == nil; left = p.signalTree(probe) {
		time.Sleep(5 * time.Millisecond)
	}
	// Again, because a process may fork between a look and the signal.
	for tries := 0; tries < 10 && p.signalTree(kill); tries++ {
		time.Sleep(5 * time.Millisecond)
	}
}

// Kill ends a child that came from Start, unless it has exited, and its
// descendants where the system can name them. Such a child has no group of its
// own, since it may need the terminal.
func (p *Process) Kill() {
	select {
	case <-p.Exited:
		return
	default:
	}
	for _, pid := range append(descendants(p.pid), p.pid) {
		if process, err := os.FindProcess(pid); err == nil {
			_ = process.Kill()
			_ = process.Release()
		}
	}
}
