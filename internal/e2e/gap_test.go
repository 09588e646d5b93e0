package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"
)

// A change that the server announces between two GET streams reaches nobody.
func TestACatalogFetchedWhileTheGetStreamWasDownIsStaleOnceItIsBack(t *testing.T) {
	t.Parallel()
	var gets atomic.Int32
	inGap, gapOver := make(chan bool, 1), make(chan struct{})
	s := faultyServer(t, "http", readOnlySync, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
		if r.Method != http.MethodGet {
			return false
		}
		switch gets.Add(1) {
		case 1:
			events(w, "retry: 100\n\n")
			return true
		case 2:
			inGap <- true
			select {
			case <-gapOver:
			case <-r.Context().Done():
			}
		}
		return false
	})
	c := readOnly(t, s)
	take(t, inGap, "the second GET")
	c.ask(call(1, "sync"), ran(1, "sync"))
	s.setTools(writingSync)
	close(gapOver)
	eventually(t, "the GET stream", s.wire.(*httpWire).isListenedTo)
	// The notification shows that the relay is reading the new stream.
	s.send(initialized)
	c.expect(initialized)
	c.ask(call(2, "sync"), failure(2, -32602, "hidden"))
	c.end(0)
	s.served("tools/call sync", 1)
}
