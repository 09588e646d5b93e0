//go:build !linux

package proc

import "os"

// OnHangUp does nothing here: the end of the input shows when it is read.
func OnHangUp(*os.File, func()) {}

// OnBroken does nothing here: the next write fails.
func OnBroken(*os.File, func()) {}

// WidenPipe does nothing here: pipes have one size.
func WidenPipe(*os.File) {}

// Direct is os.Pipe here.
func Direct() (r, w *os.File, err error) { return os.Pipe() }
