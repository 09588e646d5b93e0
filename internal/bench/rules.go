package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/bench/trivial"
)

// ruleFigure compares two runs of the relay, to show what argument rules cost.
type ruleFigure struct {
	name, unit    string
	first, second relayRun
}

type relayRun struct {
	flags   []string
	server  []string // its arguments
	measure func(argv []string) float64
}

const denyKeys = "--deny-arg=*path*=.env*,.git,*.pem"

var (
	threeRules = []string{"--allow-arg=key=k-1234,k-5678", "--arg-under=" + trivial.WideTool + ":path=docs", "--forbid-arg=force"}
	fiveGlobs  = []string{
		"--allow-arg=*key=k-1234,k-5678", "--arg-under=*path*=docs", "--arg-like=*path*=docs/**/*.md",
		denyKeys, "--forbid-arg=*force*",
	}
)

// calling is a run that calls the wide tool n times, with a key and these other arguments.
func calling(flags []string, n int, scale float64, others string) relayRun {
	params := `{"name":"` + trivial.WideTool + `","arguments":{"key":"k-1234",` + others + `}}`
	return relayRun{flags, []string{"100"}, repeated(n, "tools/call", params, scale)}
}

func listing(flags []string, server ...string) relayRun {
	return relayRun{flags, server, repeated(3, "tools/list", "{}", 1e3)}
}

func numbered(format string, count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprintf(format, i))
	}
	return all
}

func ruleFigures(dir string) []ruleFigure {
	small := func(flags []string) relayRun { return calling(flags, 3000, 1e6, `"path":"docs/a/b.md","data":"x"`) }
	noPath := func(flags ...string) relayRun { return calling(flags, 3000, 1e6, `"data":"x"`) }
	large := func(flags []string, unit string) relayRun {
		return calling(flags, 9, 1e3, `"path":"docs/a/b.md","data":"`+strings.Repeat(unit, 8<<20/len(unit))+`"`)
	}
	keys := func(n int) relayRun {
		return calling(fiveGlobs, 5, 1e3, `"path":"docs/a.md","fields":{`+strings.Join(numbered(`"path_%05d":"docs/a.md"`, n), ",")+"}")
	}
	words := func(n int) relayRun {
		return calling(fiveGlobs, 5, 1e3, `"path":"docs/`+strings.Repeat("word/", n)+`b.md"`)
	}
	values := func(n int) relayRun {
		return listing([]string{"--allow-arg=get_0:key=" + strings.Join(numbered("k-%d", n), ",")}, "1", strconv.Itoa(n))
	}
	// The file is there, so each name on the way to it is looked up.
	onePath := func(folder string, hasRules bool) relayRun {
		var flags []string
		if hasRules {
			flags = []string{"--arg-under=" + trivial.WideTool + ":path=" + folder, denyKeys}
		}
		return calling(flags, 3000, 1e6, fmt.Sprintf(`"path":%q,"data":"x"`, folder+"/arguments.md"))
	}
	docs, err := filepath.Abs("docs")
	check(err)
	crowded := filepath.Join(dir, "crowded")
	fill := sync.OnceFunc(func() {
		check(os.Mkdir(crowded, 0o700))
		for _, name := range numbered("old-%d.md", 10_000) {
			check(os.WriteFile(filepath.Join(crowded, name), nil, 0o600))
		}
	})
	newFiles := func(name string, n int) relayRun {
		var fields []string
		for i := range n {
			fields = append(fields, strconv.Quote(filepath.Join(crowded, fmt.Sprint(name, i, ".md"))))
		}
		run := calling([]string{"--arg-under=*path*?=" + crowded}, 31, 1e6, `"fields":{"paths":[`+strings.Join(fields, ",")+"]}")
		return relayRun{run.flags, run.server, func(argv []string) float64 { fill(); return run.measure(argv) }}
	}
	hundred := numbered("--allow-arg=*%02[1]d:key=k-%[1]d", 100)
	const plain, escaped = "QUJD", `a \"line\" of c\n`
	return []ruleFigure{
		{"Small call: no argument rule; three", "µs", small(nil), small(threeRules)},
		{"Small call: no argument rule; five with globs", "µs", small(nil), small(fiveGlobs)},
		{"Small call with no path: no argument rule; deny", "µs", noPath(), noPath(denyKeys)},
		{"Small call with a relative path: no argument rule; under and deny", "µs", onePath("docs", false), onePath("docs", true)},
		{"Small call with an absolute path: no argument rule; under and deny", "µs", onePath(docs, false), onePath(docs, true)},
		{"8 MiB argument of base64: no argument rule; three", "ms", large(nil, plain), large(threeRules, plain)},
		{"8 MiB argument of base64: no argument rule; five with globs", "ms", large(nil, plain), large(fiveGlobs, plain)},
		{"8 MiB argument with escapes: no argument rule; three", "ms", large(nil, escaped), large(threeRules, escaped)},
		{"8 MiB argument with escapes: no argument rule; five with globs", "ms", large(nil, escaped), large(fiveGlobs, escaped)},
		{"A call under five rules with globs: 10,000 keys; 100,000", "ms", keys(10_000), keys(100_000)},
		{"A call under five rules with globs: 10,000 words; 100,000", "ms", words(10_000), words(100_000)},
		{"New files in a folder of 10,000, named in ASCII: 1; 500", "µs", newFiles("new-", 1), newFiles("new-", 500)},
		{"New files in a folder of 10,000, named outside ASCII: 1; 500", "µs", newFiles("né-", 1), newFiles("né-", 500)},
		{"Listing under five rules with globs: 1,000 tools; 10,000", "ms", listing(fiveGlobs, "1000"), listing(fiveGlobs, "10000")},
		{"Listing under 100 argument rules: 1,000 tools; 10,000", "ms", listing(hundred, "1000"), listing(hundred, "10000")},
		{"Listing an enum under as many allowed values: 1,000; 10,000", "ms", values(1_000), values(10_000)},
	}
}

func (c contenders) reportRules(dir string) {
	figures := slices.DeleteFunc(ruleFigures(dir), func(f ruleFigure) bool { return !regexp.MustCompile(*only).MatchString(f.name) })
	heading, sides := []string{"Argument rules", "First", "Second", "Ratio"}, 2
	if *against != "" {
		heading, sides = append(heading, "Second, old relay", "New/old"), 3
	}
	if len(figures) > 0 {
		fmt.Println()
		printRow(heading)
		printRow(slices.Repeat([]string{"---"}, len(heading)))
	}
	for _, f := range figures {
		var samples [3][]float64
		for round := range *rounds {
			for turn := range sides {
				side := (round + turn) % sides
				run, relay := []relayRun{f.first, f.second, f.second}[side], []string{c.relay, c.relay, *against}[side]
				argv := slices.Concat([]string{relay}, proxyWithRules(), run.flags, []string{"--", c.server}, run.server)
				samples[side] = append(samples[side], run.measure(argv))
			}
		}
		cell := func(side int) string { return fmt.Sprintf("%.1f %s", median(samples[side]), f.unit) }
		cells := []string{f.name, cell(0), cell(1), ratio(samples[1], samples[0])}
		if *against != "" {
			cells = append(cells, cell(2), ratio(samples[1], samples[2]))
		}
		printRow(cells)
	}
}
