//go:build !minimal

package relay

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/stdio"
)

var relaysID = regexp.MustCompile(`^\d{14}$`)

// mishap is what a server does about a request besides answering it.
type mishap int

// The mishaps of a healthy server, which must cost no call its result.
const (
	changesTools mishap = iota
	changesToolsSilently
	announcesNoChange
	asksAQuestion
	printsNoise
	answersTwice
	answersInABatch
	healthyMishaps
)

// The mishaps of a faulty server.
const (
	crashes = healthyMishaps + iota
	losesSession
	expiresToken
	answersAmbiguously
	isBusy
	blamesTheSession
	noMishap
)

// closedAfterTheWork reads like a lost session, but its request has run.
const closedAfterTheWork = "Session closed after the work was done"

// mishapOdds makes each mishap befall one request in so many.
const mishapOdds = 30

// world is a random policy and a random server, which checks all that reaches it.
type world struct {
	t        *testing.T
	policy   randomPolicy
	pageSize int
	faulty   bool
	streams  streamKind

	mu       sync.Mutex
	rng      *rand.Rand
	editions []*edition
	frames   map[string]bool // all that either side has sent
	ran      map[string]bool // the ids of the calls that have run
	shown    map[string]int  // by a call's id, the newest edition that the client knew of
	outages  int             // how many are left, since each costs a backoff
	calm     bool            // there are no more mishaps
	session  int
	token    int
	get      getStream
}

func newWorld(t *testing.T, rng *rand.Rand) *world {
	w := &world{
		t: t, policy: newRandomPolicy(rng), pageSize: 1 + rng.IntN(8), faulty: rng.IntN(4) > 0,
		rng: rand.New(rand.NewPCG(rng.Uint64(), 0)), outages: rng.IntN(5),
		frames: map[string]bool{}, ran: map[string]bool{}, shown: map[string]int{},
	}
	w.editions = []*edition{newEdition(rng, w.policy)}
	w.streams = streamKind(rng.IntN(int(streamKinds)))
	return w
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) note(frame string) string {
	w.locked(func() { w.frames[frame] = true })
	return frame
}

func (w *world) noted(frame string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.frames[frame]
}

// calmDown ends the mishaps, and returns the last edition and its number.
func (w *world) calmDown() (*edition, int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calm = true
	last := len(w.editions) - 1
	return w.editions[last], last
}

func (w *world) checkList(result json.RawMessage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	number := editionIn(result)
	want := fmt.Sprintf(`{"tools":[%s],"edition":%d}`, strings.Join(w.editions[number].keptDefinitions, ","), number)
	if string(result) != want {
		w.t.Errorf("listed %s\nwant %s", result, want)
	}
}

// mayRefuse reports whether the rules hide a call's tool by name, or an edition
// that may judge the call does.
func (w *world) mayRefuse(call envelope) bool {
	if !w.policy.keeps(call.Params.Name, true) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.editionsFor(call), func(e *edition) bool { return !e.keeps(call.Params.Name) })
}

// editionsFor returns those that may judge a call: the ones that the server has
// listed, but none older than the client knew of when it sent the call. It needs w.mu.
func (w *world) editionsFor(call envelope) []*edition {
	recent := slices.Clone(w.editions[w.shown[string(call.ID)]:])
	return slices.DeleteFunc(recent, func(e *edition) bool { return !e.listed })
}

// audit checks a frame that the server acts on. It needs w.mu.
func (w *world) audit(frame string, e envelope) {
	if !w.frames[frame] && !isRelaysOwn(frame, e) {
		w.t.Errorf("the client never sent these bytes: %s", frame)
	}
	if e.Method != methodCall {
		return
	}
	id := string(e.ID)
	if !slices.ContainsFunc(w.editionsFor(e), func(tools *edition) bool { return tools.keeps(e.Params.Name) }) {
		w.t.Errorf("a call ran that no catalog since edition %d keeps: %s", w.shown[id], frame)
	}
	if w.ran[id] {
		w.t.Errorf("a call ran twice: %s", frame)
	}
	w.ran[id] = true
}

func isRelaysOwn(frame string, e envelope) bool {
	switch e.Method {
	case "", "notifications/initialized":
		return true
	case methodCancelled:
		return relaysID.Match(firstWins(firstWins([]byte(frame), "params"), "requestId"))
	}
	return relaysID.Match(e.ID)
}

// pickMishap needs w.mu.
func (w *world) pickMishap() mishap {
	m := mishap(w.rng.IntN(mishapOdds))
	if w.calm || m >= healthyMishaps && !w.faulty {
		return noMishap
	}
	if m == crashes || m == losesSession {
		if w.outages == 0 {
			return noMishap
		}
		w.outages--
	}
	return m
}

// handle returns the frames that the server sends in reply to one. It may call
// crash instead, with w.mu held so that none can follow calmDown.
func (w *world) handle(frame string, crash func()) []string {
	e := open(frame)
	var delay time.Duration
	w.locked(func() {
		w.audit(frame, e)
		delay = time.Duration(w.rng.IntN(3)) * time.Millisecond
	})
	if e.ID == nil || e.Method == "" {
		return nil
	}
	time.Sleep(delay)
	w.mu.Lock()
	defer w.mu.Unlock()
	replies := w.reply(e, crash)
	for _, reply := range replies {
		w.frames[strings.Trim(reply, "[]")] = true // the relay takes a batch apart
	}
	return replies
}

// reply needs w.mu.
func (w *world) reply(e envelope, crash func()) []string {
	result := fmt.Sprintf(`{ "for":%s, "n":1.50e+400 }`, e.ID)
	if e.Method == methodList {
		result = w.page(e.Params.Cursor)
	}
	answer := fmt.Sprintf(`{"result":%s,"id":%s, "jsonrpc":"2.0"}`, result, e.ID)
	switch w.pickMishap() {
	case changesTools:
		w.editions = append(w.editions, newEdition(w.rng, w.policy))
		return []string{w.announcement(), answer}
	case changesToolsSilently:
		w.editions = append(w.editions, newEdition(w.rng, w.policy))
	case announcesNoChange:
		return []string{w.announcement(), answer}
	case asksAQuestion:
		return []string{`{"jsonrpc":"2.0","id":1,"method":"roots/list"}`, answer}
	case printsNoise:
		return []string{"a line of noise", answer}
	case answersTwice:
		return []string{answer, answer}
	case answersInABatch:
		return []string{"[" + answer + "]"}
	case crashes:
		crash()
		return nil
	case losesSession:
		w.session++
	case expiresToken:
		w.token++
	case answersAmbiguously:
		answer = fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{},"Result":%s}`, e.ID, result)
	case isBusy:
		answer = errorAnswer(e.ID, "busy")
	case blamesTheSession:
		answer = errorAnswer(e.ID, closedAfterTheWork)
	}
	return []string{answer}
}

func errorAnswer(id json.RawMessage, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":%q}}`, id, message)
}

// announcement needs w.mu.
func (w *world) announcement() string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":{"edition":%d}}`, methodListChanged, len(w.editions)-1)
}

// page keeps a walk to the edition that it began with. It needs w.mu.
func (w *world) page(cursor *string) string {
	number := len(w.editions) - 1
	from := 0
	if cursor != nil {
		_, _ = fmt.Sscan(*cursor, &number, &from)
	}
	e := w.editions[number]
	e.listed = true
	to := min(from+w.pageSize, len(e.definitions))
	members := fmt.Sprintf(`"tools":[%s],"edition":%d`, strings.Join(e.definitions[from:to], ","), number)
	if to < len(e.definitions) {
		members += fmt.Sprintf(`,"nextCursor":"%d %d"`, number, to)
	}
	return "{" + members + "}"
}

func (w *world) overStdio() stdio.InProcess {
	return func(in io.Reader, out io.Writer) {
		crash := func() { _ = in.(io.Closer).Close() }
		eachLine(in, func(line string) {
			go func() {
				for _, frame := range w.handle(line, crash) {
					_, _ = io.WriteString(out, frame+"\n")
				}
			}()
		})
	}
}
