//go:build !minimal

package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

func overHTTP(t *testing.T, credentials httpwire.Credentials, handle func(http.ResponseWriter, *http.Request, jsonrpc.Message)) *Upstream {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m, _ := jsonrpc.Parse(body)
		w.Header().Set("Content-Type", "application/json")
		handle(w, r, m)
	}))
	t.Cleanup(web.Close)
	target, _ := url.Parse(web.URL)
	up := New(&httpwire.Server{URL: target, Credentials: credentials}, Options{
		Settings: wire.Settings{Timeout: DefaultTimeout, MaxMessageBytes: DefaultMaxMessageBytes, Log: func(string) {}, Redact: strings.Clone},
		Receive:  func(jsonrpc.Message) {}, Missed: func() {},
	})
	t.Cleanup(func() { _ = up.Close(context.Background()) })
	return up
}

func answerWith(w io.Writer, m jsonrpc.Message, result string) {
	_, _ = w.Write(jsonrpc.NewResult(m.ID, jsonrpc.Value(result)).Raw)
}

type outcome struct {
	result string
	err    error
}

func send(up *Upstream, id int, method string, r Terms) <-chan outcome {
	done := make(chan outcome, 1)
	r.Done = func(reply jsonrpc.Message, err error) { done <- outcome{string(reply.Result), err} }
	up.Request(jsonrpc.NewRequest(fmt.Append(nil, id), method, nil), r)
	return done
}

func TestARequestStaysInItsEpoch(t *testing.T) {
	up := overHTTP(t, nil, func(w http.ResponseWriter, _ *http.Request, m jsonrpc.Message) { answerWith(w, m, "1") })
	if got := <-send(up, 1, "a", Terms{Epoch: up.Epoch()}); got.result != "1" {
		t.Errorf("in its own epoch: %+v", got)
	}
	got := <-send(up, 2, "a", Terms{Epoch: up.Epoch() + 1})
	if _, notRun := errors.AsType[*TurnedAway](got.err); !notRun {
		t.Errorf("in another: %+v", got)
	}
}

// An expired session's streams stay open for a moment beside the new session's.
func TestAnOldSessionCannotAnswerForTheNew(t *testing.T) {
	slowArrived, newArrived, oldHasSpoken := make(chan struct{}), make(chan struct{}), make(chan struct{})
	up := overHTTP(t, nil, func(w http.ResponseWriter, _ *http.Request, m jsonrpc.Message) {
		w.Header().Set("Mcp-Session-Id", "s")
		switch m.Method {
		case "initialize":
			answerWith(w, m, "{}")
		case "expire":
			w.WriteHeader(http.StatusNotFound)
		case "slow":
			close(slowArrived)
			<-newArrived
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":4,"result":"old"}`)
		case "new":
			close(newArrived)
			<-oldHasSpoken
			answerWith(w, m, `"new"`)
		}
	})
	<-send(up, 1, "initialize", Terms{})
	slow := send(up, 2, "slow", Terms{})
	<-slowArrived
	<-send(up, 3, "expire", Terms{})
	fresh := send(up, 4, "new", Terms{})
	<-slow
	close(oldHasSpoken)
	if got := <-fresh; got.result != `"new"` {
		t.Errorf("got %+v", got)
	}
}

type alwaysRenewed struct{}

func (alwaysRenewed) Header(context.Context) (http.Header, error) { return nil, nil }

func (alwaysRenewed) Renew(context.Context, httpwire.Refusal) (bool, error) {
	return true, nil
}

func TestOnlySendOnceLeavesTheNextTryToTheCaller(t *testing.T) {
	var posts atomic.Int32
	up := overHTTP(t, alwaysRenewed{}, func(w http.ResponseWriter, _ *http.Request, m jsonrpc.Message) {
		if posts.Add(1)%2 == 1 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		answerWith(w, m, "1")
	})
	if got := <-send(up, 1, "a", Terms{}); got.result != "1" {
		t.Errorf("without it: %+v", got)
	}
	got := <-send(up, 2, "a", Terms{SendOnce: true})
	if turned, _ := errors.AsType[*TurnedAway](got.err); turned == nil || turned.Final || posts.Load() != 3 {
		t.Errorf("with it: %+v after %d POSTs", got, posts.Load())
	}
}

func TestOnlyAnOpenGetStreamAnnounces(t *testing.T) {
	for _, hasStream := range []bool{true, false} {
		up := overHTTP(t, nil, func(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) {
			switch {
			case r.Method == http.MethodGet && hasStream:
				w.Header().Set("Content-Type", "text/event-stream")
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			case r.Method == http.MethodGet:
				w.WriteHeader(http.StatusMethodNotAllowed)
			case m.IsRequest():
				answerWith(w, m, "{}")
			}
		})
		<-send(up, 1, "initialize", Terms{})
		up.Notify(jsonrpc.NewRequest(nil, "notifications/initialized", nil))
		// The handshake waits for the stream only a moment.
		for id := 2; id < 1000 && (id == 2 || up.Announcing() != hasStream); id++ {
			<-send(up, id, "ping", Terms{})
		}
		if up.Announcing() != hasStream {
			t.Errorf("with a stream: %t; announcing: %t", hasStream, up.Announcing())
		}
	}
}
