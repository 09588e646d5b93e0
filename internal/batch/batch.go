// Package batch gathers the answers to a JSON-RPC batch that was taken apart.
package batch

import (
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Batch sends its answers as one array once the last is in.
type Batch struct {
	limit int
	send  func(array []byte)

	mu      sync.Mutex
	array   []byte
	awaited int
}

// New returns a Batch that holds about limit bytes of answers. Its creator
// counts as awaited, and calls Skip after the last Expect.
func New(limit int, send func(array []byte)) *Batch {
	return &Batch{limit: limit, send: send, awaited: 1}
}

// Expect announces one more call of Add or Skip. A nil Batch ignores it.
func (b *Batch) Expect() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.awaited++
}

// Add takes an answer, or an error in its place if it does not fit.
func (b *Batch) Add(answer jsonrpc.Message) {
	b.mu.Lock()
	if len(b.array)+len(answer.Raw) > b.limit {
		answer = jsonrpc.NewError(answer.ID, jsonrpc.InternalError,
			"filter-mcp-tools: the answers to this batch are over the message limit")
	}
	b.array = append(append(b.array, ','), answer.Raw...)
	b.mu.Unlock()
	b.Skip()
}

// Skip gives up an expected answer. A nil Batch ignores it.
func (b *Batch) Skip() {
	if b == nil {
		return
	}
	b.mu.Lock()
	b.awaited--
	complete := b.awaited == 0 && len(b.array) > 0
	b.mu.Unlock()
	if complete {
		b.array[0] = '['
		b.send(append(b.array, ']'))
	}
}
