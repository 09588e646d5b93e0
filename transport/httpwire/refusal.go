//go:build !minimal

// This file guarantees that an HTTP refusal becomes an error that holds no page of tools.

package httpwire

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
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
	what := fmt.Sprintf("%s answered HTTP %d %s", SafeURL(resp.Request.URL), status, http.StatusText(status))
	if location, err := resp.Location(); err == nil && status/100 == 3 {
		// A server behind a proxy that ends TLS knows neither its public scheme nor its port.
		if from := resp.Request.URL; from.Scheme == "https" && location.Scheme == "http" {
			location.Scheme = from.Scheme
			if strings.EqualFold(location.Hostname(), from.Hostname()) {
				location.Host = from.Host
			}
		}
		return text.Errorf("%s; only redirects within the origin are followed, and for a POST only 307 and 308", what).
			WithFix("if you trust it, use --url "+SafeURL(location), "url", SafeURL(location))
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
	var hint, setting, value string
	switch {
	case status == http.StatusUnauthorized:
		setting = "credentials"
		hint = "check the credentials (--header-env Authorization=VAR), or sign in with --oauth; " +
			"if that is on, run `filter-mcp-tools login`"
	case status == http.StatusForbidden:
		hint = "the credentials may lack a permission; with OAuth, `login --oauth-scope` asks for a scope again"
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		setting, value = "transport", "sse"
		hint = "check the URL's path; an older server may need --transport sse"
		if c.LegacySSE {
			value = "http"
			hint = "check the URL's path; a newer server may need --transport http"
		}
	case succeeded(resp) && mediaType(resp) == "text/html":
		hint = "this may be a sign-in page, or not the MCP endpoint"
	}
	return text.Errorf("%s", what).WithFix(hint, setting, value)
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
	cause := c.statusError(x.Method, resp, body)
	fate := sessionLives
	if c.LegacySSE || x.header.Get(sessionHeader) != "" {
		fate = fateOfSession(resp.StatusCode, body, x.ID)
	}
	// Giving up a session that lives would cost the other calls in it their answers, so
	// a ping in the same session settles a doubt.
	if fate == sessionInDoubt {
		if status, _ := c.ping(resp.Request.URL, x.header, mcp.NewID()); status == http.StatusNotFound {
			fate = sessionEnded
		}
	}
	if fate >= sessionEnded {
		cause = fmt.Errorf("the session has expired: %s", cause.Error()) // without the hint about the URL
		c.expired.Store(true)
		c.Expire(cause)
		c.pool.Load().CloseIdleConnections() // the next session has its own
	}
	reply := c.errorReply(x, body)
	switch {
	case fate == sessionUnknown, fate == sessionEnded && x.Method == mcp.List:
		// A list changes nothing, so it may be sent again even if it ran.
		return &wire.NotRun{Why: wire.SessionUnknown, Cause: cause}
	case reply.Raw == nil:
		return cause
	case resp.StatusCode == http.StatusBadRequest && x.Method == mcp.Call &&
		c.UsesHeaderMarks(x.Params) && string(reply.Error.Get("code")) == codeHeaderMismatch:
		// In a session that code is the server's own, and does not show that the call has not run.
		return &wire.NotRun{Why: wire.HeaderMismatch, Cause: cause, Reply: reply}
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
	if err != nil || m.Error == nil || !x.IsRequest() {
		return jsonrpc.Message{}
	}
	clean := text.RedactJSON(m.Raw, c.Redact)
	if m.ID.Key() != x.ID.Key() || !bytes.Equal(clean, m.Raw) {
		return jsonrpc.Message{Raw: clean}.With("id", x.ID)
	}
	return m
}

// sessionFate is what a refusal says about the session that the request was sent in.
type sessionFate int

const (
	sessionLives   sessionFate = iota
	sessionInDoubt             // a 404 that may be the method's own
	sessionEnded               // perhaps while the request ran
	sessionUnknown             // before the request was read, so it did not run
)

// The specification's sign of a lost session is a 404. Many servers send a 400, and
// then only their words tell it from a method's own error.
const (
	statusPrefix  = `(?i)^((bad request|not found): )?`
	unknownPhrase = `((no|not|valid|invalid|bad|unknown|missing|expired|stale|such|active|or) )+(mcp.)?session|` +
		sessionIs + `(not found|not valid|expired|invalid|unknown|required|does not exist)|server not initialized`
	endedPhrase = `(` + unknownPhrase + `|` + sessionIs + `(terminated|closed|gone|no longer))`
	sessionIs   = `(mcp.)?session(.?id)?( header)?[\s:'"(]+([\w-]*\d[\w-]*[\s'")]+)?((is|was|has|been) )*`
)

var (
	// onlyUnknown must match the whole message: any other word may tell of work done.
	onlyUnknown   = text.Pattern(statusPrefix + `(` + unknownPhrase + `)(.?id)?( header)?( provided)?[\s.!]*$`)
	startsEnded   = text.Pattern(statusPrefix + endedPhrase)
	mentionsEnded = text.Pattern(`(?i)\b` + endedPhrase)
)

// fateOfSession reads the refusal of the frame with this id, which is nil for a
// notification. A wrong sessionUnknown would run a call twice, so that needs a bare
// 404, or words that allow no other reading.
func fateOfSession(status int, body []byte, id jsonrpc.Value) sessionFate {
	isNotFound := status == http.StatusNotFound
	if !isNotFound && status != http.StatusBadRequest {
		return sessionLives
	}
	reply, _ := jsonrpc.Parse(body)
	message := refusalMessage(body)
	// An error under the request's id shows that the request was read, even if the
	// server has made text of that id.
	wasRead := id != nil && strings.TrimPrefix(reply.ID.Key(), `"`) == strings.TrimPrefix(id.Key(), `"`)
	switch {
	case isNotFound && !wasRead, onlyUnknown().MatchString(message) && reply.Error.Get("data").IsNull():
		return sessionUnknown
	case wasRead && startsEnded().MatchString(message), !wasRead && mentionsEnded().Match(body):
		return sessionEnded
	case isNotFound:
		return sessionInDoubt
	}
	return sessionLives
}

// refusalMessage finds the words in a body: a JSON error's message, or all of it.
func refusalMessage(body []byte) string {
	whole := strings.TrimSpace(string(body))
	object := jsonrpc.Value(whole)
	for _, candidate := range []jsonrpc.Value{object.Get("error", "message"), object.Get("error"), object.Get("message")} {
		if message, ok := candidate.Text(); ok {
			return message
		}
	}
	return whole
}
