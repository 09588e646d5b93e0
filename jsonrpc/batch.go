// This file gathers the answers to a JSON-RPC batch that was taken apart.

package jsonrpc

import (
	"sync"
	"sync/atomic"
)

// BatchBudget bounds the answers that one side's open batches hold together.
type BatchBudget struct {
	Limit int
	held  atomic.Int64
}

func (b *BatchBudget) isOver(more int) bool { return b.held.Load()+int64(more) > int64(b.Limit) }

// BatchAnswers sends its answers as one array once the last is in.
type BatchAnswers struct {
	budget *BatchBudget
	send   func(array []byte)
	full   bool

	// others counts who is awaited besides the last, so it ends at -1.
	others atomic.Int64

	mu    sync.Mutex
	array []byte
}

// New returns a BatchAnswers. Its creator counts as awaited, and calls Skip after the last Expect.
func (b *BatchBudget) New(send func(array []byte)) *BatchAnswers {
	return &BatchAnswers{budget: b, send: send, full: b.isOver(1)}
}

// IsFull reports whether the budget was spent when b began. Errors count too, so its
// requests must then be refused, or it would stay open and hold more. A nil BatchAnswers is not.
func (b *BatchAnswers) IsFull() bool { return b != nil && b.full }

// Expect announces one more call of Add or Skip. A nil BatchAnswers ignores it.
func (b *BatchAnswers) Expect() {
	if b != nil {
		b.others.Add(1)
	}
}

// Add takes an answer, or an error in its place if it does not fit.
func (b *BatchAnswers) Add(answer Message) {
	b.mu.Lock()
	// The last answer is sent at once, so other batches take no room from it.
	isOver := b.budget.isOver(len(answer.Raw))
	if b.others.Load() == 0 {
		isOver = len(b.array)+len(answer.Raw) > b.budget.Limit
	}
	const smallError = 512 // no larger than the one that would replace it
	isSmallError := answer.Error != nil && len(answer.Error) <= smallError
	if isOver && !isSmallError {
		answer = NewError(answer.ID, InternalError,
			"filter-mcp-tools: the request was answered, but the answers to the open batches are over the message limit")
	}
	b.array = append(append(b.array, ','), answer.Raw...)
	b.budget.held.Add(int64(1 + len(answer.Raw)))
	b.mu.Unlock()
	b.Skip()
}

// Skip gives up an expected answer. A nil BatchAnswers ignores it.
func (b *BatchAnswers) Skip() {
	if b != nil && b.others.Add(-1) == -1 && len(b.array) > 0 {
		b.budget.held.Add(-int64(len(b.array)))
		b.array[0] = '['
		b.send(append(b.array, ']'))
	}
}
