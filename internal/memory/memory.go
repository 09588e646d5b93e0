// Package memory lets the binary, and no program that only imports its packages,
// force a collection.
package memory

import (
	"runtime/debug"
	"sync/atomic"
)

var allowed atomic.Bool

// AllowRelease turns Release on. Only main may call it: a collection costs the
// whole process.
func AllowRelease() { allowed.Store(true) }

// Release gives unused memory back to the system, if that is allowed. An idle
// process would otherwise hold it for minutes.
func Release() {
	if allowed.Load() {
		debug.FreeOSMemory()
	}
}
