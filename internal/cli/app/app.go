// Package app is what every command works with: its streams, its exit code, and a
// config made ready for use.
package app

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Program is the binary's name.
const Program = "filter-mcp-tools"

// The exit codes.
const (
	ExitUpstream = 1
	ExitUsage    = 2
	ExitPolicy   = 3
)

// exitError gives an error an exit code other than ExitUpstream.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// WithCode gives err an exit code. It leaves nil as it is.
func WithCode(code int, err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, code}
}

// Usage marks err, if there is one, as the user's to mend.
func Usage(err error) error { return WithCode(ExitUsage, err) }

// ErrReported is a failure that has been printed already.
var ErrReported = errors.New("reported")

// CodeOf returns the exit code for an error.
func CodeOf(err error) int {
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code
	}
	return ExitUpstream
}

// App is the streams of one run, and the secrets that must stay out of them.
type App struct {
	Stdin, Stdout, Stderr *os.File
	Version               string
	Secrets               secret.Set

	// These two are oauth.Prompt's.
	Pasted io.Reader
	Unseen bool

	log    *logWriter
	prefix string // names the server, where there are several
}

// New returns the App of a process.
func New(stdin, stdout, stderr *os.File, version string) *App {
	return &App{Stdin: stdin, Stdout: stdout, Stderr: stderr, Version: version, log: &logWriter{dst: stderr}}
}

// Say writes a line to stderr unredacted, for a sign-in URL, which holds no credential
// and must work as printed.
func (a *App) Say(line string) { a.log.write(text.Escape(line) + "\n") }

// Print writes whole lines to stdout.
func (a *App) Print(s string) error {
	_, err := a.Stdout.WriteString(text.Inert(s))
	return err
}

// Safe makes any text fit to print.
func (a *App) Safe(s string) string { return text.Escape(a.Secrets.Redact(s)) }

// Log writes a line to stderr.
func (a *App) Log(line string) { a.log.write(Program + ": " + a.Safe(a.prefix+line) + "\n") }

// Report logs an error, with its hint.
func (a *App) Report(err error) {
	a.Log(err.Error())
	if hint := text.Hint(err); hint != "" {
		a.log.write("hint: " + a.Safe(hint) + "\n")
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

// logWriter writes to a stream that nobody may be reading, as some clients leave
// stderr. No answer may wait for that, so it gives up on a write that is stuck,
// and drops what does not fit behind it.
type logWriter struct {
	dst io.Writer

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
		_, _ = w.dst.Write(lines)
		w.mu.Lock()
	}
	close(w.drained)
	w.drained = nil
}
