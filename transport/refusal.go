package transport

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/web"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

const codeHeaderMismatch = "-32020"

// page reads the start of a body that is wanted only to explain a failure.
func page(resp *http.Response) []byte {
	defer time.AfterFunc(linger, func() { _ = resp.Body.Close() }).Stop()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	return body
}

// statusError explains a response to out, which may be nil, that is not the protocol's.
func (c client) statusError(out *outgoing, resp *http.Response, body []byte) error {
	status := resp.StatusCode
	what := fmt.Sprintf("%s answered HTTP %d %s", web.SafeURL(resp.Request.URL), status, http.StatusText(status))
	if location, err := resp.Location(); err == nil && status/100 == 3 {
		return text.Errorf("%s; only 307 and 308 redirects within the origin are followed", what).
			WithHint("if you trust it, use --url " + web.SafeURL(location))
	}
	if succeeded(resp) {
		what += fmt.Sprintf(" with no JSON-RPC answer (%s)", c.link.excerpt("content type "+mediaType(resp)))
	}
	if said := c.link.excerpt(string(body)); said != "" && out != nil && out.Message.Method == "tools/list" {
		c.link.u.logf("%s: %s", what, said) // not for the client: it may be the unfiltered list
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

// refused deals with a status that is not 2xx.
func (c client) refused(out *outgoing, resp *http.Response, inSession bool) error {
	body := page(resp)
	err := c.statusError(out, resp, body)
	reply, isRPC := c.link.errorReply(out, body)
	code := string(reply.Error.Get("code"))
	switch {
	case inSession && sessionIsGone(resp.StatusCode, body, out):
		err = fmt.Errorf("the session has expired: %s", err.Error())
		c.link.expire(err)
		c.http.CloseIdleConnections() // the next session has its own
		return &TurnedAway{Request: out.Message, Cause: err}
	case code == codeHeaderMismatch && out.Message.Method == "tools/call":
		return &TurnedAway{Request: out.Message, Reply: reply, Cause: err}
	case isRPC:
		if resp.StatusCode == http.StatusUnauthorized {
			c.link.u.opts.Log(text.Sentence(err))
		}
		c.link.u.mu.Lock()
		c.link.u.outage.cause = err
		c.link.u.mu.Unlock()
		c.link.answer(reply)
	}
	return err
}

// lostSession matches the ways in which servers say that they do not know a session.
const lostSession = `(((no|not|valid|invalid|bad|unknown|missing|expired|stale|such|active|or) )+(mcp.)?session|` +
	`(mcp.)?session(.?id)?( header)?\W+([\w-]*\d[\w-]*\W+)?((is|was|has|been) )*` +
	`(not found|not valid|expired|invalid|unknown|terminated|closed|gone|required|does not exist|no longer)|` +
	`server not initialized)`

// sessionIsGone tells a lost session from a method's own error, after which the
// call may have run. An error under the request's id is taken for the method's,
// unless the session is its very subject.
func sessionIsGone(status int, body []byte, out *outgoing) bool {
	if status != http.StatusNotFound && status != http.StatusBadRequest {
		return false
	}
	if m, err := jsonrpc.Parse(body); err == nil && out.key != "" && m.ID.Key() == out.key {
		message, _ := m.Error.Get("message").Text()
		return regexp.MustCompile(`(?i)^((bad request|not found): )?` + lostSession).MatchString(message)
	}
	return status == http.StatusNotFound || regexp.MustCompile(`(?i)\b`+lostSession).Match(body)
}

// errorReply reads a body that is a JSON-RPC error as the answer to out,
// whatever id it has, with secrets removed.
func (l *link) errorReply(out *outgoing, body []byte) (jsonrpc.Message, bool) {
	m, err := jsonrpc.Parse(bytes.TrimSpace(body))
	if err != nil || m.Error == nil || out.key == "" {
		return jsonrpc.Message{}, false
	}
	if clean := text.RedactJSON(m.Raw, l.u.opts.Redact); m.ID.Key() != out.key || !bytes.Equal(clean, m.Raw) {
		m = jsonrpc.Message{Raw: clean}.With("id", out.Message.ID)
	}
	return m, m.Raw != nil
}

func (l *link) answerWithError(out *outgoing, body []byte) bool {
	reply, ok := l.errorReply(out, body)
	return ok && l.answer(reply)
}

func (l *link) isOpen(out *outgoing) bool {
	l.u.mu.Lock()
	defer l.u.mu.Unlock()
	return !out.settled
}
