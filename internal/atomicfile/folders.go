package atomicfile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/filelock"
)

const draftPrefix = ".filter-mcp-tools-draft-"

// locks keep other commands out of the folders that one Replace writes in.
type locks []*os.File

// take makes a folder, and waits until no other command writes in it.
func (held *locks) take(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// No lock file may stay in a project. Windows cannot lock a folder, so there one lock stands for all.
	if runtime.GOOS == "windows" {
		dir = filepath.Join(os.TempDir(), "filter-mcp-tools.lock")
	}
	wanted, _ := os.Stat(dir)
	for _, lock := range *held {
		if info, _ := lock.Stat(); os.SameFile(info, wanted) {
			return nil
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	lock, _ := filelock.Lock(ctx, dir) // some network file systems have no locks
	*held = append(*held, lock)
	if ctx.Err() != nil {
		return fmt.Errorf("another program keeps %s locked", dir)
	}
	return nil
}

func (held *locks) release() {
	for _, lock := range *held {
		_ = lock.Close()
	}
}

// sweep deletes the drafts in a folder, whoever left them.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
