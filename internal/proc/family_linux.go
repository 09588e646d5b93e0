package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

func descendants(root int) (pids []int) {
	for _, m := range family(root, func(member) bool { return true }) {
		pids = append(pids, m.pid)
	}
	return pids
}

// member is a process, as /proc tells of it.
type member struct {
	pid, parent, group int
	foreground         int // the group that has its terminal
}

// family lists the live descendants of root, along the lines that belong.
func family(root int, belongs func(member) bool) (found []member) {
	if !procIsOurs() {
		return nil
	}
	children := map[int][]member{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err == nil {
			m := stat(entry.Name())
			children[m.parent] = append(children[m.parent], m)
		}
	}
	for queue := children[root]; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; belongs(next) {
			found, queue = append(found, next), append(queue, children[next.pid]...)
			delete(children, next.pid)
		}
	}
	return found
}

// procIsOurs is false for a /proc that was mounted for another PID namespace, and
// so names other processes.
func procIsOurs() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
}

// stat reads a process's line in /proc. One that has exited gives the zero member,
// which is the child of no process.
func stat(pid string) (m member) {
	line, _ := os.ReadFile("/proc/" + pid + "/stat")
	// The line starts with "pid (name)", and a name may hold any character.
	fields := strings.Fields(string(line[bytes.LastIndexByte(line, ')')+1:]))
	if len(fields) < 6 || fields[0] == "Z" {
		return member{}
	}
	m.pid, _ = strconv.Atoi(pid)
	m.parent, _ = strconv.Atoi(fields[1])
	m.group, _ = strconv.Atoi(fields[2])
	m.foreground, _ = strconv.Atoi(fields[5])
	return m
}
