package proc

import (
	"os"
	"syscall"
)

// OnHangUp calls f once the other end of file has been closed, without reading
// from it. A regular file has no other end, so that is at once.
func OnHangUp(file *os.File, f func()) {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		f()
		return
	}
	watch(file, syscall.EPOLLRDHUP, f)
}

// OnBroken calls f once nobody can read what is written to file.
func OnBroken(file *os.File, f func()) { watch(file, 0, f) }

// Direct is os.Pipe for a busy stream. A read of it waits in the kernel, which wakes
// sooner than the runtime's poller does, but Close cannot interrupt it.
func Direct() (r, w *os.File, err error) {
	var fds [2]int
	if err := syscall.Pipe2(fds[:], syscall.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	return os.NewFile(uintptr(fds[0]), "|0"), os.NewFile(uintptr(fds[1]), "|1"), nil
}

// WidenPipe gives a pipe room for 256 KiB, so that a large frame takes fewer turns.
// Much more would eat into the user's allowance for all pipes.
func WidenPipe(file *os.File) {
	const setPipeSize = 1031
	control(file, func(fd int) { _, _, _ = syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), setPipeSize, 256<<10) })
}

// watch calls f after one of events, a hang-up or an error. It waits in the
// runtime's poller, so it costs no thread.
func watch(file *os.File, events uint32, f func()) {
	fd, err := syscall.EpollCreate1(syscall.EPOLL_CLOEXEC)
	if err != nil {
		return
	}
	control(file, func(watched int) {
		_ = syscall.EpollCtl(fd, syscall.EPOLL_CTL_ADD, watched, &syscall.EpollEvent{Events: events}) // else it never fires
	})
	_ = syscall.SetNonblock(fd, true)
	poller, _ := os.NewFile(uintptr(fd), "epoll").SyscallConn()
	go func() {
		err := poller.Read(func(uintptr) bool {
			n, _ := syscall.EpollWait(fd, make([]syscall.EpollEvent, 1), 0)
			return n > 0
		})
		if err == nil {
			f()
		}
	}()
}

// control lends file's descriptor to f. Unlike Fd, it leaves the mode alone.
func control(file *os.File, f func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) })
	}
}
