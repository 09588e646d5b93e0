package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
)

func pingUnder(id string) string { return `{"jsonrpc":"2.0","id":` + id + `,"method":"ping"}` }

func resultUnder(id, body string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"result":` + body + `}`
}

func asText(id []byte) string { return strconv.Quote(string(id)) }

// quotingIDs is a server that answers under the text of each id.
func quotingIDs(t *testing.T, transport string) *server {
	if transport == "http" { // the harness would not find the stream of such an answer
		return faultyServer(t, transport, "", quoteIDsInReplies)
	}
	s := newServer(t, transport)
	return s.serveExcept(repoTools, func(got arrival) bool {
		if got.ID != nil {
			got.ID = []byte(asText(got.ID))
		}
		s.handle(got)
		return true
	})
}

func quoteIDsInReplies(w http.ResponseWriter, _ *http.Request, got envelope) bool {
	body, isKnown := map[string]string{
		"initialize": welcome,
		"tools/list": `{"tools":[` + repoTools + `]}`,
		"tools/call": fmt.Sprintf(`{"ran":%q}`, got.Params.Name),
	}[got.Method]
	if isKnown {
		respond(200, "application/json", resultUnder(asText(got.ID), body))(w)
	}
	return isKnown
}

func TestAServerThatAnswersUnderTextIDsIsUsableAndFiltered(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		s := quotingIDs(t, transport)
		c := filtered(t, s)
		c.ask(request(1, "tools/list"), result(1, `{"tools":[`+named("get_repo")+`]}`))
		c.ask(call(2, "get_repo"), ran(2, "get_repo"))
		c.ask(call(3, "delete_repo"), failure(3, -32602, "hidden"))
		c.end(0)
		list(t, s.with("--names-only")...).is(t, 0, "get_repo\ndelete_repo\n", "")
	})
}

func TestAReplyUnderANumberAnswersTheRequestUnderItsText(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	c := proxy(t, s.flags...)
	c.send(pingUnder(`"1"`))
	s.next()
	s.send(result(1, "{}"))
	c.expect(resultUnder(`"1"`, "{}"))
	c.end(0)
}

func TestANumberAndItsTextEachGetTheirOwnAnswer(t *testing.T) {
	t.Parallel()
	for _, ids := range [][2]string{{`1`, `"1"`}, {`"1"`, `1`}} {
		s := newServer(t, "stdio")
		c := proxy(t, s.flags...)
		c.send(pingUnder(`1`))
		c.send(pingUnder(`"1"`))
		s.next()
		s.next()
		for _, id := range ids {
			answer := resultUnder(id, `{"for":`+id+`}`)
			s.send(answer)
			c.expect(answer)
		}
		c.end(0)
	}
}

func TestALateAnswerToACancelledTextIDAnswersNoOtherRequest(t *testing.T) {
	t.Parallel()
	for _, frames := range [][]string{
		{pingUnder(`"1"`), cancellation(`"1"`), pingUnder(`1`)},
		{pingUnder(`1`), pingUnder(`"1"`), cancellation(`"1"`)},
	} {
		s := newServer(t, "stdio")
		c := proxy(t, s.flags...)
		for _, frame := range frames {
			c.send(frame)
			like(t, s.next().frame, frame)
		}
		s.send(resultUnder(`"1"`, `{"late":true}`))
		s.send(result(1, "{}"))
		c.expect(result(1, "{}"))
		c.end(0)
	}
}

func TestARequestUnderTheTextOfAPagesIDDoesNotGetThePage(t *testing.T) {
	t.Parallel()
	overEach(t, []string{"open", "given up"}, func(t *testing.T, state string) {
		s := newServer(t, "stdio")
		c := proxy(t, s.with("--exclude-glob", "*delete*")...)
		c.send(request(1, "tools/list"))
		pageID := asText(s.next().ID)
		if state == "given up" {
			c.send(cancellation("1"))
			like(t, s.next().Method, "notifications/cancelled")
		}
		c.send(pingUnder(pageID))
		c.send(request(2, "ping"))
		last := s.next()
		if string(last.ID) == pageID { // the relay may pass it on or refuse it
			last = s.next()
		}
		s.send(resultUnder(pageID, `{"tools":[`+repoTools+`]}`))
		s.answer(last, "{}")
		for frame := ""; frame != result(2, "{}"); frame = c.next() {
			mustNotShow(t, "delete_repo", frame)
		}
	})
}

func TestAPageUnderTheTextOfTheClientsIDIsNotPassedOn(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	c := proxy(t, s.with("--exclude-glob", "*delete*")...)
	c.send(request(1, "tools/list"))
	page := s.next()
	s.send(resultUnder(`"1"`, `{"tools":[`+repoTools+`]}`))
	s.answer(page, `{"tools":[`+repoTools+`]}`)
	c.expect(result(1, `{"tools":[`+named("get_repo")+`]}`))
	c.end(0)
}

func TestA404UnderATextIDDoesNotRunACallTwice(t *testing.T) {
	t.Parallel()
	const message = "charged the card, but the receipt was not found"
	c := filtered(t, faultyServer(t, "http", repoTools, onFirstCall(respond(404, "application/json", serverError(`"1"`, message)))))
	c.ask(call(1, "get_repo"), serverError("1", message))
	c.end(0)
}

func TestADamagedAnswerUnderATextIDFailsItsRequest(t *testing.T) {
	t.Parallel()
	s := newServer(t, "stdio")
	c := proxy(t, s.flags...)
	c.send(request(1, "ping"))
	s.next()
	s.send(`{"jsonrpc":"2.0","id":"1","result":1,"result":2}`)
	c.expect(failure(1, -32603, "appears twice"))
	c.end(0)
}
