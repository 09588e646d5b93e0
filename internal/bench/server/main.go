// Command server is the benchmark's stdio server. Its arguments are how many tools it
// has, and optionally how many values its enum has.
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
	if len(os.Args) > 2 {
		values, _ := strconv.Atoi(os.Args[2])
		server = server.WithEnum(values)
	}
	for lines, out := bufio.NewReaderSize(os.Stdin, 16<<20), bufio.NewWriter(os.Stdout); ; {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return
		}
		server.Answer(out, line)
		_ = out.Flush()
	}
}
