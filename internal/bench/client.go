package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// lineBuffer serves one client at a time, and holds the largest answer.
var lineBuffer = bufio.NewReaderSize(nil, 16<<20)

// client talks to a stdio server, with one write for each request.
type client struct {
	cmd     *exec.Cmd
	in      io.WriteCloser
	lastID  int
	request []byte
}

// connect starts a server, and returns once it has listed its tools.
func connect(argv []string) *client {
	c := &client{cmd: exec.Command(argv[0], argv[1:]...)}
	out, err := c.cmd.StdoutPipe()
	check(err)
	c.in, err = c.cmd.StdinPipe()
	check(err)
	lineBuffer.Reset(out)
	check(c.cmd.Start())
	c.ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	_, err = io.WriteString(c.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	check(err)
	c.ask("tools/list", "{}")
	return c
}

func (c *client) send(method, params string) {
	c.lastID++
	c.request = fmt.Appendf(c.request[:0], `{"jsonrpc":"2.0","id":%d,"method":"%s","params":%s}`+"\n", c.lastID, method, params)
	_, err := c.in.Write(c.request)
	check(err)
}

func (c *client) receive() {
	line, err := lineBuffer.ReadSlice('\n')
	check(err)
	// The relay's refusal of an argument is a result too, and would be timed as a fast call.
	if start := line[:min(len(line), 100)]; !bytes.Contains(start, []byte(`"result"`)) || bytes.Contains(start, []byte("filter-mcp-tools:")) {
		log.Panicf("not the server's result: %.200s", line)
	}
}

func (c *client) ask(method, params string) {
	c.send(method, params)
	c.receive()
}

func (c *client) close() {
	_ = c.in.Close()
	_ = c.cmd.Wait()
}

// memory reads a field of /proc/PID/status in MiB, or 0 where there is none.
func (c *client) memory(field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.cmd.Process.Pid))
	found := regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)
	if found == nil {
		return 0
	}
	kib, _ := strconv.ParseFloat(string(found[1]), 64)
	return kib / 1024
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// timed returns the median seconds of n runs of f, after one to warm up.
func timed(n int, f func()) float64 {
	f()
	times := make([]float64, n)
	for i := range times {
		start := time.Now()
		f()
		times[i] = time.Since(start).Seconds()
	}
	return median(times)
}
