package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience only turns a hang into a failure. No test measures speed with it.
const patience = 60 * time.Second

func take[T any](t *testing.T, from <-chan T, what string) T {
	t.Helper()
	select {
	case got, ok := <-from:
		if !ok {
			t.Fatalf("the stream ended before %s", what)
		}
		return got
	case <-time.After(patience):
		t.Fatalf("still waiting for %s", what)
		panic("unreachable")
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// like fails unless got is want, in which … stands for any text.
func like(t *testing.T, got, want string) {
	t.Helper()
	if got != want && !regexp.MustCompile(wildcards(want)).MatchString(got) {
		t.Fatalf("\n got: %.2000s\nwant: %.2000s", got, want)
	}
}

func wildcards(pattern string) string {
	return `(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*") + `\z`
}

// command prepares the binary. Leading NAME=value arguments set variables.
func command(args ...string) *exec.Cmd {
	noteSources()
	env := append(os.Environ(), "GORACE=atexit_sleep_ms=0 halt_on_error=1", "COLUMNS=80")
	for len(args) > 0 && strings.Contains(args[0], "=") && args[0][0] != '-' {
		env, args = append(env, args[0]), args[1:]
	}
	cmd := exec.Command(binary, args...)
	cmd.Env, cmd.WaitDelay = env, patience
	return cmd
}

type outcome struct {
	code           int
	stdout, stderr string
}

// run runs the binary to its end.
func run(t *testing.T, args ...string) outcome {
	t.Helper()
	return finish(t, command(args...))
}

func finish(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(t, cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (o outcome) is(t *testing.T, code int, stdout, stderr string) {
	t.Helper()
	if o.code != code {
		t.Fatalf("exit code %d, want %d\nstdout: %s\nstderr: %s", o.code, code, o.stdout, o.stderr)
	}
	like(t, o.stdout, stdout)
	like(t, o.stderr, stderr)
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

// client is the near side of a running proxy.
type client struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.Closer
	stderr lockedBuffer
	frames chan string
}

func proxy(t *testing.T, flags ...string) *client {
	t.Helper()
	return start(t, command(append([]string{"proxy"}, flags...)...))
}

func start(t *testing.T, cmd *exec.Cmd) *client {
	t.Helper()
	c := &client{t: t, cmd: cmd, frames: make(chan string, 8192)}
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	c.stdin, err = cmd.StdinPipe()
	must(t, err)
	c.stdout, cmd.Stderr = stdout, &c.stderr
	must(t, cmd.Start())
	go func() {
		defer close(c.frames)
		eachLine(stdout, func(line string) { c.frames <- line })
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if said := c.stderr.String(); t.Failed() || strings.Contains(said, "DATA RACE") {
			t.Errorf("the relay's stderr:\n%.4000s", said)
		}
	})
	return c
}

func eachLine(from io.Reader, handle func(string)) {
	lines := bufio.NewReaderSize(from, 64<<10)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		handle(line[:len(line)-1])
	}
}

func (c *client) send(frame string) {
	c.t.Helper()
	_, err := io.WriteString(c.stdin, frame+"\n")
	must(c.t, err)
}

func (c *client) next() string {
	c.t.Helper()
	return take(c.t, c.frames, "a frame for the client")
}

func (c *client) expect(want string) {
	c.t.Helper()
	like(c.t, c.next(), want)
}

// ask sends a frame and checks the next that comes.
func (c *client) ask(frame, want string) {
	c.t.Helper()
	c.send(frame)
	c.expect(want)
}

func (c *client) handshake() *client {
	c.t.Helper()
	c.ask(initialize, `{"jsonrpc":"2.0","id":0,"result":…`)
	c.send(initialized)
	return c
}

// end closes stdin, and checks that the relay exits with nothing more to say.
func (c *client) end(code int) {
	c.t.Helper()
	_ = c.stdin.Close()
	c.exits(code)
}

func (c *client) exits(code int) {
	c.t.Helper()
	defer time.AfterFunc(patience, func() { _ = c.cmd.Process.Kill() }).Stop()
	for frame := range c.frames {
		c.t.Errorf("the client also got %.500s", frame)
	}
	_ = c.cmd.Wait()
	if got := c.cmd.ProcessState.ExitCode(); got != code {
		c.t.Errorf("exit code %d, want %d", got, code)
	}
}

const (
	initialize  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
)

func request(id int, method string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q}`, id, method)
}

func call(id int, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`, id, tool)
}

func result(id int, body string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, id, body)
}

// ran is a served server's answer to a call.
func ran(id int, tool string) string { return result(id, fmt.Sprintf(`{"ran":%q}`, tool)) }

// failure is the pattern of an error of the relay's own that has words in it.
func failure(id, code int, words string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"error":{"code":%d,"message":"filter-mcp-tools: …%s…"}}`, id, code, words)
}
