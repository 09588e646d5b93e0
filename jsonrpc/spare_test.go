//go:build !minimal

package jsonrpc

import (
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnIdleBufferIsGivenBack(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	synctest.Test(t, func(t *testing.T) {
		r := NewReader(strings.NewReader(strings.Repeat("x", 1<<20)), 2<<20)
		if _, err := r.Next(); err != nil {
			t.Fatal(err)
		}
		r.Release()
		time.Sleep(time.Minute)
	})
	runtime.ReadMemStats(&after)
	if after.NumForcedGC == before.NumForcedGC {
		t.Error("its memory was not collected")
	}
	spare.Lock()
	defer spare.Unlock()
	if spare.buf != nil {
		t.Error("the large buffer is still held")
	}
}
