package main

import (
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/bench/trivial"
)

func arguments(tool string) string { return `{"name":"` + tool + `","arguments":{"key":"k-1234"}}` }

// figure is one row of the report.
type figure struct {
	name     string
	unit     string
	tools    int
	overHTTP bool
	measure  func(argv []string) float64
}

// inSession makes a measure of what f does with a connected client.
func inSession(f func(*client) float64) func([]string) float64 {
	return func(argv []string) float64 {
		c := connect(argv)
		defer c.close()
		return f(c)
	}
}

func (c *client) repeat(n int, method, params string) float64 {
	return timed(n, func() { c.ask(method, params) })
}

func repeated(n int, method, params string, scale float64) func([]string) float64 {
	return inSession(func(c *client) float64 { return c.repeat(n, method, params) * scale })
}

func startToFirstList(argv []string) float64 {
	times := make([]float64, 15)
	for i := range times {
		start := time.Now()
		c := connect(argv)
		times[i] = time.Since(start).Seconds() * 1e3
		c.close()
	}
	return median(times)
}

func manyInFlight(c *client) float64 {
	const calls, inFlight = 20_000, 64
	start, params := time.Now(), arguments("get_0")
	for n := range calls + inFlight {
		if n >= inFlight {
			c.receive()
		}
		if n < calls {
			c.send("tools/call", params)
		}
	}
	return time.Since(start).Seconds() * 1e6 / calls
}

func memoryAfter(calls int, tool string, idle time.Duration, field string) func([]string) float64 {
	return inSession(func(c *client) float64 {
		c.repeat(calls, "tools/call", arguments(tool))
		time.Sleep(idle)
		return c.memory(field)
	})
}

const listFew, listMany = "Listing 1,000 tools", "Listing 10,000 tools"

var figures = []figure{
	{"Small call", "µs", 100, false, repeated(3000, "tools/call", arguments("get_0"), 1e6)},
	{"Small calls, 64 in flight", "µs", 100, false, inSession(manyInFlight)},
	{"8 MiB of base64", "ms", 100, false, repeated(9, "tools/call", arguments(trivial.Base64Tool), 1e3)},
	{"8 MiB of escaped JSON", "ms", 100, false, repeated(9, "tools/call", arguments(trivial.EscapedTool), 1e3)},
	{"Start to first list", "ms", 100, false, startToFirstList},
	{"Small call over HTTP", "µs", 100, true, repeated(1000, "tools/call", arguments("get_0"), 1e6)},
	{listFew, "ms", 1_000, false, repeated(31, "tools/list", "{}", 1e3)},
	{listMany, "ms", 10_000, false, repeated(9, "tools/list", "{}", 1e3)},
	{"Memory after 1,000 calls", "MiB", 100, false, memoryAfter(1000, "get_0", 0, "VmRSS")},
	{"Memory at peak, 8 MiB results", "MiB", 100, false, memoryAfter(9, trivial.Base64Tool, 0, "VmHWM")},
	{"Memory 2 s after those", "MiB", 100, false, memoryAfter(9, trivial.Base64Tool, 2*time.Second, "VmRSS")},
}
