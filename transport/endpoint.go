package transport

import (
	"io"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/stdio"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// Endpoint is where a server is: a Command, an HTTP or an InProcess.
type Endpoint interface {
	dialer(*wire.Settings) wire.Dialer
}

// Command is a server that runs as a child process, started without a shell.
type Command struct {
	Path string
	Args []string
	Dir  string
	Env  []string // KEY=value, on top of this process's environment
}

func (c Command) dialer(settings *wire.Settings) wire.Dialer {
	return &stdio.Command{Settings: settings, Path: c.Path, Args: c.Args, Dir: c.Dir, Env: c.Env}
}

// InProcess is a server that runs on a goroutine, and speaks as over stdio.
// It returns when its input ends.
type InProcess func(in io.Reader, out io.Writer)

func (serve InProcess) dialer(settings *wire.Settings) wire.Dialer {
	return stdio.InProcess{Settings: settings, Serve: serve}
}
