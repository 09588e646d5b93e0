package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/bench/trivial"
)

// ruleFigure compares two runs of the relay, to show what argument rules cost.
type ruleFigure struct {
	name, unit  string
	measure     func(argv []string) float64
	base, ruled relayRun
}

type relayRun struct {
	tools int
	flags []string
}

func ruleFigures() []ruleFigure {
	none := relayRun{tools: 100}
	three := relayRun{100, []string{
		"--allow-arg", "key=k-1234,k-5678", "--arg-under", trivial.WideTool + ":path=docs", "--forbid-arg", "force",
	}}
	var hundred []string
	for i := range 100 {
		hundred = append(hundred, "--allow-arg", fmt.Sprintf("*%02d:key=k-%d", i, i))
	}
	call := func(data string) string {
		return `{"name":"` + trivial.WideTool + `","arguments":{"key":"k-1234","path":"docs/a/b.md","data":"` + data + `"}}`
	}
	plain, escaped := strings.Repeat("QUJD", 2<<20), strings.Repeat(`a \"line\" of c\n`, 8<<20/17)
	return []ruleFigure{
		{"Small call: no argument rule; three", "µs", repeated(3000, "tools/call", call("x"), 1e6), none, three},
		{"8 MiB argument of base64: no argument rule; three", "ms", repeated(9, "tools/call", call(plain), 1e3), none, three},
		{"8 MiB argument with escapes: no argument rule; three", "ms", repeated(9, "tools/call", call(escaped), 1e3), none, three},
		{"Listing under 100 argument rules: 1,000 tools; 10,000", "ms", repeated(3, "tools/list", "{}", 1e3), relayRun{1_000, hundred}, relayRun{10_000, hundred}},
	}
}

func (c contenders) reportRules() {
	figures := slices.DeleteFunc(ruleFigures(), func(f ruleFigure) bool { return !regexp.MustCompile(*only).MatchString(f.name) })
	if len(figures) > 0 {
		fmt.Println("\n| Argument rules | First | Second | Ratio |\n| --- | --- | --- | --- |")
	}
	for _, f := range figures {
		var samples [2][]float64
		for round := range *rounds {
			for turn := range 2 {
				side := (round + turn) % 2
				run := []relayRun{f.base, f.ruled}[side]
				argv := slices.Concat([]string{c.relay}, proxyWithRules(), run.flags, []string{"--", c.server, strconv.Itoa(run.tools)})
				samples[side] = append(samples[side], f.measure(argv))
			}
		}
		cell := func(side int) string { return fmt.Sprintf("%.1f %s", median(samples[side]), f.unit) }
		printRow([]string{f.name, cell(0), cell(1), ratio(samples[1], samples[0])})
	}
}
