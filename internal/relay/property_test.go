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
)

var (
	seeds     = flag.Uint64("seeds", 150, "how many random sessions TestRandomSessions runs")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first")
)

// TestRandomSessions runs random clients against random faulty servers. A seed
// fixes the rules, the catalog and the client; the scheduler adds its own chance.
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

// randomClient sends what a seed says, and accounts for every answer.
type randomClient struct {
	session
	t       *testing.T
	rng     *rand.Rand
	world   *world
	lastID  int
	awaited map[string]string // the method of each open request, by id
	dropped map[string]string // the same for cancelled ones, which may yet be answered
}

func randomSession(t *testing.T, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(t, rng)
	c := &randomClient{
		session: start(t, options(t, w.endpoint(seed%3 == 0), w.policy)),
		t:       t, rng: rng, world: w, awaited: map[string]string{}, dropped: map[string]string{},
	}
	c.send(c.request("initialize", `{}`))
	c.send(w.note(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	for range 60 {
		c.step()
	}
	c.drain(0)
	for _, frame := range c.end() {
		c.check(frame)
	}
}

func (c *randomClient) request(method, params string) string {
	c.lastID++
	id := fmt.Sprintf([]string{`%d`, `"%d"`, `900719925474099%d`}[c.rng.IntN(3)], c.lastID)
	c.awaited[id] = method
	return c.world.note(fmt.Sprintf(`{"id":%s, "params":%s,"jsonrpc":"2.0","method":%q}`, id, params, method))
}

func (c *randomClient) anyRequest() string {
	switch c.rng.IntN(6) {
	case 0:
		return c.request(methodList, `{}`)
	case 1:
		return c.request("vendor/echo", `[ 1.50, "\u00e9\/" ]`)
	}
	name := randomName(c.rng)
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
			if id := ids[pick%len(ids)]; c.awaited[id] != "initialize" {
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
	e := open(frame)
	id := string(e.ID)
	method := c.awaited[id] + c.dropped[id]
	switch {
	case strings.Contains(frame, hiddenMark):
		c.t.Errorf("a hidden definition came: %s", frame)
	case e.Method == "" && method == "":
		c.t.Errorf("an answer to no open request: %s", frame)
	case e.Error != nil, e.Method == methodCancelled, strings.HasPrefix(id, `"filter-`): // the relay's own
	case e.Method == "" && method == methodList:
		c.world.checkList(e.Result)
	case !c.world.noted(frame):
		c.t.Errorf("the server never sent these bytes: %s", frame)
	}
	if e.Method == "" {
		delete(c.awaited, id)
		delete(c.dropped, id)
	} else if e.ID != nil {
		c.send(c.world.note(fmt.Sprintf(`{"jsonrpc":"2.0","result":{"roots":[ ]},"id":%s}`, id)))
	}
}
