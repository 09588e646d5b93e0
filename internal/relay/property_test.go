//go:build !minimal

package relay

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

var (
	seeds     = flag.Uint64("seeds", 150, "how many random sessions TestRandomSessions runs")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first")
)

// TestRandomSessions runs random clients against random servers, most of them
// faulty. A seed fixes the rules, the first catalog and the client; the scheduler
// adds its own chance.
func TestRandomSessions(t *testing.T) {
	slots := make(chan struct{}, 50) // they mostly wait for a backoff
	var sessions sync.WaitGroup
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		slots <- struct{}{}
		sessions.Go(func() {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { randomSession(t, seed) })
			<-slots
		})
	}
	sessions.Wait()

	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		stacks := make([]byte, 1<<20)
		left := slices.DeleteFunc(strings.Split(string(stacks[:runtime.Stack(stacks, true)]), "\n\n")[1:], func(stack string) bool {
			return !strings.Contains(stack, "filter-mcp-tools/") && !strings.Contains(stack, "net/http")
		})
		if len(left) == 0 {
			return
		}
		if time.Since(start) > time.Minute {
			t.Fatalf("%d goroutines are left, such as:\n%s", len(left), left[0])
		}
	}
}

// The relay fails a request when a stray answer's id rounds to the same float64, so
// requests that must succeed keep their ids far apart.
const (
	nearIDs = `900719925474099%d`
	farIDs  = `9007199255%03d001`
)

// randomClient sends what a seed says, and accounts for every answer.
type randomClient struct {
	session
	t       *testing.T
	rng     *rand.Rand
	world   *world
	lastID  int
	largeID string              // the format of ids above 2^53
	awaited map[string]envelope // each open request, by id
	dropped map[string]envelope // the cancelled ones, which may yet be answered
	shown   int                 // the newest edition that a list, list_changed or the end of a gap has named
	gaps    int                 // how many have ended
	answer  envelope            // the latest
}

func randomSession(t *testing.T, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(t, rng)
	var endpoint wire.Dialer = w.overStdio()
	if seed%2 == 0 {
		endpoint = w.overHTTP()
	}
	c := &randomClient{
		session: start(t, options(t, endpoint, w.policy.Policy)),
		t:       t, rng: rng, world: w, awaited: map[string]envelope{}, dropped: map[string]envelope{},
	}
	c.largeID = farIDs
	if w.faulty {
		c.largeID = nearIDs
	}
	c.send(c.request("initialize", `{}`))
	c.send(w.note(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	for range 60 {
		if rng.IntN(25) == 0 {
			c.crossAGap()
		}
		c.step()
	}
	c.drain(0)
	c.checkRecovery()
	for _, frame := range c.end() {
		c.check(frame)
	}
}

func (c *randomClient) request(method, params string) string {
	c.lastID++
	id := fmt.Sprintf([]string{`%d`, `"%d"`, c.largeID}[c.rng.IntN(3)], c.lastID)
	frame := fmt.Sprintf(`{"id":%s, "params":%s,"jsonrpc":"2.0","method":%q}`, id, params, method)
	c.awaited[id] = open(frame)
	c.world.locked(func() { c.world.shown[id] = c.shown })
	return c.world.note(frame)
}

// succeeds sends the only open request, and reports whether it gets a result.
func (c *randomClient) succeeds(method, params string) bool {
	c.send(c.request(method, params))
	c.drain(0)
	return c.answer.Error == nil
}

// checkRecovery ends the mishaps. Every kept tool must then work, even right after
// the session or the token has expired.
func (c *randomClient) checkRecovery() {
	c.largeID = farIDs
	w := c.world
	tools, number := w.calmDown()
	// A failure that was already on its way may yet cost a request or two.
	const tries = 5
	if !within(tries, func() bool { return c.succeeds("ping", `{}`) }) {
		c.t.Errorf("a healthy server is out of reach: %+v", c.answer.Error)
		return
	}
	if tools.keptNames == nil {
		return
	}
	if !within(tries, func() bool { return c.succeeds(methodList, `{}`) && editionIn(c.answer.Result) == number }) {
		c.t.Errorf("a healthy server's edition %d is not listed", number)
		return
	}
	for _, name := range tools.keptNames {
		before := []string{"nothing", "a lost session", "an expired token"}[c.rng.IntN(3)]
		switch before {
		case "a lost session":
			w.locked(func() { w.session++ })
		case "an expired token":
			w.locked(func() { w.token++ })
		}
		if !c.succeeds(methodCall, fmt.Sprintf(`{"name":%q}`, name)) {
			c.t.Errorf("after %s, a call of %s failed: %+v", before, name, c.answer.Error)
		}
	}
}

func within(tries int, succeeds func() bool) bool {
	for range tries {
		if succeeds() {
			return true
		}
	}
	return false
}

func (c *randomClient) anyRequest() string {
	switch c.rng.IntN(6) {
	case 0:
		return c.request(methodList, `{}`)
	case 1:
		return c.request("vendor/echo", `[ 1.50, "\u00e9\/" ]`)
	}
	name := randomName(c.rng)
	// A name that the rules allow tests more, since only the catalog can decide it.
	for tries := 0; tries < 3 && !c.world.policy.keeps(name, true); tries++ {
		name = randomName(c.rng)
	}
	if c.rng.IntN(8) == 0 {
		name = strings.ToUpper(name)
	}
	return c.request(methodCall, fmt.Sprintf(`{"arguments":{"name":"x"},"name":%q}`, name))
}

func (c *randomClient) step() {
	switch c.rng.IntN(10) {
	case 0:
		c.send("[" + c.anyRequest() + "," + c.anyRequest() + "]")
	case 1:
		c.send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":%q}}`, randomName(c.rng)))
	case 2:
		pick := c.rng.Int()
		if ids := slices.Sorted(maps.Keys(c.awaited)); len(ids) > 0 {
			if id := ids[pick%len(ids)]; c.awaited[id].Method != "initialize" {
				c.dropped[id] = c.awaited[id]
				delete(c.awaited, id)
				c.send(c.world.note(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":{"requestId":%s}}`, methodCancelled, id)))
			}
		}
	case 3:
		c.drain(c.rng.IntN(4))
	default:
		c.send(c.anyRequest())
	}
}

// crossAGap breaks the GET stream, and calls the tools that were kept before the gap.
func (c *randomClient) crossAGap() {
	if c.rng.IntN(4) > 0 {
		c.drain(0) // Otherwise a walk that is under way often hides a catalog's age.
	}
	before := c.world.breakStream()
	if before == nil {
		return
	}
	if c.rng.IntN(4) > 0 {
		c.awaitStream()
	}
	for _, name := range before.keptNames {
		c.send(c.request(methodCall, fmt.Sprintf(`{"name":%q}`, name)))
	}
}

// awaitStream reads until the gap is over, after which no call may be judged by a catalog
// from before it. It gives up after a while, since a session that is lost gets no stream.
func (c *randomClient) awaitStream() {
	enough := time.After(time.Second)
	for before := c.gaps; c.gaps == before; {
		select {
		case frame := <-c.frames:
			c.check(frame)
		case <-enough:
			return
		}
	}
}

// drain reads until at most so many requests are open.
func (c *randomClient) drain(most int) {
	for len(c.awaited) > most {
		select {
		case frame := <-c.frames:
			c.check(frame)
		case <-time.After(time.Minute):
			c.t.Fatalf("no answer to %v", c.awaited)
		}
	}
}

func (c *randomClient) check(frame string) {
	var batch []json.RawMessage
	if json.Unmarshal([]byte(frame), &batch) == nil {
		for _, element := range batch {
			c.check(string(element))
		}
		return
	}
	if strings.Contains(frame, hiddenMark) {
		c.t.Errorf("a hidden definition came: %s", frame)
	}
	e := open(frame)
	if e.Method == "" {
		c.checkAnswer(frame, e)
		return
	}
	if e.Method != methodCancelled && !relaysID.Match(e.ID) { // those are the relay's own
		c.checkUnchanged(frame)
	}
	if e.Method == methodGapOver {
		c.gaps++
	}
	if e.Method == methodListChanged || e.Method == methodGapOver {
		c.shown = max(c.shown, editionIn(firstWins([]byte(frame), "params")))
	}
	if e.ID != nil {
		c.send(c.world.note(fmt.Sprintf(`{"jsonrpc":"2.0","result":{"roots":[ ]},"id":%s}`, e.ID)))
	}
}

func (c *randomClient) checkAnswer(frame string, e envelope) {
	id := string(e.ID)
	request, awaited := c.awaited[id]
	if awaited {
		c.answer = e
	} else {
		request = c.dropped[id]
	}
	delete(c.awaited, id)
	delete(c.dropped, id)
	switch {
	case request.Method == "":
		c.t.Errorf("an answer to no open request: %s", frame)
	case e.Error != nil:
		if request.Method == methodCall && !c.world.faulty && !c.world.mayRefuse(request) {
			c.t.Errorf("a kept call of %s to a healthy server failed: %s", request.Params.Name, frame)
		}
	case request.Method == methodList:
		c.world.checkList(e.Result)
		c.shown = max(c.shown, editionIn(e.Result))
	default:
		c.checkUnchanged(frame)
	}
}

func (c *randomClient) checkUnchanged(frame string) {
	if !c.world.noted(frame) {
		c.t.Errorf("the server never sent these bytes: %s", frame)
	}
}
