// Package app is what every command works with: its output, its exit code, and a
// config made ready for use.
package app

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Program is the binary's name.
const Program = "filter-mcp-tools"

// release is set by the linker in release builds.
var release string

// Version returns the binary's.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "v0.0.0-devel"
}

// The exit codes. An error is the user's to mend, unless it is marked with another code.
const (
	exitUpstream = 1
	exitUsage    = 2
	exitPolicy   = 3
)

// exitError gives an error an exit code other than exitUsage.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// withCode gives err an exit code. It leaves nil as it is.
func withCode(code int, err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, code}
}

// Failed marks err, if there is one, as a failure of the server or of stdout.
func Failed(err error) error { return withCode(exitUpstream, err) }

// ErrReported is a failure that has been printed already.
var ErrReported = errors.New("reported")

// CodeOf returns the exit code for an error.
func CodeOf(err error) int {
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code
	}
	return exitUsage
}

// App prints for a command, or for one of its servers, and keeps secrets out of what it prints.
type App struct {
	Secrets secret.Set
	prefix  string // names the server, where there are several
}

// Say writes a line to stderr unredacted, for a sign-in URL, which holds no credential
// and must work as printed.
func (a *App) Say(line string) { stderr.write(text.Escape(line) + "\n") }

// Print writes whole lines to stdout.
func (a *App) Print(s string) error {
	_, err := os.Stdout.WriteString(text.Inert(s))
	return Failed(err)
}

// Safe makes any text fit to print.
func (a *App) Safe(s string) string { return text.Escape(a.Secrets.Redact(s)) }

// Log writes a line to stderr.
func (a *App) Log(line string) { stderr.write(Program + ": " + a.Safe(a.prefix+line) + "\n") }

// Report logs an error, with its hint.
func (a *App) Report(err error) {
	a.Log(err.Error())
	if hint := text.Hint(err); hint != "" {
		stderr.write("hint: " + a.Safe(hint) + "\n")
	}
}

// Trace logs a frame's envelope, and nothing of what it carries.
func (a *App) Trace(from string, m jsonrpc.Message) {
	what := m.Method
	if m.Result != nil {
		what = "result"
	} else if m.Error != nil {
		what = "error " + string(m.Error.Get("code"))
	}
	if len(m.ID) > 4<<10 { // redacting a huge one would take several copies
		what += " id=(too long to show)"
	} else if m.ID != nil {
		what += " id=" + string(m.ID)
	}
	a.Log(fmt.Sprintf("from %s: %.200s, %d bytes", from, a.Secrets.Redact(what), len(m.Raw)))
}

const (
	logPatience = 100 * time.Millisecond
	maxLogBytes = 1 << 20
)

var stderr logWriter

// logWriter writes to stderr, which some clients never read.
// No answer may wait for that, so it gives up on a write that is stuck,
// and drops what does not fit behind it.
type logWriter struct {
	mu      sync.Mutex
	pending []byte
	drained chan struct{} // nil while nothing is being written
	stuckAt time.Time
}

func (w *logWriter) write(line string) {
	w.mu.Lock()
	if len(w.pending) < maxLogBytes {
		w.pending = append(w.pending, text.Inert(line)...)
	}
	if w.drained == nil {
		w.drained, w.stuckAt = make(chan struct{}), time.Now().Add(logPatience)
		go w.drain()
	}
	drained, wait := w.drained, time.Until(w.stuckAt)
	w.mu.Unlock()
	select {
	case <-drained:
	case <-time.After(wait):
	}
}

func (w *logWriter) drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.pending) > 0 {
		lines := w.pending
		w.pending, w.stuckAt = nil, time.Now().Add(logPatience)
		w.mu.Unlock()
		_, _ = os.Stderr.Write(lines)
		w.mu.Lock()
	}
	close(w.drained)
	w.drained = nil
}
