package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/pipe"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

const (
	eofGrace  = time.Second            // from closing the child's stdin to SIGTERM
	termGrace = 500 * time.Millisecond // from SIGTERM to SIGKILL
	hurried   = 200 * time.Millisecond // the same, when the relay itself is signalled
	lastWords = 200 * time.Millisecond // for a dying child's status and output
	tailLines = 8
)

// Command is a server that runs as a child process, started without a shell.
type Command struct {
	Path string
	Args []string
	Dir  string
	Env  []string // KEY=value, on top of this process's environment
}

type child struct {
	stream
	process               *proc.Process
	stdin, stdout, stderr *os.File
	stderrDone            chan struct{}
}

func (c Command) dial(l *link) (conn, error) {
	var ours, theirs [3]*os.File
	var errs [3]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	ours[1], theirs[1], errs[1] = pipe.Direct()
	ours[2], theirs[2], errs[2] = os.Pipe()
	defer closeAll(theirs[:]...)

	cmd := exec.Command(c.program(), c.Args...)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	var process *proc.Process
	err := errors.Join(errs[:]...)
	if err == nil {
		process, err = proc.StartTree(cmd)
	}
	if err != nil {
		closeAll(ours[:]...)
		return nil, c.explain(err)
	}
	pipe.Widen(ours[1])
	ch := &child{
		stream:  stream{l, jsonrpc.NewWriter(ours[0])},
		process: process, stdin: ours[0], stdout: ours[1], stderr: ours[2], stderrDone: make(chan struct{}),
	}
	go ch.readStderr()
	go ch.watch()
	return ch, nil
}

// program looks for a bare name on the child's own PATH first, as clients do.
func (c Command) program() string {
	for _, variable := range c.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok && filepath.Base(c.Path) == c.Path {
			for _, dir := range filepath.SplitList(path) {
				if found, err := exec.LookPath(filepath.Join(dir, c.Path)); err == nil && filepath.IsAbs(dir) {
					return found
				}
			}
		}
	}
	return c.Path
}

func (c Command) explain(err error) error {
	hint := "give the command's full path: a client may start the relay with another PATH and folder"
	if _, missing := os.Stat(c.Dir); c.Dir != "" && missing != nil {
		err, hint = missing, "check --stdio-cwd, or upstream.cwd"
	} else if strings.Contains(c.Path, " ") {
		hint = "no shell splits the command: give each argument by itself, as in `-- node server.mjs`"
	}
	return text.Errorf("cannot start the server: %w", err).WithHint(hint)
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// watch reads the child's stdout, and ends the link when no more will come.
func (c *child) watch() {
	output := &pipe.Output{File: c.stdout}
	reading, done := context.WithCancel(context.Background())
	go func() {
		defer done()
		c.read(output) // if it is given up on, it ends with the child's tree
	}()
	select {
	case <-c.process.Exited():
		output.Limit(lastWords, done)
	case <-reading.Done():
	}
	<-reading.Done()

	cause := errors.New("the server closed its stdout")
	if await(c.link.ctx, c.process.Exited(), lastWords) {
		cause = errors.New("the server exited")
		if status := c.process.Err(); status != nil {
			cause = fmt.Errorf("%w (%w)", cause, status)
		}
		await(c.link.ctx, c.stderrDone, lastWords)
	}
	c.link.lose(cause)
}

func (c *child) readStderr() {
	defer close(c.stderrDone)
	var tail []string
	lines := bufio.NewReaderSize(c.stderr, 64<<10)
	for skipping := false; ; {
		line, unfinished, err := lines.ReadLine()
		if err != nil {
			return
		}
		if said := string(line); !skipping && strings.TrimSpace(said) != "" {
			c.link.output("server", said)
			if !isStackFrame(said) {
				tail = append(tail[max(0, len(tail)-tailLines+1):], c.link.excerpt(said))
				joined := strings.Join(tail, " | ")
				c.link.lastOutput.Store(&joined)
			}
		}
		skipping = unfinished
	}
}

// isStackFrame spots the lines with which Node and Java bury an error's message.
func isStackFrame(line string) bool {
	return strings.HasPrefix(line, "    at ") || strings.HasPrefix(line, "\tat ")
}

func (c *child) close(ctx context.Context) {
	_ = c.stdin.Close()
	await(ctx, c.process.Exited(), eofGrace)

	// Once ctx is done, SIGTERM still gets a moment to work.
	impatient, stop := context.WithCancel(context.Background())
	defer stop()
	defer context.AfterFunc(ctx, func() {
		sleep(impatient, hurried)
		stop()
	})()
	c.process.End(impatient, termGrace)
	await(ctx, c.stderrDone, lastWords)
	closeAll(c.stdout, c.stderr)
}
