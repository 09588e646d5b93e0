//go:build !minimal

package httpwire

import (
	"bufio"
	"bytes"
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
	src    *bufio.Reader
	cursor *cursor
	name   string

	started bool // The place for a byte order mark has passed.
	afterCR bool // The last line ended in CR, so an LF that follows belongs to it.
	inData  bool // The rest of this line is data.
	hasData bool // This event has had a data line, so the next is joined to it with a space.

	// These take effect when the event ends.
	nextName, nextID string
}

// readEvents calls handle with each event that has data, until the stream ends
// or handle returns an error.
func readEvents(ctx context.Context, src io.Reader, limit int, at *cursor, p *pacer, handle func(event) error) error {
	lines := &eventLines{src: bufio.NewReader(src), cursor: at, nextID: at.lastID}
	paced := p.newReader(ctx, lines)
	defer paced.leave()
	frames := jsonrpc.NewReader(paced, limit)
	defer frames.Release()
	for ; ; paced.delivered = true {
		data, err := frames.Next()
		tooLarge, skipped := errors.AsType[*jsonrpc.FrameError](err)
		if err != nil && !skipped {
			return err
		}
		if err := handle(event{lines.name, bytes.TrimSpace(data), tooLarge}); err != nil {
			return err
		}
	}
}

var errStreamEnded = errors.New("the stream ended")

func (e *eventLines) Read(p []byte) (int, error) {
	for !e.inData {
		field, err := e.field()
		switch {
		case err != nil:
			return 0, err
		case field == "":
			e.cursor.lastID, e.name = e.nextID, e.nextName
			e.nextName, e.hasData = "", false
			return copy(p, "\n"), nil
		case field == "data":
			joined := e.hasData
			e.hasData, e.name = true, e.nextName
			if joined {
				return copy(p, " "), nil
			}
		}
	}
	part, ended, err := e.part(len(p))
	e.inData = !ended
	return copy(p, part), err
}

// field reads a line, or only the "data:" of one, and returns the field's name:
// "" for a blank line, and ":" for a comment.
func (e *eventLines) field() (string, error) {
	var line []byte
	for {
		// A byte at a time until it is known whether data follows.
		most := maxFieldBytes
		if len(line) < len("data:") {
			most = 1
		}
		part, ended, err := e.part(most)
		if err != nil {
			return "", err
		}
		if len(line) <= maxFieldBytes {
			line = append(line, part...)
		}
		if !e.started && string(line) == "\uFEFF" {
			line, e.started = line[:0], true
		}
		if string(line) == "data:" {
			e.started, e.inData = true, true
			return "data", nil
		}
		if ended {
			e.started = true
			return e.apply(string(line)), nil
		}
	}
}

func (e *eventLines) apply(line string) string {
	name, value, _ := strings.Cut(line, ":")
	value = strings.TrimPrefix(value, " ")
	switch {
	case line != "" && name == "", len(line) > maxFieldBytes:
		return ":"
	case name == "event":
		e.nextName = value
	case name == "id" && !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }):
		e.nextID = value
	case name == "retry":
		if ms, err := strconv.ParseUint(value, 10, 31); err == nil {
			e.cursor.retry = time.Duration(ms) * time.Millisecond
		}
	}
	return name
}

// part returns up to most bytes of the current line, and whether it ended there.
// A line ends at CR, LF or both, which may come in different reads.
func (e *eventLines) part(most int) (part []byte, ended bool, err error) {
	if _, err := e.src.Peek(1); errors.Is(err, io.EOF) {
		return nil, false, errStreamEnded // On io.EOF, the framer would accept half an event.
	} else if err != nil {
		return nil, false, err
	}
	part, _ = e.src.Peek(min(most, e.src.Buffered()))
	afterCR := e.afterCR
	e.afterCR = false
	if afterCR && part[0] == '\n' {
		_, _ = e.src.Discard(1)
		return nil, false, nil
	}
	used := len(part)
	for _, end := range []byte("\n\r") {
		if i := bytes.IndexByte(part, end); i >= 0 {
			part, used, ended, e.afterCR = part[:i], i+1, true, end == '\r'
		}
	}
	_, _ = e.src.Discard(used)
	return part, ended, nil
}
