// Package audit appends a line to a file for each list, call and judged read of a resource.
package audit

import (
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// maxNameWidth bounds what a client's made-up name can add to the log.
const maxNameWidth = 256

// maxValueBytes does so for a refused value.
const maxValueBytes = 256

// Entry is one line. It is a stored format: fields may be added, never changed.
type Entry struct {
	Time     string  `json:"time"`
	Event    string  `json:"event"`
	Tool     string  `json:"tool,omitempty"`
	Allowed  bool    `json:"allowed"`
	Rule     string  `json:"rule,omitempty"`
	Argument string  `json:"argument,omitempty"`
	Problem  string  `json:"problem,omitempty"`
	Value    *string `json:"value,omitempty"`
	Kept     *int    `json:"kept,omitempty"`
	Total    *int    `json:"total,omitempty"`
	Server   string  `json:"server"`
	PID      int     `json:"pid"`
	Name     string  `json:"name,omitempty"`
}

// The events.
const (
	List         = "list"
	Call         = "call"
	ResourceRead = "read"
)

// Log is an audit log, which other processes may share. A nil Log records nothing.
type Log struct {
	path, server, name string

	mu sync.Mutex
}

// Open checks that the file at path can be appended to, and creates it if need be.
// The name, which may be empty, is what the user calls the server.
func Open(path, server, name string) (*Log, error) {
	l := &Log{path: path, server: server, name: name}
	f, err := l.open()
	if err != nil {
		return nil, err
	}
	return l, f.Close()
}

// open is done for each line, so that the log can be rotated or removed.
func (l *Log) open() (*os.File, error) {
	return os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
}

// Record appends e in a single write, which the system does not mix with another's.
func (l *Log) Record(e Entry) error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	e.Time = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	e.Server, e.Name, e.PID = l.server, l.name, os.Getpid()
	e.Tool, e.Argument = ShortName(e.Tool), ShortName(e.Argument)
	if e.Value != nil { // a character that the cut splits is dropped
		e.Value = new(strings.ToValidUTF8((*e.Value)[:min(len(*e.Value), maxValueBytes)], ""))
	}
	line, err := text.JSONLine(e)
	if err != nil {
		return err
	}
	f, err := l.open()
	if err != nil {
		return err
	}
	// A line that was cut short would swallow this one, so this starts a new line.
	// Any relay that shares the log may have left one since the last record.
	if l.endsMidLine(f) {
		line = append([]byte("\n"), line...)
	}
	_, err = f.WriteString(text.Inert(string(line))) // the log may be stderr
	return errors.Join(err, f.Close())
}

// ShortName is a name as a line holds it.
func ShortName(name string) string { return text.Shorten(name, maxNameWidth) }

// endsMidLine finds what a full disk left. Another relay's line may only be on
// its way, so it looks twice.
func (l *Log) endsMidLine(f *os.File) bool {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	readable, err := os.Open(l.path)
	if err != nil {
		return false
	}
	defer func() { _ = readable.Close() }()
	last := []byte{'\n'}
	if _, _ = readable.ReadAt(last, info.Size()-1); last[0] == '\n' {
		return false
	}
	time.Sleep(50 * time.Millisecond)
	later, err := f.Stat()
	return err == nil && later.Size() == info.Size()
}
