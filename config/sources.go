package config

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/jsonc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/pipe"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

const maxHeaderBytes = 64 << 10

// resolver turns references into values, and notes each value as a secret.
type resolver struct {
	secrets *secret.Set
	dir     string // where commands run
	timeout time.Duration
}

var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\$\{([A-Za-z_][A-Za-z0-9_]*)(:-([^}]*))?\}`)
})

func isVariableName(name string) bool {
	parts := variable().FindStringSubmatch("${" + name + "}")
	return parts != nil && parts[1] == name
}

// substitute replaces each ${VAR} and ${VAR:-default} with what fill returns.
func substitute(template string, fill func(name string, fallback *string) (string, error)) (string, error) {
	var b strings.Builder
	for {
		start := strings.Index(template, "${")
		if start < 0 {
			return b.String() + template, nil
		}
		parts := variable().FindStringSubmatch(template[start:])
		if parts == nil {
			name, _, closed := strings.Cut(template[start:], "}")
			if !closed {
				name = "${…"
			}
			return "", text.Errorf("the placeholder %.60s} cannot be filled", name).
				WithHint("write ${VAR} or ${VAR:-default}, and set that variable")
		}
		var fallback *string
		if parts[2] != "" {
			fallback = &parts[3]
		}
		value, err := fill(parts[1], fallback)
		if err != nil {
			return "", err
		}
		b.WriteString(template[:start] + value)
		template = template[start+len(parts[0]):]
	}
}

// expand fills a template. The labels are the names that it goes under.
func (r resolver) expand(template string, labels ...string) (string, error) {
	return substitute(template, func(name string, fallback *string) (string, error) {
		value, err := r.variable(name, labels...)
		if value == "" && fallback != nil {
			return *fallback, nil
		}
		return value, err
	})
}

func (r resolver) variable(name string, labels ...string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", text.Errorf("the variable %s is not set", name).WithHint(exportHint(name))
	}
	r.secrets.AddSetting(value, append([]string{name}, labels...)...)
	return value, nil
}

func exportHint(name string) string {
	return fmt.Sprintf(`export it; Codex passes only what env_vars lists, so add env_vars = [%q] there`, name)
}

// read returns the value of the header or setting that is called name.
func (r resolver) read(ctx context.Context, name string, s Source) (string, error) {
	var value string
	var err error
	switch {
	case s.Env != "":
		value, err = r.variable(s.Env)
	case s.File != "":
		value, err = r.file(ctx, s.File)
	case len(s.Command) > 0:
		value, err = r.run(ctx, s.Command)
	default:
		value, err = r.expand(s.Text, name)
	}
	value = strings.TrimSpace(value)
	switch {
	case err != nil:
		return "", err
	case len(value) > maxHeaderBytes:
		return "", fmt.Errorf("its value is over the limit of %d KiB", maxHeaderBytes>>10)
	case value == "" && s.kinds() > 0:
		return "", text.Errorf("its source is empty").WithHint("check that the variable, file or command holds the secret")
	case strings.ContainsFunc(s.Prefix+value, func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f }):
		return "", text.Errorf("its value has a line break or a control character").
			WithHint("the source must give one line of UTF-8 text")
	}
	if len(s.Command) > 0 {
		r.secrets.AddKey(value) // nothing names what a command gives, so assume the worst
	} else {
		r.secrets.AddSetting(value, name, s.Prefix, s.File)
	}
	r.secrets.Scan(name, value)
	return s.Prefix + value, nil
}

// file reads a secret's file, which may be a named pipe that nobody writes to.
func (r resolver) file(ctx context.Context, path string) (string, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = jsonc.ReadFile(path, jsonc.MaxBytes)
		done <- err
	}()
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	select {
	case err := <-done:
		return string(data), err
	case <-ctx.Done():
		return "", fmt.Errorf("%s was not read within %s", path, r.timeout)
	}
}

// run returns a command's output. Its stderr is dropped: what a command prints
// before it has given its secret cannot be redacted.
func (r resolver) run(ctx context.Context, argv []string) (string, error) {
	output, theirs, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer func() { _ = output.Close() }()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout = r.dir, theirs
	process, err := proc.Start(cmd)
	_ = theirs.Close()
	if err != nil {
		return "", text.Errorf("%w", err).WithHint("a command is a list of words, run without a shell")
	}
	read, limited := make(chan []byte, 1), &pipe.Output{File: output}
	go func() {
		data, _ := io.ReadAll(io.LimitReader(limited, maxHeaderBytes+1))
		read <- data
	}()
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	select {
	case <-process.Exited():
	case <-ctx.Done():
		process.Kill()
		return "", text.Errorf("%s did not finish within %s", argv[0], r.timeout).
			WithHint("it may be waiting for input; run it by hand")
	}
	if err := process.Err(); err != nil {
		return "", text.Errorf("%s failed: %w", argv[0], err).WithHint("run it by hand to see why")
	}
	// An agent that the command left running may hold the pipe open.
	limited.Limit(200*time.Millisecond, func() { _ = output.Close() })
	return string(<-read), nil
}

// headers are transport.Credentials that come from Sources.
type headers struct {
	resolver
	sources map[string]Source

	reading sync.Mutex
	current atomic.Pointer[http.Header]
}

func (h *headers) load(ctx context.Context) error {
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(h.sources)) {
		value, err := h.read(ctx, name, h.sources[name])
		if err != nil {
			return fmt.Errorf("header %s: %w", name, err)
		}
		header.Set(name, value)
	}
	h.current.Store(&header)
	return nil
}

func (h *headers) Header(context.Context) (http.Header, error) { return *h.current.Load(), nil }

// Renew reads the sources again after a 401, once for all the requests that were
// refused with the same values.
func (h *headers) Renew(ctx context.Context, sent http.Header, refusal *http.Response) (bool, error) {
	if refusal.StatusCode != http.StatusUnauthorized || len(h.sources) == 0 {
		return false, nil
	}
	h.reading.Lock()
	defer h.reading.Unlock()
	for name := range *h.current.Load() {
		if h.current.Load().Get(name) != sent.Get(name) {
			return true, nil
		}
	}
	return true, h.load(ctx)
}
