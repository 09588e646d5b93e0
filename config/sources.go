package config

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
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
