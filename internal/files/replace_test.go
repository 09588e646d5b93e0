//go:build !minimal

package files

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestOnlyABusyFileIsTriedAgain(t *testing.T) {
	defer func(was bool) { isWindows = was }(isWindows)
	isWindows = true
	denied := &os.LinkError{Err: syscall.Errno(5)}
	shared := &os.PathError{Err: syscall.Errno(32)}
	for _, outcomes := range [][]error{{nil}, {denied, shared, nil}, {denied, os.ErrNotExist}, {denied, denied, denied, shared}} {
		tries := 0
		err := retry(4, func() error {
			tries++
			return outcomes[tries-1]
		})
		if tries != len(outcomes) || !errors.Is(err, outcomes[tries-1]) {
			t.Errorf("%v: got %v after %d tries", outcomes, err, tries)
		}
	}
}

func TestAFileIsReplacedThoughAReaderHasItOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens.json")
	if err := Replace(Observe(path).With([]byte("old"), 0o600)); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(40*pause, func() { _ = reader.Close() })
	if err := Replace(Observe(path).With([]byte("new"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); string(got) != "new" {
		t.Errorf("got %q, %v", got, err)
	}
}
