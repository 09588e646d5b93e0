package proc

import (
	"errors"
	"os"
	"syscall"
)

// foregroundGroup returns the group that has this program's terminal, or -1.
func foregroundGroup() int {
	if self := stat("self"); self.foreground > 0 && procIsOurs() {
		return self.foreground
	}
	return -1
}

// reclaimTerminal takes the terminal back from a group that has ended. An
// interactive shell takes it, and cannot return it when it is killed.
func reclaimTerminal() {
	group := foregroundGroup()
	if group < 0 || !errors.Is(syscall.Kill(-group, probe), syscall.ESRCH) {
		return
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return
	}
	defer func() { _ = terminal.Close() }()
	// The system call needs unsafe, but ForkExec makes it on the way to the exec,
	// which then fails as intended: there is no program.
	foreground := &syscall.SysProcAttr{Foreground: true, Pgid: syscall.Getpgrp(), Ctty: int(terminal.Fd())}
	_, _ = syscall.ForkExec("", nil, &syscall.ProcAttr{Sys: foreground})
}

// shareInterrupt interrupts this program if Ctrl-C ended its child. The key misses
// this program while a shell has the terminal, and the child would be started again.
func shareInterrupt(status syscall.WaitStatus) {
	const byShell = 128 + int(syscall.SIGINT)
	if status.Signal() == syscall.SIGINT || status.ExitStatus() == byShell {
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
	}
}
