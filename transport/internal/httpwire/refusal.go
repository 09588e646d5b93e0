package httpwire

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/web"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/internal/wire"
)

const codeHeaderMismatch = "-32020"

// page reads the start of a body that is wanted only to explain a failure.
func page(resp *http.Response) []byte {
	defer time.AfterFunc(wire.Linger, func() { _ = resp.Body.Close() }).Stop()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	return body
}

// statusError explains a response that is not the protocol's, to a frame with this method.
func (c *client) statusError(method string, resp *http.Response, body []byte) error {
	status := resp.StatusCode
	what := fmt.Sprintf("%s answered HTTP %d %s", web.SafeURL(resp.Request.URL), status, http.StatusText(status))
	if location, err := resp.Location(); err == nil && status/100 == 3 {
		return text.Errorf("%s; only redirects within the origin are followed, and for a POST only 307 and 308", what).
			WithHint("if you trust it, use --url " + web.SafeURL(location))
	}
	what += retryAfter(resp)
	if succeeded(resp) {
		what += fmt.Sprintf(" with no JSON-RPC answer (%s)", c.Excerpt("content type "+mediaType(resp)))
	}
	if said := c.Excerpt(string(body)); said != "" && method == mcp.List {
		c.Logf("%s: %s", what, said) // not for the client: it may be the unfiltered list
	} else if said != "" {
		what += ": " + said
	}
	var hint string
	switch {
	case status == http.StatusUnauthorized:
		hint = "check the credentials (--header-env Authorization=VAR), or sign in with --oauth; if that is on, run `filter-mcp-tools login`"
	case status == http.StatusForbidden:
		hint = "the credentials may lack a permission; with OAuth, `login --oauth-scope` asks for a scope again"
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		hint = "check the URL's path; an older server may need --transport sse"
		if c.LegacySSE {
			hint = "check the URL's path; a newer server may need --transport http"
		}
	case succeeded(resp) && mediaType(resp) == "text/html":
		hint = "this may be a sign-in page, or not the MCP endpoint"
	}
	return text.Errorf("%s", what).WithHint(hint)
}

// retryAfter returns words for the wait that a refusal asks for, or "".
func retryAfter(resp *http.Response) string {
	written := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(written, 10, 32); err == nil {
		return fmt.Sprintf(" (retry after %d s)", seconds)
	}
	if at, err := http.ParseTime(written); err == nil {
		return " (retry after " + at.Format(http.TimeFormat) + ")"
	}
	return ""
}

// refused deals with a status that is not 2xx.
func (c *client) refused(x *exchange, resp *http.Response) error {
	body := page(resp)
	cause := c.statusError(x.message.Method, resp, body)
	fate := sessionLives
	if c.LegacySSE || x.request.header.Get(sessionHeader) != "" {
		fate = fateOfSession(resp.StatusCode, body, x.message.ID)
	}
	// Giving up a session that lives would cost the other calls in it their answers, so
	// a ping in the same session settles a doubt.
	if fate == sessionInDoubt {
		if status, _ := c.ping(resp.Request.URL, x.request.header, mcp.NewID()); status == http.StatusNotFound {
			fate = sessionEnded
		}
	}
	if fate >= sessionEnded {
		cause = fmt.Errorf("the session has expired: %s", cause.Error()) // without the hint about the URL
		c.expired.Store(true)
		c.session.Expire(cause)
		c.pool.Load().CloseIdleConnections() // the next session has its own
	}
	reply := c.errorReply(x, body)
	switch {
	case fate == sessionUnknown, fate == sessionEnded && x.message.Method == mcp.List: // a list changes nothing
		return &wire.Unrun{Why: wire.SessionUnknown, Cause: cause}
	case reply.Raw == nil:
		return cause
	case resp.StatusCode == http.StatusBadRequest && string(reply.Error.Get("code")) == codeHeaderMismatch && x.message.Method == mcp.Call:
		return &wire.Unrun{Why: wire.HeaderMismatch, Cause: cause, Reply: reply}
	case resp.StatusCode == http.StatusUnauthorized:
		c.Log(text.Sentence(cause)) // the server's own error lacks the hint
	}
	if wait := retryAfter(resp); wait != "" {
		message, _ := reply.Error.Get("message").Text()
		reply = reply.With("error", reply.Error.Replace("message", jsonrpc.Quote(message+wait)))
	}
	return &wire.ErrorReply{Reply: reply, Cause: cause}
}

// errorReply reads a body that is a JSON-RPC error as the answer to the exchange's
// request, whatever id it has, with secrets removed. Any other gives the zero Message.
func (c *client) errorReply(x *exchange, body []byte) jsonrpc.Message {
	m, err := jsonrpc.Parse(bytes.TrimSpace(body))
	if err != nil || m.Error == nil || !x.message.IsRequest() {
		return jsonrpc.Message{}
	}
	clean := text.RedactJSON(m.Raw, c.Redact)
	if m.ID.Key() != x.message.ID.Key() || !bytes.Equal(clean, m.Raw) {
		return jsonrpc.Message{Raw: clean}.With("id", x.message.ID)
	}
	return m
}
