package cli

import (
	"os"
	"sync"
	"time"
)

const longWait = time.Second

// announceWait tells a person at a terminal what a long wait is for, until stop is
// called. It logs one plain line: a line that is redrawn or erased would take with
// it whatever a child or another survey wrote meanwhile.
func (a *app) announceWait(what func() string) (stop func()) {
	terminal, ok := a.stderr.dst.(*os.File)
	signingIn := a.prompt.Pasted != nil // then the wait is for the person
	if !ok || !isTerminal(terminal) || isNullDevice(terminal) || signingIn {
		return func() {}
	}
	over := make(chan struct{})
	var announcer sync.WaitGroup
	announcer.Go(func() {
		for {
			select {
			case <-over:
				return
			case <-time.After(longWait):
			}
			if !hidesTyping(terminal) {
				a.log("waiting for " + what())
				return
			}
		}
	})
	return func() {
		close(over)
		announcer.Wait()
	}
}
