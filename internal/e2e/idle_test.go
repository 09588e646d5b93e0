package e2e

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// callAfterIdling meets the worst moment every time: the server closes each
// connection that was idle for so long just as a request arrives on it.
func callAfterIdling(t *testing.T, keepAlive string, idle time.Duration) {
	var openedEarly sync.Map // by the connection's address
	var hasIdled atomic.Bool
	s := faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, _ envelope) bool {
		isLate := hasIdled.Load()
		isOld, _ := openedEarly.LoadOrStore(r.RemoteAddr, !isLate)
		if isLate && isOld.(bool) {
			panic(http.ErrAbortHandler)
		}
		if keepAlive != "" {
			w.Header().Set("Keep-Alive", keepAlive)
		}
		return false
	})
	c := filtered(t, s)
	c.ask(call(1, "get_repo"), ran(1, "get_repo"))
	time.Sleep(idle)
	hasIdled.Store(true)
	c.ask(call(2, "get_repo"), ran(2, "get_repo"))
	c.end(0)
	s.served("tools/call get_repo", 2)
}

func TestAConnectionIsNotUsedAtItsKeepAliveTimeout(t *testing.T) {
	t.Parallel()
	callAfterIdling(t, "timeout=1, max=100", time.Second)
}

func TestLongAConnectionIsNotUsedAfterFiveIdleSeconds(t *testing.T) {
	needLong(t)
	t.Parallel()
	for name, keepAlive := range map[string]string{"announced": "timeout=5", "unannounced": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			callAfterIdling(t, keepAlive, 5*time.Second)
		})
	}
}
