//go:build !minimal

package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// maxLineBytes is far more than Record writes, as it cuts what a client chose.
const maxLineBytes = 1 << 20

// lineStart cannot occur inside a line, where quotes are escaped.
const lineStart = `{"time":"`

// Read calls visit for each entry of a log, holding one line at a time. It skips
// and counts what is damaged, as a full disk or a crash leaves such lines.
func Read(log io.Reader, visit func(Entry)) (damaged int, err error) {
	lines := bufio.NewReaderSize(log, maxLineBytes)
	for {
		line, err := lines.ReadSlice('\n')
		overlong := false
		for errors.Is(err, bufio.ErrBufferFull) {
			overlong = true
			line, err = lines.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return damaged, err
		}
		if whole := readLine(line, visit); overlong || !whole {
			damaged++
		}
		if err != nil {
			return damaged, nil
		}
	}
}

// readLine visits the entry in a line, and reports whether it held nothing else.
func readLine(line []byte, visit func(Entry)) (whole bool) {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	if len(line) == 0 {
		return true
	}
	// A record may follow a torn line directly, as when two relays wrote at the same moment.
	start := max(0, bytes.LastIndex(line, []byte(lineStart)))
	var e Entry
	if json.Unmarshal(line[start:], &e) != nil || e.Event == "" {
		return false
	}
	visit(e)
	return start == 0
}
