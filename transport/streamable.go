package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// streamable is Streamable HTTP, with a session or stateless as each frame says.
type streamable struct {
	client

	mu            sync.Mutex
	session       string
	stateless     string // the revision of the last stateless request, until an initialize
	stopListening context.CancelFunc
}

func (s *streamable) send(out *outgoing) {
	header, err := s.header(out)
	if err != nil || header == nil {
		out.abort()
		s.link.finish(out, err)
		return
	}
	go func() {
		defer out.abort()
		out.awaitTurn()
		s.link.finish(out, s.post(out, header))
	}()
}

// header returns the protocol's headers for out, or nil if it needs no POST.
func (s *streamable) header(out *outgoing) (http.Header, error) {
	m := out.Message
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, " + eventStream}}
	version := Version(m.Params)
	s.mu.Lock()
	switch {
	case m.Method == methodInitialize:
		s.session, s.stateless, version = "", "", ""
	case version != "":
		s.stateless = version
	case !m.IsRequest() && s.link.version.Load() == nil:
		version = s.stateless
	}
	s.mu.Unlock()
	switch {
	case version == "" && m.Method != methodInitialize:
		s.addSession(header)
	case version != "" && m.Method == methodCancelled:
		return nil, nil // closing the stream is the only cancellation here
	case version != "":
		header.Set(versionHeader, headerValue(version))
		if err := mirror(header, m, out.Headers); err != nil {
			return nil, &jsonrpc.FrameError{Code: jsonrpc.InvalidParams, Reason: "ambiguous: " + err.Error()}
		}
	}
	return header, nil
}

func (s *streamable) addSession(header http.Header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != "" {
		header.Set(sessionHeader, s.session)
	}
	if version := s.link.version.Load(); version != nil && *version != "" {
		header.Set(versionHeader, headerValue(*version))
	}
}

// post makes one exchange. For a request it always returns an error, which
// stands if no answer was received on the way.
func (s *streamable) post(out *outgoing, header http.Header) error {
	resp, err := s.do(out.ctx, http.MethodPost, s.URL, header, out.Message.Raw, true)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if !succeeded(resp) {
		return s.refused(out, resp, header.Get(sessionHeader) != "")
	}
	switch out.Message.Method {
	case methodInitialize:
		s.mu.Lock()
		s.session = resp.Header.Get(sessionHeader)
		s.mu.Unlock()
	case methodInitialized:
		s.startListening()
	}
	switch {
	case out.key == "":
		s.link.finish(out, nil)
		page(resp) // so that the connection is used again
		return nil
	case mediaType(resp) == eventStream:
		return s.follow(out, resp.Body)
	case mediaType(resp) == "application/json":
		return s.readJSON(out, resp)
	}
	return s.statusError(out, resp, page(resp))
}

var errNoAnswer = errors.New("the server's reply held no answer to this request")

func (s *streamable) readJSON(out *outgoing, resp *http.Response) error {
	share := s.link.ration()
	share.src = resp.Body
	defer share.delivered()
	frames := jsonrpc.NewReader(share, s.link.u.opts.MaxMessageBytes)
	defer frames.Release()
	body, err := frames.Rest()
	if err != nil {
		return fmt.Errorf("reading the server's reply: %s", err.Error()) // unwrapped, it would blame the client
	}
	out.abort()
	s.link.receive(body, only(out))
	if s.link.isOpen(out) && !s.link.answerWithError(out, body) {
		return s.statusError(out, resp, body)
	}
	return errNoAnswer
}

func (s *streamable) close(ctx context.Context) {
	defer s.client.close(ctx)
	header := http.Header{}
	if s.addSession(header); header.Get(sessionHeader) == "" || s.link.expired.Load() || !errors.Is(context.Cause(s.link.ctx), errClosed) {
		return
	}
	goodbye, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		sleep(goodbye, hurried)
		cancel()
	})()
	if resp, err := s.do(goodbye, http.MethodDelete, s.URL, header, nil, false); err == nil {
		_ = resp.Body.Close()
	}
}
