package proc

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"syscall"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc/launcher"
)

type signal int

const (
	probe signal = iota
	terminate
	kill
)

var kernel32 = syscall.NewLazyDLL("kernel32.dll")

// tree is a job object, which holds the child and all that it starts.
type tree struct{ job uintptr }

func (p *Process) start(cmd *exec.Cmd) error {
	// A path may lack its extension, which Start would add unseen.
	path := cmd.Path
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(cmd.Dir, path))
	}
	path, _ = exec.LookPath(path)
	extension := strings.ToLower(filepath.Ext(path))
	isBatchFile := extension == ".cmd" || extension == ".bat"
	if cmd.Err == nil && isBatchFile {
		line, err := launcher.Line(path, cmd.Args[1:])
		if err != nil {
			return err
		}
		cmd.Path = filepath.Join(cmp.Or(os.Getenv("SystemRoot"), `C:\Windows`), "System32", "cmd.exe")
		cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: line}
	}
	return p.startAndWait(cmd)
}

func (*tree) isolate(*exec.Cmd) {}

func descendants(int) []int { return nil }

// track puts the child in a job that ends when its handle closes, so also when
// the relay is killed, which is how clients end a server here.
func (t *tree) track(pid int) {
	const (
		extendedLimitInformation = 9
		killOnJobClose           = 0x2000
		setQuotaAndTerminate     = 0x0100 | 0x0001
	)
	// JOBOBJECT_EXTENDED_LIMIT_INFORMATION, as 64-bit systems lay it out.
	limits := &[36]uint32{4: killOnJobClose}
	var pinner runtime.Pinner
	pinner.Pin(limits)
	defer pinner.Unpin()

	t.job, _, _ = kernel32.NewProc("CreateJobObjectW").Call(0, 0)
	_, _, _ = kernel32.NewProc("SetInformationJobObject").Call(t.job, extendedLimitInformation, reflect.ValueOf(limits).Pointer(), uintptr(4*len(limits)))
	if child, err := syscall.OpenProcess(setQuotaAndTerminate, false, uint32(pid)); err == nil {
		_, _, _ = kernel32.NewProc("AssignProcessToJobObject").Call(t.job, uintptr(child))
		_ = syscall.CloseHandle(child)
	}
}

func (t *tree) untrack() { _ = syscall.CloseHandle(syscall.Handle(t.job)) }

// signalTree can only kill, and leaves nothing to wait for.
func (p *Process) signalTree(sig signal) bool {
	if sig == kill {
		_, _, _ = kernel32.NewProc("TerminateJobObject").Call(p.job, 1)
		p.Kill() // in case it could not join the job
	}
	return false
}

func (*tree) beginEnd() {}
