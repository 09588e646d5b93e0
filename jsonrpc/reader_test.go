//go:build !minimal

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

func TestLargeFramesKeepTheirBytesAcrossBuffers(t *testing.T) {
	var want []string
	for i, size := range []int{10, 3 << 20, 5000, 1 << 20, 1 << 20, 10, 300 << 10, 10} {
		want = append(want, strings.Repeat(fmt.Sprint(i), size))
	}
	frames := NewReader(strings.NewReader(strings.Join(want, "\n")), 4<<20)
	defer frames.Release()
	for i := range want {
		if got, err := frames.Next(); string(got) != want[i] || err != nil {
			t.Fatalf("frame %d has %d bytes, %v", i, len(got), err)
		}
	}
}

// writes is a destination that shows where each write began.
type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func TestABurstIsWrittenBeforeTheNextRead(t *testing.T) {
	var got writes
	out := NewWriter(&got)
	frames := NewReader(io.MultiReader(strings.NewReader("a\nb\nc\nd"), strings.NewReader("\n"), strings.NewReader("e\nf\n\n")), 100)
	frames.Burst = func() func() {
		release := out.Hold()
		return func() { _ = release() }
	}
	for frame, err := frames.Next(); err == nil; frame, err = frames.Next() {
		_ = out.Send(frame)
	}
	if diff := cmp.Diff(writes{"a\nb\nc\n", "d\n", "e\nf\n"}, got); diff != "" {
		t.Error(diff)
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
