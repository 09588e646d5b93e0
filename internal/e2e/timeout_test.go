package e2e

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func init() {
	// sleeper reads nothing between the handshake and when a file appears. Then it
	// answers each ping with the size of its frame.
	roles["sleeper"] = func(args []string) {
		stdin := bufio.NewReader(os.Stdin)
		_, _ = stdin.ReadString('\n')
		fmt.Println(result(0, welcome))
		for began := time.Now(); time.Since(began) < 2*patience; time.Sleep(5 * time.Millisecond) {
			if _, err := os.Stat(args[0]); err == nil {
				break
			}
		}
		eachLine(stdin, func(line string) {
			if open(line).Method == "ping" {
				fmt.Println(result(idOf(line), fmt.Sprintf(`{"size":%d}`, len(line))))
			}
		})
	}
}

func withParams(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)
}

func padding(size int) string { return `{"p":"` + strings.Repeat("x", size) + `"}` }

var listPlaces = []string{"before", "behind", "within"}

// listAtAFullPipe returns how long a list takes to fail when it is before, behind
// or within a large frame that the child does not read.
func listAtAFullPipe(t *testing.T, place string, size int, timeout time.Duration) time.Duration {
	alarm := filepath.Join(t.TempDir(), "alarm")
	flags := []string{"--timeout", timeout.String(), "--exclude-glob", "*delete*", "--"}
	c := proxy(t, append(flags, play("sleeper", alarm)...)...).handshake()
	ping := withParams(2, "ping", padding(size))
	frames := map[string][]string{
		"before": {request(1, "tools/list"), ping},
		"behind": {ping, request(1, "tools/list")},
		"within": {withParams(1, "tools/list", padding(size)), ping},
	}[place]
	began := time.Now()
	// A relay that stops reading must fail the test, not block it.
	go func() { _, _ = fmt.Fprintln(c.stdin, strings.Join(frames, "\n")) }()
	c.expect(failure(1, -32603, "did not answer"))
	took := time.Since(began)
	writeFile(t, alarm, "")
	c.expect(result(2, fmt.Sprintf(`{"size":%d}`, len(ping))))
	c.end(0)
	return took
}

func TestAFullPipeDoesNotStopTheTimeout(t *testing.T) {
	t.Parallel()
	overEach(t, listPlaces, func(t *testing.T, place string) {
		listAtAFullPipe(t, place, 200_000, shortTimeout)
	})
}

func TestLongAFullPipeDoesNotStretchTheTimeout(t *testing.T) {
	needLong(t)
	overEach(t, listPlaces, func(t *testing.T, place string) {
		tookAtMost(t, listAtAFullPipe(t, place, 8<<20, time.Second), 1500*time.Millisecond)
	})
}

// failTwentyLists sends lists with different params to a server that falls silent.
// It returns how long all took to fail, and how many the server was asked.
func failTwentyLists(t *testing.T, transport string, timeout time.Duration) (time.Duration, int32) {
	const lists = 20
	var asked atomic.Int32
	s := newServer(t, transport).serveExcept(repoTools, func(got arrival) bool {
		if got.Method == "tools/list" {
			asked.Add(1)
		}
		return asked.Load() > 0
	})
	c := filtered(t, s, "--timeout", timeout.String())
	began := time.Now()
	for id := 1; id <= lists; id++ {
		c.send(withParams(id, "tools/list", fmt.Sprintf(`{"_meta":{"progressToken":%d},"n":%[1]d}`, id)))
	}
	c.expectEach(1, lists, func(id int, answer string) { like(t, answer, failure(id, -32603, "")) })
	return time.Since(began), asked.Load()
}

func TestListsDoNotEachWaitOutATimeout(t *testing.T) {
	t.Parallel()
	// A list that comes late may rightly start a second wait.
	if _, asked := failTwentyLists(t, "stdio", shortTimeout); asked > 2 {
		t.Errorf("%d lists timed out in turn", asked)
	}
}

func TestLongTheTimeoutsOfListsDoNotAddUp(t *testing.T) {
	needLong(t)
	overEach(t, []string{"stdio", "http", "h2", "sse"}, func(t *testing.T, transport string) {
		took, _ := failTwentyLists(t, transport, time.Second)
		tookAtMost(t, took, 1500*time.Millisecond)
	})
}
