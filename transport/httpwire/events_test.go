//go:build !minimal

package httpwire

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

// wholeEvents reads a stream that is all in memory, by the HTML standard's steps,
// but joins data with spaces. It returns "name|data" for each event with data.
func wholeEvents(stream string) (events []string, lastID string) {
	lines := regexp.MustCompile("\r\n|\r|\n").Split(strings.TrimPrefix(stream, "\uFEFF"), -1)
	var name, id string
	var data []string
	for _, line := range lines[:len(lines)-1] {
		field, value, _ := strings.Cut(line, ":")
		switch trimmed := strings.TrimPrefix(value, " "); {
		case line == "":
			if joined := strings.TrimSpace(strings.Join(data, " ")); joined != "" {
				events = append(events, name+"|"+joined)
			}
			name, data, lastID = "", nil, id
		case field == "data":
			data = append(data, value)
		case field == "event":
			name = trimmed
		case field == "id" && !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }):
			id = trimmed
		}
	}
	return events, lastID
}

// The lengths put each line's end at, before and after a cut between its parts.
func TestLongLinesAreReadInParts(t *testing.T) {
	for size := maxFieldBytes - 8; size < maxFieldBytes+8; size++ {
		for _, end := range []string{"\n", "\r", "\r\n"} {
			long := strings.Repeat("x", size)
			lines := []string{":" + long + "data:no", "id:7", "id:" + long + long, "data:" + long + "id:8", "data:" + long, "", ""}
			var got []string
			var at cursor
			_ = readEvents(t.Context(), strings.NewReader(strings.Join(lines, end)), 1<<20, &at, new(pacer), func(e event) {
				got = append(got, string(e.data))
			})
			if !cmp.Equal(got, []string{long + "id:8 " + long}) || at.lastID != "7" {
				t.Errorf("%d bytes and %q: %d events, and the id %.9q", size, end, len(got), at.lastID)
			}
		}
	}
}

func FuzzEvents(f *testing.F) {
	f.Add("\uFEFFevent: endpoint\r\ndata: /a\r\n\r\n: comment\nid: 7\nretry: 5\ndata\n\ndata:{\rdata: }\r\rid:8\ndata: cut")
	f.Add("data: a\nevent: late\n\ndatum: x\ndata\ndata:b\nid\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		if len(stream) > maxFieldBytes || strings.LastIndex(stream, "\uFEFF") > 0 {
			t.Skip("long fields are ignored, and the framer drops a BOM before any frame")
		}
		want, wantID := wholeEvents(stream)
		for _, src := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			var got []string
			var at cursor
			_ = readEvents(t.Context(), src, maxFieldBytes, &at, new(pacer), func(e event) {
				got = append(got, e.name+"|"+string(e.data))
			})
			if diff := cmp.Diff(want, got); diff != "" || at.lastID != wantID {
				t.Fatalf("last id %q, want %q\n%s", at.lastID, wantID, diff)
			}
		}
	})
}
