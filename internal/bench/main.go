// Command bench measures the full and the minimal build, with a filter set, beside a
// direct connection, a byte pump and npm's mcp-remote. Run it from the module's root.
package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/bench/trivial"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/release/static"
)

var (
	rounds    = flag.Int("rounds", 15, "how often each contender runs, in turn")
	only      = flag.String("only", "", "a regex that picks figures")
	otherPump = flag.String("pump", "", "another byte pump: a program that runs its arguments")
	against   = flag.String("against", "", "an older relay binary to measure in the same rounds")
)

// The contenders' places in a round.
const (
	direct = iota
	baseline
	newRelay
	minimalRelay
	oldRelay
	places
)

// contenders are the programs that are measured, and the HTTP server.
type contenders struct{ server, pump, relay, minimal, remote, url string }

func main() {
	flag.Parse()
	dir, err := os.MkdirTemp("", "bench")
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	build := func(pkg, name string, env ...string) string {
		out := filepath.Join(dir, name+".exe")
		check(static.Build(pkg, out, "bench", env...))
		return out
	}
	web := httptest.NewServer(overHTTP(trivial.New(100)))
	defer web.Close()
	c := contenders{
		server:  build("./internal/bench/server", "server"),
		pump:    *otherPump,
		relay:   build(".", "filter-mcp-tools"),
		minimal: build(".", "minimal", static.Minimal),
		url:     web.URL + "/mcp",
	}
	if c.pump == "" {
		c.pump = build("./internal/bench/pump", "pump")
	}
	c.remote, _ = exec.LookPath("mcp-remote")
	check(os.Setenv("MCP_REMOTE_CONFIG_DIR", dir))

	fmt.Printf("%s, %s/%s, %d cores; medians of %d rounds; the binary is %.2f MiB, and the minimal one %.2f MiB\n\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds, mebibytes(c.relay), mebibytes(c.minimal))
	printHeading()
	relay := map[string]float64{}
	for _, f := range figures {
		if regexp.MustCompile(*only).MatchString(f.name) {
			relay[f.name] = c.report(f)
		}
	}
	if few, many := relay[listFew], relay[listMany]; few > 0 && many > 0 {
		fmt.Printf("\nListing ten times the tools takes the relay %.1f times as long.\n", many/few)
	}
	c.reportRules(dir)
	c.reportGrowth(dir)
	c.reportCheck(dir)
	c.reportDiff(dir)
	if c.remote == "" {
		fmt.Println("\nmcp-remote is not on the PATH, so it was left out.")
	}
}

func mebibytes(path string) float64 {
	info, err := os.Stat(path)
	check(err)
	return float64(info.Size()) / (1 << 20)
}

func proxyWithRules() []string {
	return []string{"proxy", "--include-glob", "get_*,delete_*", "--exclude-regex", "/delete|remove/i"}
}

// runs returns how to measure f in each place. An entry is nil where that makes
// no sense.
func (c contenders) runs(f figure) (runs [places]func() float64) {
	through := func(argv ...string) func() float64 { return func() float64 { return f.measure(argv) } }
	tools := strconv.Itoa(f.tools)
	proxy := proxyWithRules()
	if f.overHTTP {
		proxy = append(proxy, "--url", c.url)
		runs[direct] = c.postDirectly
		if c.remote != "" {
			runs[baseline] = through(c.remote, c.url, "--transport", "http-only", "--ignore-tool", "delete_*", "--silent")
		}
	} else {
		proxy = append(proxy, "--", c.server, tools)
		runs[baseline] = through(c.pump, c.server, tools)
		runs[minimalRelay] = through(append([]string{c.minimal}, proxy...)...)
		if f.unit != "MiB" {
			runs[direct] = through(c.server, tools)
		}
	}
	runs[newRelay] = through(append([]string{c.relay}, proxy...)...)
	if *against != "" {
		runs[oldRelay] = through(append([]string{*against}, proxy...)...)
	}
	return runs
}

// sample runs the contenders in turn, and returns each one's figure in each round.
func (c contenders) sample(f figure) (samples [places][]float64) {
	runs := c.runs(f)
	var order []int
	for place, run := range runs {
		if run != nil {
			order = append(order, place)
		}
	}
	for round := range *rounds {
		for turn := range order {
			place := order[(round+turn)%len(order)]
			samples[place] = append(samples[place], runs[place]())
		}
	}
	return samples
}

// report prints a row, and returns the relay's figure.
func (c contenders) report(f figure) float64 {
	samples := c.sample(f)
	cell := func(place int) string {
		if samples[place] == nil {
			return ""
		}
		return fmt.Sprintf("%.1f %s", median(samples[place]), f.unit)
	}
	pump := cell(baseline)
	if pump != "" && f.overHTTP {
		pump = "mcp-remote: " + pump
	}
	overPump := func(place int) string {
		if samples[place] == nil || pump == "" || f.unit == "MiB" || f.tools != 100 {
			return ""
		}
		return ratio(samples[place], samples[baseline])
	}
	cells := []string{
		f.name, cell(direct), pump, cell(newRelay), overPump(newRelay), cell(minimalRelay), overPump(minimalRelay),
	}
	if *against != "" {
		cells = append(cells, cell(oldRelay), ratio(samples[newRelay], samples[oldRelay]))
	}
	printRow(cells)
	return median(samples[newRelay])
}

// ratio compares each run with its own round's, since a machine's speed drifts.
func ratio(over, under []float64) string {
	ratios := make([]float64, len(over))
	for round := range ratios {
		ratios[round] = over[round] / under[round]
	}
	return fmt.Sprintf("%.2f", median(ratios))
}

func printHeading() {
	names := []string{"Figure", "Direct", "Pump", "Relay", "Relay/pump", "Minimal", "Minimal/pump"}
	if *against != "" {
		names = append(names, "Old relay", "New/old")
	}
	printRow(names)
	printRow(slices.Repeat([]string{"---"}, len(names)))
}

func printRow(cells []string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func overHTTP(server trivial.Server) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path != "/mcp":
			http.NotFound(w, r)
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case !strings.Contains(string(request), `"id":`):
			w.WriteHeader(http.StatusAccepted)
		default:
			w.Header().Set("Content-Type", "application/json")
			server.Answer(w, request)
		}
	}
}

func (c contenders) postDirectly() float64 {
	request := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":` + arguments("get_0") + "}"
	return 1e6 * timed(1000, func() {
		resp, err := http.Post(c.url, "application/json", strings.NewReader(request))
		check(err)
		_, _ = io.Copy(io.Discard, resp.Body)
		check(resp.Body.Close())
	})
}
