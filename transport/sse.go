package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/web"
)

// legacySSE is the HTTP+SSE transport: one stream brings every message, and
// first names the endpoint that takes the client's.
type legacySSE struct {
	client
	endpoint *url.URL
}

func dialSSE(c client) (conn, error) {
	l := c.link
	defer l.u.clock.after(l.u.opts.Timeout, func() {
		l.lose(text.Errorf("%s sent no endpoint event within %s", web.SafeURL(c.URL), l.u.opts.Timeout).
			WithHint("a newer server may need --transport http"))
	})()
	s := &legacySSE{client: c}
	ready := make(chan struct{})
	go func() { l.lose(s.read(ready)) }()
	select {
	case <-ready:
	case <-l.ctx.Done():
	}
	return s, nil
}

// read opens the stream and reads it to its end, which it explains.
func (s *legacySSE) read(ready chan<- struct{}) error {
	l := s.link
	resp, err := s.do(l.ctx, http.MethodGet, s.URL, http.Header{"Accept": {eventStream}}, nil, true)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if !succeeded(resp) || mediaType(resp) != eventStream {
		return s.statusError(nil, resp, page(resp))
	}
	var refusal error
	err = readEvents(resp.Body, l.u.opts.MaxMessageBytes, new(cursor), l.ration(), func(e event) bool {
		if e.name == "endpoint" && s.endpoint == nil {
			if refusal = s.setEndpoint(resp.Request.URL, string(e.data)); refusal == nil {
				close(ready)
			}
		}
		l.receiveEvent(e, anyRequest)
		return refusal == nil
	})
	if refusal != nil {
		return refusal
	}
	return fmt.Errorf("lost the server's event stream: %w", err)
}

func (s *legacySSE) setEndpoint(base *url.URL, reference string) error {
	endpoint, err := base.Parse(reference)
	switch {
	case err != nil:
		return errors.New("the server's endpoint event is not a URL")
	case web.Origin(endpoint) != web.Origin(s.URL):
		return text.Errorf("the server's endpoint %s is at another origin, so nothing was sent to it", web.SafeURL(endpoint)).
			WithHint("if you trust that origin, use it in --url")
	}
	s.endpoint = endpoint
	return nil
}

func (s *legacySSE) send(out *outgoing) {
	go func() {
		defer out.abort()
		out.awaitTurn()
		if err := s.post(out); err != nil || out.key == "" {
			s.link.finish(out, err)
		}
	}()
}

func (s *legacySSE) post(out *outgoing) error {
	if err := context.Cause(out.ctx); err != nil {
		return err
	}
	resp, err := s.do(out.ctx, http.MethodPost, s.endpoint, http.Header{"Content-Type": {"application/json"}}, out.Message.Raw, true)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if !succeeded(resp) {
		return s.refused(out, resp, true)
	}
	page(resp) // so that the connection is used again
	return nil
}
