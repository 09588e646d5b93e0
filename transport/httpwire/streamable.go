//go:build !minimal

package httpwire

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// streamable is Streamable HTTP, with a session or stateless as each frame says.
type streamable struct {
	*client

	sync.Mutex
	sessionID string

	// stateless is the revision of the last stateless request. An initialize clears it.
	stateless string

	// listening holds a context that ends when the GET stream may have lost a message. It is
	// empty with no stream.
	listening     atomic.Value
	stopListening context.CancelFunc
}

func (s *streamable) Send(f *wire.Frame) {
	m := f.Message
	version := s.statelessVersion(m)
	// Closing the stream is the only cancellation of a stateless request.
	if x := s.cancelledBy(m); x != nil && mcp.Version(x.Params) != "" {
		x.abort()
		f.Finish(nil)
		return
	}
	// That request has ended already, and a stateless server takes no such notification.
	if m.Method == mcp.Cancelled && version != "" {
		f.Finish(nil)
		return
	}
	header := jsonContent()
	header.Set("Accept", "application/json, "+eventStream)
	if version != "" {
		header.Set(versionHeader, headerValue(version))
		if err := mirror(header, m, f.Marks); err != nil {
			f.Finish(&jsonrpc.FrameError{Code: jsonrpc.InvalidParams, Reason: "ambiguous: " + err.Error()})
			return
		}
	} else if m.Method != mcp.Initialize {
		s.addSession(header)
	}
	f.OwnStream.Store(true)
	// This is taken before the POST, since the answer may come at once.
	listening, _ := s.listening.Load().(context.Context)
	s.start(f, s.URL, header, func(x *exchange, resp *http.Response) error { return s.read(listening, x, resp) })
}

// statelessVersion returns the revision under which m goes out, or "" if it belongs
// to the session. A frame that names none follows the requests before it.
func (s *streamable) statelessVersion(m jsonrpc.Message) string {
	version := mcp.Version(m.Params)
	s.Lock()
	defer s.Unlock()
	switch {
	case m.Method == mcp.Initialize:
		s.sessionID, s.stateless = "", ""
		return ""
	case version != "":
		s.stateless = version
	case !m.IsRequest() && s.Revision() == "":
		return s.stateless
	}
	return version
}

func (s *streamable) addSession(header http.Header) {
	s.Lock()
	defer s.Unlock()
	if s.sessionID != "" {
		header.Set(sessionHeader, s.sessionID)
	}
	if revision := s.Revision(); revision != "" {
		header.Set(versionHeader, headerValue(revision))
	}
}

// read takes the successful response to a POST.
func (s *streamable) read(listening context.Context, x *exchange, resp *http.Response) error {
	switch x.Method {
	case mcp.Initialize:
		s.Lock()
		s.sessionID = resp.Header.Get(sessionHeader)
		s.Unlock()
	case mcp.Initialized:
		s.startListening()
	}
	isAccepted := resp.StatusCode == http.StatusAccepted
	isEmptyAcceptance := isAccepted && resp.ContentLength == 0
	switch media := mediaType(resp); {
	case !x.IsRequest():
		x.frame.Finish(nil)
		page(resp) // so that the connection is used again
		return nil
	case media == eventStream && !isEmptyAcceptance:
		return s.follow(x, resp.Body)
	case media == "application/json" && !isAccepted:
		return s.readJSON(x, resp)
	case isAccepted:
		return s.awaitElsewhere(listening, x, resp)
	}
	return s.statusError(x.Method, resp, page(resp))
}

// awaitElsewhere is for a server that only accepts a request, and answers it on the
// GET stream.
func (s *streamable) awaitElsewhere(listening context.Context, x *exchange, resp *http.Response) error {
	x.frame.OwnStream.Store(false)
	if mediaType(resp) == "application/json" {
		_ = s.readJSON(x, resp) // it may hold the answer after all
	} else {
		page(resp) // so that the connection is used again
	}
	if listening != nil {
		select {
		case <-listening.Done():
		case <-x.frame.Ctx.Done():
		}
	}
	return fmt.Errorf("%w; the GET stream is absent or was lost, and the request may have run",
		s.statusError(x.Method, resp, nil))
}

func (s *streamable) readJSON(x *exchange, resp *http.Response) error {
	paced := s.pacerFor(x.Method).newReader(x.ctx, resp.Body)
	defer paced.leave()
	frames := jsonrpc.NewReader(paced, s.MaxMessageBytes)
	defer frames.Release()
	body, err := frames.Rest()
	if err != nil {
		return fmt.Errorf("reading the server's reply: %s", err.Error()) // unwrapped, it would blame the client
	}
	x.stopWatching() // there is nothing left to wind down
	s.Receive(body, x.frame)
	if !x.isOpen() {
		return nil
	}
	cause := s.statusError(x.Method, resp, body)
	if reply := s.errorReply(x, body); reply.Raw != nil {
		return &wire.ErrorReply{Reply: reply, Cause: cause}
	}
	return cause
}

// Close deletes the session, if it is the relay that ends it.
func (s *streamable) Close(ctx context.Context) {
	defer s.client.Close(ctx)
	header := http.Header{}
	s.addSession(header)
	if header.Get(sessionHeader) == "" || s.expired.Load() || !errors.Is(context.Cause(s.ctx), wire.ErrClosed) {
		return
	}
	hurried, stop := wire.Hurried(ctx)
	defer stop()
	goodbye, cancel := context.WithTimeout(hurried, time.Second)
	defer cancel()
	s.statusOf(goodbye, request{method: http.MethodDelete, header: header})
}
