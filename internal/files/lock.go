//go:build !minimal

package files

import (
	"context"
	"os"
	"time"
)

// Lock waits for the lock that the file at path stands for. Closing the returned
// file releases it. The file must never be removed, or two could hold it.
// On Unix it may be a folder. The system releases the lock when its holder dies, so it
// is never left stale.
func Lock(ctx context.Context, path string) (*os.File, error) {
	for {
		if f, err := tryLock(path); f != nil || err != nil {
			return f, err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
