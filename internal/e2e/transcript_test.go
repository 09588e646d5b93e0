package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const transcripts = root + "/testdata/transcripts"

// TestTranscripts plays each file in testdata/transcripts, whose README gives
// the format, over each transport that it names. The minimal build plays stdio too.
func TestTranscripts(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(transcripts + "/*.txt")
	if len(paths) == 0 {
		t.Fatal("no transcripts")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			steps := readSteps(t, path)
			over := strings.Fields(steps[0].text)
			overEach(t, over, func(t *testing.T, transport string) { playAll(t, proxy, transport, steps[1:]) })
			if slices.Contains(over, "stdio") {
				t.Run("minimal", func(t *testing.T) {
					t.Parallel()
					playAll(t, minimalProxy, "stdio", steps[1:])
				})
			}
		})
	}
}

// A starter starts the proxy of one build.
type starter func(t *testing.T, flags ...string) *client

func playAll(t *testing.T, proxy starter, transport string, steps []step) {
	p := &player{t: t, proxy: proxy, transport: transport, server: newServer(t, transport)}
	p.values = map[string]string{"CR": "\r", "BAD": "\xff"}
	defer func() {
		if t.Failed() {
			t.Log("at", p.at)
		}
	}()
	for _, s := range steps {
		p.play(s)
	}
	p.client.end(0)
	p.server.heardNoMore()
}

type step struct{ at, verb, text string }

func readSteps(t *testing.T, path string) (steps []step) {
	for i, line := range strings.Split(readFile(t, path), "\n") {
		verb, text, _ := strings.Cut(line, ":")
		switch text = strings.TrimSpace(text); {
		case line == "" || line[0] == '#':
		case verb == "include":
			steps = append(steps, readSteps(t, transcripts+"/parts/"+text+".txt")...)
		default:
			steps = append(steps, step{fmt.Sprintf("%s:%d", filepath.Base(path), i+1), verb, text})
		}
	}
	return steps
}

type player struct {
	t         *testing.T
	proxy     starter
	transport string
	server    *server
	client    *client
	values    map[string]string
	last      arrival
	at        string
}

var variable = regexp.MustCompile(`\$[A-Z][A-Z0-9]*`)

func (p *player) play(s step) {
	p.at = s.at
	if strings.Contains(s.text, "$BIG") {
		p.values["BIG"] = strings.Repeat("QUJD", 8<<20)
	}
	text := variable.ReplaceAllStringFunc(s.text, func(name string) string {
		if value, ok := p.values[name[1:]]; ok {
			return value
		}
		return name
	})
	name, value, _ := strings.Cut(text, " ")
	from, to, isFrame := strings.Cut(s.verb, " > ")
	web, _ := p.server.wire.(*httpWire)
	switch {
	case isFrame:
		p.pass(from, to, text)
	case s.verb == "flags":
		p.client = p.proxy(p.t, p.server.with(strings.Fields(text)...)...)
	case s.verb == "let":
		p.values[name] = value
	case s.verb == "server crashes":
		p.server.drop()
	case s.verb == "header" && p.transport == "http":
		like(p.t, p.last.header.Get(name), value)
	case s.verb == "streams close" && p.transport == "http":
		eventually(p.t, "the streams to close", func() bool { return web.openRequests() == 0 })
	case s.verb != "header":
		p.t.Fatalf("unknown step %q", s.verb)
	}
}

func (p *player) pass(from, to, frame string) {
	switch from {
	case "client":
		p.client.send(frame)
	case "server":
		p.server.send(frame)
	}
	switch to {
	case "client":
		p.compare(p.client.next(), frame)
	case "server":
		p.last = p.server.next()
		p.compare(p.last.frame, frame)
	}
}

// compare first gives a variable that has no value the id of the frame that came.
func (p *player) compare(got, want string) {
	if before, after, ok := strings.Cut(want, `"id":$`); ok {
		name := variable.FindString("$" + after)[1:]
		p.values[name] = string(open(got).ID)
		want = before + `"id":` + p.values[name] + after[len(name):]
	}
	like(p.t, got, want)
}
