//go:build !minimal

package httpwire

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

// maxFieldBytes bounds an SSE field other than data.
const maxFieldBytes = 4 << 10

// cursor is where an SSE stream stands, across the connections that carry it.
type cursor struct {
	// on is the request whose stream it is, and method is that request's. Both are
	// zero for the stream that the whole session shares.
	on     *wire.Frame
	method string

	lastID string
	retry  time.Duration // It is 0 if the server named no time.
	held   time.Duration // The server kept the last GET open this long. It is 0 if none opened.
}

type event struct {
	name     string
	data     []byte
	tooLarge *jsonrpc.FrameError // in place of data
}

// eventLines reads an SSE stream as one line of data for each event, so that a
// jsonrpc.Reader can frame and bound it. No Read goes past the end of an event,
// so name describes the line that was last read from.
type eventLines struct {
	parts *bufio.Scanner
	*cursor
	name string

	last    byte   // The part before ended in this.
	inData  bool   // The current line is data.
	pending []byte // Read has yet to return this.
	bom     []byte // This may open the next line. It is nil after the first.
	joint   []byte // This goes before the next data. It is nil at an event's start.

	// These take effect when the event ends.
	nextName, nextID string
}

// readEvents calls handle with each event that has data, until the stream ends.
func readEvents(ctx context.Context, src io.Reader, limit int, at *cursor, p *pacer, handle func(event)) error {
	lines := &eventLines{parts: bufio.NewScanner(src), cursor: at, nextID: at.lastID, last: '\n', bom: []byte("\uFEFF")}
	lines.parts.Split(scanParts)
	paced := p.newReader(ctx, lines)
	defer paced.leave()
	frames := jsonrpc.NewReader(paced, limit)
	defer frames.Release()
	for {
		data, err := frames.Next()
		tooLarge, skipped := errors.AsType[*jsonrpc.FrameError](err)
		if err != nil && !skipped {
			return err
		}
		handle(event{lines.name, bytes.TrimSpace(data), tooLarge})
		paced.delivered = true
	}
}

// scanParts cuts after each CR and LF, and cuts a long line into parts, so that none is held whole.
func scanParts(part []byte, _ bool) (int, []byte, error) {
	isComplete := len(part) >= maxFieldBytes
	for _, end := range []byte("\n\r") {
		if i := bytes.IndexByte(part, end); i >= 0 {
			part, isComplete = part[:i+1], true
		}
	}
	if !isComplete {
		return 0, nil, nil
	}
	return len(part), part, nil
}

func (e *eventLines) Read(p []byte) (int, error) {
	for len(e.pending) == 0 {
		if !e.parts.Scan() {
			// On io.EOF, the framer would accept half an event.
			return 0, cmp.Or(e.parts.Err(), errors.New("the stream ended"))
		}
		part := e.parts.Bytes()
		content := bytes.TrimRight(part, "\r\n")
		switch {
		case e.last == '\r' && part[0] == '\n': // The two end one line.
		case e.last == '\r' || e.last == '\n':
			e.startLine(bytes.TrimPrefix(content, e.bom))
		case e.inData:
			e.pending = content
		}
		e.last, e.bom = part[len(part)-1], nil
	}
	n := copy(p, e.pending)
	e.pending = e.pending[n:]
	return n, nil
}

// isControl is true of what a header cannot carry.
func isControl(r rune) bool { return r < ' ' || r == 0x7f }

// startLine takes a line, or the first part of a long one.
func (e *eventLines) startLine(line []byte) {
	field, rest, _ := strings.Cut(string(line), ":")
	value := strings.TrimPrefix(rest, " ")
	e.inData = field == "data"
	switch {
	case len(line) == 0:
		e.lastID, e.name = e.nextID, e.nextName
		e.pending, e.joint, e.nextName = []byte("\n"), nil, ""
	case e.inData:
		e.pending, e.joint = append(e.joint, rest...), []byte(" ")
		e.name = e.nextName
	case len(line) >= maxFieldBytes:
	case field == "event":
		e.nextName = value
	case field == "id" && !strings.ContainsFunc(value, isControl):
		e.nextID = value
	case field == "retry":
		if ms, err := strconv.ParseUint(value, 10, 31); err == nil {
			e.retry = time.Duration(ms) * time.Millisecond
		}
	}
}
