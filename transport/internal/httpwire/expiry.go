package httpwire

import (
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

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
	statusPrefix  = `^((bad request|not found): )?`
	unknownPhrase = `((no|not|valid|invalid|bad|unknown|missing|expired|stale|such|active|or) )+(mcp.)?session|` +
		sessionIs + `(not found|not valid|expired|invalid|unknown|required|does not exist)|server not initialized`
	endedPhrase = `(` + unknownPhrase + `|` + sessionIs + `(terminated|closed|gone|no longer))`
	sessionIs   = `(mcp.)?session(.?id)?( header)?[\s:'"(]+([\w-]*\d[\w-]*[\s'")]+)?((is|was|has|been) )*`
)

var (
	// onlyUnknown must match the whole message: any other word may tell of work done.
	onlyUnknown   = lazyRegexp(statusPrefix + `(` + unknownPhrase + `)(.?id)?( header)?( provided)?[\s.!]*$`)
	startsEnded   = lazyRegexp(statusPrefix + endedPhrase)
	mentionsEnded = lazyRegexp(`\b` + endedPhrase)
)

func lazyRegexp(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + source) })
}

// fateOfSession reads the refusal of the frame with this id, which is nil for a
// notification. A wrong sessionUnknown would run a call twice, so that needs a bare
// 404, or words that allow no other reading.
func fateOfSession(status int, body []byte, id jsonrpc.Value) sessionFate {
	if status != http.StatusNotFound && status != http.StatusBadRequest {
		return sessionLives
	}
	reply, _ := jsonrpc.Parse(body)
	message := refusalMessage(body)
	// An error under the request's id shows that the request was read, even if the
	// server has made text of that id.
	wasRead := id != nil && strings.TrimPrefix(reply.ID.Key(), `"`) == strings.TrimPrefix(id.Key(), `"`)
	isNotFound := status == http.StatusNotFound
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
