// Command bench measures the built relay, with a filter set, beside a direct
// connection, a byte pump and npm's mcp-remote. Run it from the module's root.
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
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/bench/trivial"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/release/static"
)

var (
	rounds    = flag.Int("rounds", 15, "how often each contender runs, in turn")
	only      = flag.String("only", "", "a regex that picks figures")
	otherPump = flag.String("pump", "", "another byte pump: a program that runs its arguments")
)

// contenders are the programs that are measured, and the HTTP server.
type contenders struct{ server, pump, relay, remote, url string }

func main() {
	flag.Parse()
	dir, err := os.MkdirTemp("", "bench")
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	build := func(pkg, name string) string {
		out := filepath.Join(dir, name+".exe")
		check(static.Build(pkg, out, "bench"))
		return out
	}
	web := httptest.NewServer(overHTTP(trivial.New(100)))
	defer web.Close()
	c := contenders{server: build("./internal/bench/server", "server"), pump: *otherPump, relay: build(".", "relay"), url: web.URL + "/mcp"}
	if c.pump == "" {
		c.pump = build("./internal/bench/pump", "pump")
	}
	c.remote, _ = exec.LookPath("mcp-remote")
	check(os.Setenv("MCP_REMOTE_CONFIG_DIR", dir))

	info, err := os.Stat(c.relay)
	check(err)
	fmt.Printf("%s, %s/%s, %d cores; medians of %d rounds; the binary is %.1f MiB\n\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds, float64(info.Size())/(1<<20))
	fmt.Println("| Figure | Direct | Pump | Relay | Ratio |\n| --- | --- | --- | --- | --- |")
	relay := map[string]float64{}
	for _, f := range figures {
		if regexp.MustCompile(*only).MatchString(f.name) {
			relay[f.name] = c.report(f)
		}
	}
	if few, many := relay[listFew], relay[listMany]; few > 0 && many > 0 {
		fmt.Printf("\nListing ten times the tools takes the relay %.1f times as long.\n", many/few)
	}
	if c.remote == "" {
		fmt.Println("\nmcp-remote is not on the PATH, so it was left out.")
	}
}

// runs returns how to measure f directly, through the baseline, and through the
// relay. An entry is nil where that makes no sense.
func (c contenders) runs(f figure) (runs [3]func() float64) {
	through := func(argv ...string) func() float64 { return func() float64 { return f.measure(argv) } }
	relay := []string{c.relay, "proxy", "--include-glob", "get_*,delete_*", "--exclude-regex", "/delete|remove/i"}
	if f.overHTTP {
		runs[0], runs[2] = c.postDirectly, through(append(relay, "--url", c.url)...)
		if c.remote != "" {
			runs[1] = through(c.remote, c.url, "--transport", "http-only", "--ignore-tool", "delete_*", "--silent")
		}
		return runs
	}
	tools := strconv.Itoa(f.tools)
	runs[1], runs[2] = through(c.pump, c.server, tools), through(append(relay, "--", c.server, tools)...)
	if f.unit != "MiB" {
		runs[0] = through(c.server, tools)
	}
	return runs
}

// report prints a row, and returns the relay's figure.
func (c contenders) report(f figure) float64 {
	runs := c.runs(f)
	var samples [3][]float64
	for round := range *rounds {
		for turn := range runs {
			if i := (round + turn) % len(runs); runs[i] != nil {
				samples[i] = append(samples[i], runs[i]())
			}
		}
	}
	cells := []string{f.name, "", "", "", ""}
	for i, sample := range samples {
		if sample != nil {
			cells[i+1] = fmt.Sprintf("%.1f %s", median(sample), f.unit)
		}
	}
	if samples[1] != nil && f.unit != "MiB" && f.tools == 100 {
		// A machine's speed drifts, so each run is compared with its own round's.
		ratios := make([]float64, *rounds)
		for round := range ratios {
			ratios[round] = samples[2][round] / samples[1][round]
		}
		cells[4] = fmt.Sprintf("%.2f", median(ratios))
		if f.overHTTP {
			cells[2] = "mcp-remote: " + cells[2]
		}
	}
	fmt.Println("| " + strings.Join(cells, " | ") + " |")
	return median(samples[2])
}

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
