package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const hugeSecret = "QZ7-QZ8-QZ9-QZ6"

// sendHuge puts a text of about size bytes in each place from which the relay
// quotes one, checks that no part of the secret shows, and then calls after.
func sendHuge(t *testing.T, size int, after func(*testing.T, *client)) {
	fillers := map[string]string{"escapes": "%41", "secrets": hugeSecret, "escaped secrets": "%51" + hugeSecret[1:]}
	for kind, filler := range fillers {
		huge := strings.Repeat(filler, size/len(filler)) + hugeSecret
		for place, frame := range map[string]string{
			"name":         call(1, huge),
			"allowed name": call(1, huge),
			"argument":     `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"k":"1","` + huge + `":1}}}`,
			"id":           `{"jsonrpc":"2.0","id":"` + huge + `","method":"ping"}`,
			"method":       request(1, huge),
			"server error": request(1, "tools/list"),
		} {
			t.Run(place+" of "+kind, func(t *testing.T) {
				s := newServer(t, "stdio")
				s.serveExcept(`{"name":"a","inputSchema":{"type":"object","properties":{"k":{}}}}`, func(got arrival) bool {
					switch {
					case place == "server error" && got.Method == "tools/list":
						s.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":1,"message":"%s"}}`, got.ID, huge))
					case got.frame == frame:
						s.answer(got, "{}")
					default:
						return false
					}
					return true
				})
				log := t.TempDir() + "/audit.jsonl"
				flags := []string{"--stdio-env", "API_KEY=" + hugeSecret, "--audit-log", log, "--verbose"}
				if place != "allowed name" {
					flags = append(flags, "--allow-arg", "a:k=1")
				}
				c := proxy(t, s.with(flags...)...).handshake()
				c.send(frame)
				shown := c.next()
				if place == "argument" && !strings.Contains(shown, "is not one of this tool's") {
					t.Errorf("the key was not refused: %.300s", shown)
				}
				if place == "id" || place == "argument" {
					shown = "" // these answers give the client its own words back
				}
				after(t, c)
				c.end(0)
				shown += c.stderr.String() + readFile(t, log)
				if i := strings.Index(shown, "Z7"); i >= 0 {
					t.Errorf("part of the secret shows: %.100s", shown[max(0, i-50):])
				}
			})
		}
	}
}

func TestAHugeTextShowsNoPartOfASecret(t *testing.T) {
	t.Parallel()
	sendHuge(t, 100<<10, func(*testing.T, *client) {})
}

func TestLongHugeTextsWithASecret(t *testing.T) {
	needLong(t)
	sendHuge(t, 10<<20, func(t *testing.T, c *client) { under100MiB(t, c.memory("VmHWM")) })
}

func under100MiB(t *testing.T, peak float64) {
	t.Helper()
	t.Logf("peak %.0f MiB", peak)
	if peak >= 100 {
		t.Error("that is not under 100 MiB")
	}
}

// quickest returns the least time that the binary takes in nine runs.
func quickest(t *testing.T, args ...string) time.Duration {
	t.Helper()
	var times []time.Duration
	for range 9 {
		start := time.Now()
		got := run(t, args...)
		times = append(times, time.Since(start))
		if got.code != 0 {
			t.Fatalf("exit code %d: %.500s", got.code, got.stderr)
		}
	}
	return slices.Min(times)
}

func atMostTimes(t *testing.T, what string, limit float64, slow, fast time.Duration) {
	t.Helper()
	ratio := float64(slow) / float64(fast)
	t.Logf("%s: %v against %v, which is %.1f ×", what, slow, fast, ratio)
	if ratio > limit {
		t.Errorf("that is over %v ×", limit)
	}
}

func numbered(format string, count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprintf(format, i))
	}
	return all
}

func TestLongExcludesThatMatchNothing(t *testing.T) {
	needLong(t)
	s := newServer(t, "http").serve(named(numbered("get_some-tool_%d", 1000)...))
	for _, rules := range []struct{ kind, format string }{
		{"", "get_other_tool_%d"},
		{"Glob", "get_other_%d*"},
		{"Glob", "*_other_%d"},
		{"Regex", "other_tool_%d"},
		{"Regex", "^(put|drop)_.*%d$"},
		{"Regex", `[x-z]{2}\d{1,%d}0`},
	} {
		listing := func(key string) time.Duration {
			patterns := numbered(rules.format, 1001)[1:]
			config, err := json.Marshal(map[string]any{"filter": map[string]any{key + rules.kind: patterns}})
			must(t, err)
			path := writeFile(t, t.TempDir()+"/config.json", string(config))
			return quickest(t, s.with("list", "--config", path, "--names-only", "--allow-empty")...)
		}
		atMostTimes(t, rules.format, 5, listing("exclude"), listing("include"))
	}
}

func init() {
	// A child's peak starts at its parent's size, so a small process must start it.
	roles["peak"] = func(args []string) {
		cmd := exec.Command(args[0], args[1:]...)
		_ = cmd.Run()
		fmt.Println(cmd.ProcessState.ExitCode(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
}

func TestLongDeepDrift(t *testing.T) {
	needLong(t)
	nested := func(key, leaf string) string {
		return `{"name":"a","inputSchema":` + strings.Repeat(`{"`+key+`":`, 300) + leaf + strings.Repeat("}", 301)
	}
	long := func(letter string) string { return `"` + strings.Repeat(letter, 1<<20) + `"` }
	longKey := strings.Repeat("k", 1<<20/300)
	for name, sides := range map[string][2]string{
		"one string":  {nested("a", long("x")), nested("a", long("y"))},
		"long keys":   {nested(longKey, "1"), nested(longKey, "2")},
		"many pinned": {nested("a", "{"+strings.Join(numbered(`"%d":1`, 100_000), ",")+"}"), nested("a", "{}")},
		"many fields": {nested("a", "{}"), nested("a", "{"+strings.Join(numbered(`"%d":1`, 100_000), ",")+"}")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, "http").serve(sides[0])
			flags := s.with("--pins", t.TempDir()+"/pins.json")
			pin(t, flags...).is(t, 0, "Pinned…", "")
			s.setTools(sides[1])
			argv := slices.Concat(play("peak", binary, "pin", "--check"), flags)
			var code, kib int
			_, err := fmt.Sscan(finish(t, exec.Command(argv[0], argv[1:]...)).stdout, &code, &kib)
			must(t, err)
			if code != 3 {
				t.Errorf("exit code %d, want 3", code)
			}
			under100MiB(t, float64(kib)/1024)
		})
	}
}

func TestLongPinsOfOneName(t *testing.T) {
	needLong(t)
	commands := [][]string{{"pin"}, {"pin", "--check"}, {"list"}}
	measure := func(count int) (times []time.Duration) {
		s := newServer(t, "http").serve(strings.Join(numbered(`{"name":"a","description":"Number %d."}`, count), ","))
		flags := s.with("--pins", t.TempDir()+"/pins.json")
		for _, words := range commands {
			times = append(times, quickest(t, slices.Concat(words, flags)...))
		}
		return times
	}
	few, many := measure(2_000), measure(20_000)
	for i, words := range commands {
		atMostTimes(t, strings.Join(words, " "), 13, many[i], few[i])
	}
}

func TestRunningOutOfDescriptorsIsNamed(t *testing.T) {
	t.Parallel()
	const notLoaded = 127 // the system's loader had no descriptor for libc
	config := writeFile(t, t.TempDir()+"/config.json", "{}")
	overEach(t, transports, func(t *testing.T, transport string) {
		s := newServer(t, transport).serve(named("a"))
		failures := 0
		// Each limit fails at a later step, until one is enough.
		for limit := 4; limit < 40; limit++ {
			cmd := command(s.with("list", "--config", config, "--audit-log", t.TempDir()+"/audit.jsonl")...)
			cmd.Path = "/bin/sh"
			cmd.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, limit), "sh"}, cmd.Args...)
			got := finish(t, cmd)
			if got.code == 0 {
				break
			}
			if got.code == notLoaded {
				continue
			}
			failures++
			like(t, got.stderr, "…hint: the relay has run out of file descriptors…")
			if strings.Contains(got.stderr, "goroutine ") || strings.Contains(got.stderr, `files\n`) {
				t.Errorf("a crash or a repeated cause at a limit of %d: %.300s", limit, got.stderr)
			}
		}
		if failures == 0 {
			t.Error("no limit made the relay fail")
		}
	})
}
