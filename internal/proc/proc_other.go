//go:build !linux

package proc

import "os/exec"

// Adopt does nothing here: only Linux can make a process the parent of orphans.
func Adopt() {}

func (p *Process) startAndWait(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	p.pid = cmd.Process.Pid
	go func() {
		p.err = cmd.Wait()
		close(p.Exited)
	}()
	return nil
}
