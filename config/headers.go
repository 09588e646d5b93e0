//go:build !minimal

package config

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

// headers are httpwire.Credentials that come from Sources.
type headers struct {
	resolver
	upstream   Upstream
	timeout    time.Duration
	programEnv []string // for the programs that it starts

	reading sync.Mutex
	last    httpwire.Renewal // guarded by reading
	current atomic.Pointer[http.Header]
}

func (h *headers) load(ctx context.Context) error {
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(h.upstream.Headers)) {
		value, err := h.read(ctx, name, h.upstream.Headers[name])
		if err != nil {
			return in("header "+name, err)
		}
		header.Set(name, value)
	}
	h.current.Store(&header)
	return nil
}

func (h *headers) Header(context.Context) (http.Header, error) { return *h.current.Load(), nil }

// Renew reads the sources again after a 401, once for all the requests that were
// under way by then, even if that fails or gives the same values.
func (h *headers) Renew(ctx context.Context, refusal httpwire.Refusal) (bool, error) {
	if refusal.StatusCode != http.StatusUnauthorized || len(h.upstream.Headers) == 0 {
		return false, nil
	}
	h.reading.Lock()
	defer h.reading.Unlock()
	if !h.last.At.After(refusal.SentAt) {
		err := h.load(ctx)
		h.last = httpwire.Renewal{At: time.Now(), Err: err}
	}
	return true, h.last.Err
}

const maxHeaderBytes = 64 << 10

// read returns the value of the header or setting that is called name.
func (h *headers) read(ctx context.Context, name string, s Source) (value string, err error) {
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	switch {
	case s.Env != "":
		value, err = h.variable(s.Env, "")
	case s.File != "":
		value, err = h.file(ctx, s.File)
	case len(s.Command) > 0:
		value, err = h.run(ctx, s.Command)
	default:
		value, err = h.expand(s.Text, name)
	}
	value = strings.TrimSpace(value)
	switch {
	case err != nil:
		return "", err
	case len(value) > maxHeaderBytes:
		return "", fmt.Errorf("its value is over the limit of %d KiB", maxHeaderBytes>>10)
	case value == "" && h.upstream.URLEnv != "" && h.upstream.Headers[name].Env != "": // as a client's entry may have it
	case value == "" && s.kinds() > 0:
		return "", text.Error("its source is empty", "check that the variable, file or command holds the secret")
	case strings.ContainsFunc(s.Prefix+value, isControl):
		return "", text.Error("its value has a line break or a control character",
			"the source must give one line of UTF-8 text")
	}
	if len(s.Command) > 0 {
		h.secrets.AddKey(value) // nothing names what a command gives, so assume the worst
	} else {
		h.secrets.AddSetting(value, name, s.Prefix, s.File)
	}
	h.secrets.Scan(name, value)
	return s.Prefix + value, nil
}

func isControl(c rune) bool { return c < utf8.RuneSelf && c != '\t' && unicode.IsControl(c) }

// file reads a secret's file, which may be a named pipe that nobody writes to.
func (h *headers) file(ctx context.Context, path string) (string, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = files.ReadFile(path, files.MaxBytes)
		done <- err
	}()
	select {
	case err := <-done:
		return string(data), err
	case <-ctx.Done():
		return "", fmt.Errorf("%s was not read within %s", path, h.timeout)
	}
}

// run returns a command's output. Its stderr is dropped: what a command prints
// before it has given its secret cannot be redacted.
func (h *headers) run(ctx context.Context, argv []string) (string, error) {
	output, theirs, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer func() { _ = output.Close() }()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Env = h.upstream.dir, theirs, h.programEnv
	process, err := proc.Start(cmd)
	_ = theirs.Close()
	if err != nil {
		return "", text.WithHint(err, "a command is a list of words, run without a shell")
	}
	var data []byte
	limited := &proc.Output{File: output}
	reading, done := context.WithCancel(context.Background())
	go func() {
		defer done()
		data, _ = io.ReadAll(io.LimitReader(limited, maxHeaderBytes+1))
	}()
	select {
	case <-process.Exited:
	case <-ctx.Done():
		process.Kill()
		return "", text.Errorf("%s did not finish within %s", argv[0], h.timeout).
			WithHint("it may be waiting for input; run it by hand")
	}
	if err := process.Err(); err != nil {
		return "", text.Errorf("%s failed: %w", argv[0], err).WithHint("run it by hand to see why")
	}
	// An agent that the command left running may hold the pipe open.
	limited.AwaitIdle(reading, 200*time.Millisecond)
	_ = output.Close()
	<-reading.Done()
	return string(data), nil
}

func (f *flags) applyHeaders(u *Upstream) {
	added := map[string]Source{}
	add := func(name string, source Source) {
		name = strings.TrimSpace(name)
		if _, twice := added[name]; twice {
			f.fail(text.Error("a header is given twice", "keep one"))
		}
		added[name] = source
		maps.DeleteFunc(u.Headers, func(old string, _ Source) bool { return strings.EqualFold(old, name) })
	}
	for _, pair := range f.values["header"] {
		name, value, ok := strings.Cut(pair, ":")
		if !ok {
			f.fail(text.Error("--header takes 'Name: value'",
				"to read the value from a variable, use --header-env Name=VAR"))
		}
		add(name, Source{Text: strings.TrimSpace(value)})
	}
	for _, pair := range f.values["header-env"] {
		name, variable, _ := strings.Cut(pair, "=")
		if !isVariableName(variable) {
			f.fail(text.Error("--header-env takes Name=VAR",
				"give the variable's name without $, as in Authorization=AUTH"))
		}
		add(name, Source{Env: variable})
	}
	if len(added) > 0 {
		maps.Copy(added, u.Headers)
		u.Headers = added
	}
}

func (u Upstream) checkHeaders() error {
	seen := map[string]bool{}
	for name := range u.Headers {
		if !mcp.IsHeaderName(name) {
			return text.Error("a header has an invalid name", "a header's name has no spaces, colons or quotes")
		}
		canonical := http.CanonicalHeaderKey(name)
		if seen[canonical] {
			return fmt.Errorf("the header %s is given twice", canonical)
		}
		seen[canonical] = true
	}
	if seen["Authorization"] && u.OAuth != nil {
		return text.Error("an Authorization header contradicts OAuth", "use one or the other")
	}
	return nil
}
