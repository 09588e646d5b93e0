// Command server is the benchmark's stdio server. Its argument is how many tools it has.
package main

import (
	"bufio"
	"os"
	"strconv"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/bench/trivial"
)

func main() {
	tools, _ := strconv.Atoi(os.Args[1])
	server := trivial.New(tools)
	for lines, out := bufio.NewReaderSize(os.Stdin, 16<<20), bufio.NewWriter(os.Stdout); ; {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return
		}
		server.Answer(out, line)
		_ = out.Flush()
	}
}
