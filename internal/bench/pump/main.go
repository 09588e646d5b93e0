// Command pump is the benchmark's baseline: it starts a child, copies bytes both
// ways, and parses nothing.
package main

import (
	"io"
	"os"
	"os/exec"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
)

func main() {
	child := exec.Command(os.Args[1], os.Args[2:]...)
	toChild, _ := child.StdinPipe()
	fromChild, _ := child.StdoutPipe()
	proc.WidenPipe(fromChild.(*os.File)) // as the relay does
	proc.WidenPipe(os.Stdout)
	if err := child.Start(); err != nil {
		panic(err)
	}
	go pump(toChild, os.Stdin)
	pump(os.Stdout, fromChild)
	_ = child.Wait()
}

func pump(to io.WriteCloser, from io.Reader) {
	for buf := make([]byte, 256<<10); ; {
		n, err := from.Read(buf)
		if err != nil {
			_ = to.Close()
			return
		}
		_, _ = to.Write(buf[:n])
	}
}
