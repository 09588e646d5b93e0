package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// replyForm is a way for a reply to travel over Streamable HTTP.
type replyForm struct {
	name, transport  string
	asEvent, isSized bool
}

var (
	overH2     = replyForm{name: "h2", transport: "h2"}
	replyForms = []replyForm{
		{name: "json", transport: "http"},
		{name: "sized json", transport: "http", isSized: true},
		{name: "events", transport: "http", asEvent: true},
		overH2,
		{name: "h2 events", transport: "h2", asEvent: true},
	}
)

func inEachForm(t *testing.T, test func(t *testing.T, form replyForm)) {
	for _, form := range replyForms {
		t.Run(form.name, func(t *testing.T) { test(t, form) })
	}
}

const (
	bulkHead = `{"jsonrpc":"2.0","id":%v,"result":{"data":"`
	bulkTail = `"}}`
)

// bulkServer gives three tools the same large result. That of "large" comes at
// once. Those of "trickle" and "stall" slow down part of the way, until hurry.
type bulkServer struct {
	*server
	form      replyForm
	data      []byte // shared, so that many replies cost the test little
	slowAfter int
	hurried   chan struct{}

	slow              atomic.Int32 // replies that have slowed down and not ended
	mutesCancellation atomic.Bool
}

func newBulkServer(t *testing.T, form replyForm, size, slowAfter int) *bulkServer {
	s := &bulkServer{form: form, slowAfter: slowAfter, hurried: make(chan struct{})}
	// The period is prime, so a piece that is lost or out of place shows.
	s.data = bytes.Repeat([]byte("ABCDEFGHIJKLMNOPQRSTUVW"), size/23+1)[:size]
	s.server = faultyServer(t, form.transport, named("get_repo", "large", "trickle", "stall"), s.reply)
	return s
}

func (s *bulkServer) hurry() { close(s.hurried) }

func (s *bulkServer) reply(w http.ResponseWriter, r *http.Request, got envelope) bool {
	if got.Method == "notifications/cancelled" && s.mutesCancellation.Load() {
		<-r.Context().Done()
		return true
	}
	if got.Method != "tools/call" || got.Params.Name == "get_repo" {
		return false
	}
	head, tail := fmt.Sprintf(bulkHead, string(got.ID)), bulkTail
	w.Header().Set("Content-Type", "application/json")
	if s.form.asEvent {
		w.Header().Set("Content-Type", "text/event-stream")
		head, tail = "data: "+head, tail+"\n\n"
	}
	if s.form.isSized {
		w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(s.data)+len(tail)))
	}
	_, _ = io.WriteString(w, head)
	sent := 0
	if got.Params.Name != "large" {
		sent = s.dawdle(w, r, got.Params.Name == "trickle")
	}
	_, _ = w.Write(s.data[sent:])
	_, _ = io.WriteString(w, tail)
	return true
}

// dawdle sends the start of the data, and returns how much went out before hurry.
func (s *bulkServer) dawdle(w http.ResponseWriter, r *http.Request, trickles bool) int {
	sent := s.slowAfter
	_, _ = w.Write(s.data[:sent])
	s.slow.Add(1)
	defer s.slow.Add(-1)
	for {
		w.(http.Flusher).Flush()
		select {
		case <-s.hurried:
			return sent
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		case <-time.After(50 * time.Millisecond):
		}
		if trickles {
			_, _ = w.Write(s.data[sent : sent+1])
			sent++
		}
	}
}

func (s *bulkServer) awaitSlow(want int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("just %d slow replies", want), func() bool { return int(s.slow.Load()) == want })
}

func (s *bulkServer) mustBeWhole(answer string) {
	s.t.Helper()
	data := strings.TrimPrefix(answer, fmt.Sprintf(bulkHead, idOf(answer)))
	if strings.TrimSuffix(data, bulkTail) != string(s.data) {
		s.t.Fatalf("not the large result, at %d bytes: %.300s", len(answer), answer)
	}
}

// expectWhole takes the large results of n calls, in any order.
func (s *bulkServer) expectWhole(c *client, first, n int) {
	s.t.Helper()
	c.expectEach(first, n, func(_ int, answer string) { s.mustBeWhole(answer) })
}
