// Package pipe does with standard streams what only some systems can.
package pipe

import (
	"os"
	"time"
)

// StopReading makes reads of a pipe fail after d.
func StopReading(file *os.File, d time.Duration) {
	if file.SetReadDeadline(time.Now().Add(d)) != nil {
		time.AfterFunc(d, func() { _ = file.Close() }) // on Windows, pipes have no deadlines
	}
}
