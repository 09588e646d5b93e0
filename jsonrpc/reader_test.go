package jsonrpc

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

func TestReaderFrames(t *testing.T) {
	const limit = 10_000
	full, long := strings.Repeat("x", limit), strings.Repeat(`y\"}`, 20*limit)
	input := "\uFEFFa\r\n\n \t\nb\rc\n" + full + "\r\n" + full + "x\n" +
		`{"result":{"id":1,"text":"` + long + `"},"id":2}` + "\nlast"
	want := []string{"a", "b\rc", full, "too large []", "too large [2]", "last"}
	for name, chop := range map[string]func(io.Reader) io.Reader{
		"whole": iotest.DataErrReader, "halves": iotest.HalfReader, "bytes": iotest.OneByteReader,
	} {
		var got []string
		frames := NewReader(chop(strings.NewReader(input)), limit)
		for frame, err := frames.Next(); !errors.Is(err, io.EOF); frame, err = frames.Next() {
			if bad, ok := errors.AsType[*FrameError](err); ok && bad.OverLimit {
				frame = fmt.Appendf(nil, "too large %s", bad.IDs)
			}
			got = append(got, string(frame))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %.500s", name, diff)
		}
	}
}

func TestRestIsBounded(t *testing.T) {
	if got, err := NewReader(strings.NewReader("{\n}\n"), 4).Rest(); string(got) != "{\n}" || err != nil {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	if _, err := NewReader(strings.NewReader("{\n }\n"), 4).Rest(); err == nil {
		t.Error("over the limit: no error")
	}
}
