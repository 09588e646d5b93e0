package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
)

// answerAfterPolls has a call's stream close at once, with nothing new, until it has been polled so often.
func answerAfterPolls(t *testing.T, retryMs int, emptyPolls int32) {
	var calls, polls atomic.Int32
	retry := fmt.Sprintf("retry: %d\n", retryMs)
	c := filtered(t, faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
		switch {
		case got.Method == "tools/call":
			calls.Add(1)
			events(w, "id: a\n"+retry+"data:\n\n")
		case r.Header.Get("Last-Event-Id") != "a":
			return false
		case polls.Add(1) <= emptyPolls:
			events(w, "")
		default:
			events(w, "id: b\ndata: "+ran(1, "get_repo")+"\n\n")
		}
		return true
	}))
	c.ask(call(1, "get_repo"), ran(1, "get_repo"))
	c.end(0)
	if calls.Load() != 1 {
		t.Errorf("the call was sent %d times", calls.Load())
	}
}

func TestAStreamThatNamesARetryTimeIsPolledUntilTheAnswer(t *testing.T) {
	t.Parallel()
	answerAfterPolls(t, 100, 4)
}

func TestARetryTimeDoesNotKeepACallWaitingForAServerThatIsGone(t *testing.T) {
	t.Parallel()
	const tries = 3
	var polls atomic.Int32
	c := filtered(t, faultyServer(t, "http", repoTools, func(w http.ResponseWriter, r *http.Request, got envelope) bool {
		switch {
		case got.Method == "tools/call":
			events(w, "id: a\nretry: 100\ndata:\n\n")
		case r.Header.Get("Last-Event-Id") != "a":
			return false
		case polls.Add(1) <= tries:
			w.WriteHeader(http.StatusBadGateway)
		default: // A relay that would poll for ever gets an answer, so the test need not hang.
			events(w, "data: "+ran(1, "get_repo")+"\n\n")
		}
		return true
	}))
	c.ask(call(1, "get_repo"), failure(1, -32603, "may have run"))
	c.end(0)
	if polls.Load() != tries {
		t.Errorf("the stream was resumed %d times, want %d", polls.Load(), tries)
	}
}

func TestLongAStreamIsPolledThroughACallOfThreeSeconds(t *testing.T) {
	needLong(t)
	t.Parallel()
	answerAfterPolls(t, 500, 6)
}
