package proc

import (
	"bytes"
	"os"
	"strconv"
)

func descendants(root int) (pids []int) {
	for _, m := range family(root, func(member) bool { return true }) {
		pids = append(pids, m.pid)
	}
	return pids
}

type member struct{ pid, group int }

// family lists the live descendants of root, along the lines that belong.
func family(root int, belongs func(member) bool) (found []member) {
	if !procIsOurs() {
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
		if fields := statFields(entry.Name()); len(fields) > 2 && fields[0][0] != 'Z' {
			parent, _ := strconv.Atoi(string(fields[1]))
			group, _ := strconv.Atoi(string(fields[2]))
			children[parent] = append(children[parent], member{pid, group})
		}
	}
	return children
}

// procIsOurs is false for a /proc that was mounted for another PID namespace, and
// so names other processes.
func procIsOurs() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
}

// statFields returns what follows "pid (name)": the state, the parent, the group,
// the session, the terminal, its foreground group, and more.
func statFields(pid string) [][]byte {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
}
