package relay

import (
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// ownIDs are the ids of the relay's latest requests. They cannot be guessed, but a
// server may show one in a log message. A client that then used it could cancel the
// walk, or be given the unfiltered page as its own answer.
type ownIDs struct {
	mu           sync.Mutex
	newer, older map[string]bool
}

// idsRemembered is the least number of ids that are known at any time.
const idsRemembered = 4096

func (o *ownIDs) add(id jsonrpc.Value) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.newer == nil || len(o.newer) == idsRemembered {
		o.newer, o.older = map[string]bool{}, o.newer
	}
	o.newer[id.Key()] = true
}

// has takes an id's Key. It counts the same digits as text too, since a server may
// answer so.
func (o *ownIDs) has(key string) bool {
	key = strings.TrimPrefix(key, `"`)
	if len(key) != mcp.IDDigits {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.newer[key] || o.older[key]
}
