package relay

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

const hiddenMark = "HIDDEN"

var verbs, nouns = []string{"get", "put", "delete"}, []string{"repo", "user", "key", "file"}

func randomName(rng *rand.Rand) string { return verbs[rng.IntN(3)] + "_" + nouns[rng.IntN(4)] }

// world is a random policy and a random faulty server. It knows what the policy
// keeps without asking the code under test.
type world struct {
	t        *testing.T
	policy   match.Policy
	tools    []string // definitions
	kept     []string // definitions too
	allowed  map[string]bool
	pageSize int

	mu      sync.Mutex
	rng     *rand.Rand
	frames  map[string]bool // all that either side has sent
	ran     map[string]bool // the ids of the calls that have arrived
	faults  int             // how many are left
	session int
}

func newWorld(t *testing.T, rng *rand.Rand) *world {
	w := &world{
		t: t, allowed: map[string]bool{}, frames: map[string]bool{}, ran: map[string]bool{},
		rng: rand.New(rand.NewPCG(rng.Uint64(), 0)), pageSize: 1 + rng.IntN(8), faults: rng.IntN(5),
	}
	rules := &w.policy.Rules
	rule := func(exact, glob, regex *[]string) func(name string) bool {
		switch name, verb, noun := randomName(rng), verbs[rng.IntN(3)], nouns[rng.IntN(4)]; rng.IntN(3) {
		case 0:
			*exact = append(*exact, name)
			return func(other string) bool { return other == name }
		case 1:
			*glob = append(*glob, verb+"_*")
			return func(other string) bool { return strings.HasPrefix(other, verb) }
		default:
			*regex = append(*regex, noun+"$")
			return func(other string) bool { return strings.HasSuffix(other, noun) }
		}
	}
	var includes, excludes []func(string) bool
	for range rng.IntN(4) {
		includes = append(includes, rule(&rules.Include, &rules.IncludeGlob, &rules.IncludeRegex))
	}
	for range 1 + rng.IntN(2) {
		excludes = append(excludes, rule(&rules.Exclude, &rules.ExcludeGlob, &rules.ExcludeRegex))
	}
	rules.ReadOnly, w.policy.AllowEmpty = rng.IntN(4) == 0, rng.IntN(2) == 0

	for _, n := range rng.Perm(12)[:6+rng.IntN(7)] {
		name, readOnly := verbs[n%3]+"_"+nouns[n/3], rng.IntN(3) > 0
		matches := func(rule func(string) bool) bool { return rule(name) }
		w.allowed[name] = (includes == nil || slices.ContainsFunc(includes, matches)) &&
			!slices.ContainsFunc(excludes, matches) && (readOnly || !rules.ReadOnly)
		const definition = `{ "description":"%s", "name":%q,"annotations":{"readOnlyHint":%t}}`
		if w.allowed[name] {
			w.kept = append(w.kept, fmt.Sprintf(definition, `\u00e9`, name, readOnly))
			w.tools = append(w.tools, w.kept[len(w.kept)-1])
		} else {
			w.tools = append(w.tools, fmt.Sprintf(definition, hiddenMark, name, readOnly))
		}
	}
	return w
}

func (w *world) note(frame string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.frames[frame] = true
	return frame
}

func (w *world) noted(frame string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.frames[frame]
}

func (w *world) checkList(result json.RawMessage) {
	if want := `{"tools":[` + strings.Join(w.kept, ",") + `]}`; string(result) != want {
		w.t.Errorf("listed %s\nwant %s", result, want)
	}
}

// audit checks a frame that has reached the server, and picks what to do with it.
func (w *world) audit(frame string, e envelope) (mishap int, delay time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	own := strings.Contains(frame, `"filter-`) || e.Method == "notifications/initialized" || e.Method == ""
	switch {
	case e.Method == methodCall && !w.allowed[e.Params.Name]:
		w.t.Errorf("a hidden call arrived: %s", frame)
	case e.Method == methodCall && w.ran[string(e.ID)]:
		w.t.Errorf("a call arrived twice: %s", frame)
	case !own && !w.frames[frame]:
		w.t.Errorf("the client never sent these bytes: %s", frame)
	}
	w.ran[string(e.ID)] = w.ran[string(e.ID)] || e.Method == methodCall
	if mishap = w.rng.IntN(30); mishap == 0 {
		if w.faults--; w.faults < 0 {
			mishap = -1
		}
	}
	return mishap, time.Duration(w.rng.IntN(3)) * time.Millisecond
}

func (w *world) handle(frame string, write func(string), crash func()) {
	e := open(frame)
	mishap, delay := w.audit(frame, e)
	if e.ID == nil || e.Method == "" {
		return
	}
	time.Sleep(delay)
	send := func(frame string) { write(w.note(frame)) }
	result := fmt.Sprintf(`{ "for":%s, "n":1.50e+400 }`, e.ID)
	if e.Method == methodList {
		result = w.page(e.Params.Cursor)
	}
	answer := fmt.Sprintf(`{"result":%s,"id":%s, "jsonrpc":"2.0"}`, result, e.ID)
	switch mishap {
	case 0:
		crash()
		return
	case 1:
		send(`{"jsonrpc":"2.0","method":"` + methodListChanged + `"}`)
	case 2:
		send(`{"jsonrpc":"2.0","id":1,"method":"roots/list"}`)
	case 3:
		send("a line of noise")
	case 4:
		send(answer)
	case 5:
		write("[" + w.note(answer) + "]")
		return
	case 6:
		answer = fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{},"Result":%s}`, e.ID, result)
	case 7:
		answer = fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":"busy"}}`, e.ID)
	}
	send(answer)
}

func (w *world) page(cursor *string) string {
	from := 0
	if cursor != nil {
		from, _ = strconv.Atoi(*cursor)
	}
	if to := from + w.pageSize; to < len(w.tools) {
		return fmt.Sprintf(`{"tools":[%s],"nextCursor":"%d"}`, strings.Join(w.tools[from:to], ","), to)
	}
	return `{"tools":[` + strings.Join(w.tools[from:], ",") + `]}`
}

func (w *world) endpoint(overHTTP bool) transport.Endpoint {
	if overHTTP {
		web := httptest.NewServer(w)
		w.t.Cleanup(web.Close)
		target, _ := url.Parse(web.URL)
		return transport.HTTP{URL: target}
	}
	return transport.InProcess(func(in io.Reader, out io.Writer) {
		eachLine(in, func(line string) {
			go w.handle(line, func(frame string) { _, _ = io.WriteString(out, frame+"\n") }, func() { _ = in.(io.Closer).Close() })
		})
	})
}

func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	frame, _ := io.ReadAll(r.Body)
	w.mu.Lock()
	session := strconv.Itoa(w.session)
	w.mu.Unlock()
	if claimed := r.Header.Get("Mcp-Session-Id"); r.Method != http.MethodPost || claimed != "" && claimed != session {
		http.NotFound(rw, r)
		return
	}
	rw.Header().Set("Mcp-Session-Id", session)
	rw.Header().Set("Content-Type", "text/event-stream")
	w.handle(string(frame), func(frame string) { fmt.Fprintf(rw, "data: %s\n\n", frame) }, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.session++
	})
}
