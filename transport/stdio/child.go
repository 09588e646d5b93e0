package stdio

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

const (
	eofGrace  = time.Second            // from closing the child's stdin to SIGTERM
	termGrace = 500 * time.Millisecond // from SIGTERM to SIGKILL
	lastWords = 200 * time.Millisecond // for a dying child's status and output
	tailLines = 8
)

// Command starts a server as a child process, without a shell.
type Command struct {
	Path string
	Args []string
	Dir  string
	Env  []string // KEY=value, on top of this process's environment

	last *child
}

type child struct {
	stream
	process        *proc.Process
	stdout, stderr *os.File
	backlog        *backlogWriter
	stderrDone     chan struct{}
	lastOutput     atomic.Pointer[string] // the end of its stderr
	closed         chan struct{}
}

// UsesHeaderMarks is false: there are no headers.
func (*Command) UsesHeaderMarks(jsonrpc.Value) bool { return false }

// Dial starts the child, once the one before it has gone.
func (c *Command) Dial(ctx context.Context, settings *wire.Settings, session wire.Session) (wire.Conn, error) {
	if c.last != nil {
		<-c.last.closed // it may hold a port or a lock that the next one needs
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	var ours, theirs [3]*os.File
	var errs [3]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	ours[1], theirs[1], errs[1] = proc.Direct()
	ours[2], theirs[2], errs[2] = os.Pipe()
	defer closeAll(theirs[:]...)

	cmd := exec.Command(c.program(runtime.GOOS), c.Args...)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	var process *proc.Process
	err := cmp.Or(errs[:]...)
	if err == nil {
		process, err = proc.StartTree(cmd)
	}
	if err != nil {
		closeAll(ours[:]...)
		return nil, c.cannotStart(err)
	}
	proc.WidenPipe(ours[1])
	ch := &child{
		process: process, stdout: ours[1], stderr: ours[2],
		stderrDone: make(chan struct{}), closed: make(chan struct{}),
	}
	// There is room for the largest frame, and for the small ones behind it.
	ch.backlog = newBacklogWriter(ours[0], settings.MaxMessageBytes+16<<20, func(err error) { ch.check(err) })
	ch.stream = newStream(ctx, settings, session, ch.backlog)
	go ch.readStderr()
	go ch.watch()
	c.last = ch
	return ch, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// watch reads the child's stdout, and ends the connection when no more will come.
func (c *child) watch() {
	output := &proc.Output{File: c.stdout}
	reading, done := context.WithCancel(context.Background())
	go func() {
		defer done()
		c.read(output) // if it is given up on, it ends with the child's tree
	}()
	select {
	case <-c.process.Exited:
		output.AwaitIdle(reading, lastWords)
	case <-reading.Done():
	}

	cause := errors.New("the server closed its stdout")
	if wire.Await(c.ctx, c.process.Exited, lastWords) {
		cause = errors.New("the server exited")
		if status := c.process.Err(); status != nil {
			cause = fmt.Errorf("%w (%w)", cause, status)
		}
		wire.Await(c.ctx, c.stderrDone, lastWords)
	}
	c.Lose(cause)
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
			c.LogOutput("server", said)
			if !isStackFrame(said) {
				tail = append(tail[max(0, len(tail)-tailLines+1):], c.Excerpt(said))
				c.lastOutput.Store(new(strings.Join(tail, " | ")))
			}
		}
		skipping = unfinished
	}
}

// isStackFrame spots the lines with which Node and Java bury an error's message.
func isStackFrame(line string) bool {
	return strings.HasPrefix(line, "    at ") || strings.HasPrefix(line, "\tat ")
}

// Explain adds the child's last words to err.
func (c *child) Explain(err error) error {
	if output := c.lastOutput.Load(); output != nil {
		return fmt.Errorf("%w; its last output: %s", err, *output)
	}
	return err
}

func (c *child) Close(ctx context.Context) {
	defer close(c.closed)
	if errors.Is(context.Cause(c.ctx), wire.ErrClosed) {
		if left := c.backlog.awaitDrained(ctx); left > 0 {
			c.Logf("the server has not read the last %s", text.Plural(left, "message"))
		}
	}
	_ = c.backlog.stdin.Close()
	wire.Await(ctx, c.process.Exited, eofGrace)
	hurried, stop := wire.Hurried(ctx)
	defer stop()
	c.process.End(hurried, termGrace)
	wire.Await(hurried, c.stderrDone, lastWords)
	closeAll(c.stdout, c.stderr)
}
