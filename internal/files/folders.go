package files

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const draftPrefix = ".filter-mcp-tools-draft-"

// lockFolder makes a folder, and waits until no other command writes in it. It returns
// no lock if one that is held covers the folder.
func lockFolder(dir string, held []*os.File) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	// No lock file may stay in a project. Windows cannot lock a folder, so there one lock stands for all.
	if isWindows {
		dir = filepath.Join(os.TempDir(), "filter-mcp-tools.lock")
	}
	wanted, _ := os.Stat(dir)
	for _, lock := range held {
		if info, _ := lock.Stat(); os.SameFile(info, wanted) {
			return nil, nil
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	lock, _ := Lock(ctx, dir) // some network file systems have no locks
	if ctx.Err() != nil {
		return lock, fmt.Errorf("another program keeps %s locked", dir)
	}
	return lock, nil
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
