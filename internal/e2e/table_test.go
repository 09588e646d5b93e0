package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

type costs struct {
	Summary struct{ Bytes, Tokens, KeptTokens int }
	Tools   []struct {
		Name   string
		Tokens int
	}
}

func costsOf(t *testing.T, flags ...string) (report costs) {
	t.Helper()
	must(t, json.Unmarshal([]byte(list(t, append([]string{"--json"}, flags...)...).stdout), &report))
	return report
}

func TestTokensCountWhatTheModelGets(t *testing.T) {
	t.Parallel()
	// The first has 92 bytes. The others differ only in what the model does not see.
	const tools = `{"name":"a","description":"<é> <é> <é> <é> </é> a page.","inputSchema":{"type":"object"}},` +
		`{"name":"b","description":"\u003c\u00e9\u003e \u003c\u00e9\u003e <é> <é> <\/é> a page.","inputSchema":{   "type"  :   "object"   }},` +
		`{"name":"c","description":"<é> <é> <é> <é> </é> a page.","inputSchema":{"type":"object"},` +
		`"icons":[{"src":"data:image/png;base64,AAAA"}],"annotations":{"title":"C"},"outputSchema":{"type":"object"}}`
	s := newServer(t, "http").serve(tools)
	got := costsOf(t, s.with("--exclude", "c")...)
	like(t, fmt.Sprint(got.Tools), "[{a 20} {b 20} {c 20}]")
	like(t, fmt.Sprint(got.Summary), fmt.Sprintf("{%d 60 40}", len(tools)-len(",,")))
	list(t, s.with("--exclude", "c")...).is(t, 0, "… 20  …about 40 of 60 tokens…", "")

	config := writeFile(t, t.TempDir()+"/filter.json", `{"filter":{"descriptions":{"a":"Short."}}}`)
	like(t, fmt.Sprint(costsOf(t, s.with("--config", config)...).Tools), "[{a 15} {b 20} {c 20}]")
}

func TestSortPutsTheDearestFirst(t *testing.T) {
	t.Parallel()
	s := newServer(t, "http").serve(`{"name":"tie_z"},{"name":"tie_a","title":"Long, but not for the model to read"},` +
		`{"name":"dear","description":"Some words."}`)
	list(t, s.with("--sort", "tokens", "--names-only")...).is(t, 0, "dear\ntie_z\ntie_a\n", "")
	list(t, s.with("--sort", "tokens", "--json")...).is(t, 0, "…dear…tie_z…tie_a…", "")
	list(t, s.with("--sort", "tokens")...).is(t, 0, "…dear…tie_z…tie_a…", "")
	list(t, s.with("--names-only")...).is(t, 0, "tie_z\ntie_a\ndear\n", "")
	list(t, s.with("--sort", "price")...).is(t, 2, "", "…unknown --sort \"price\"\nhint: it takes tokens…")
	list(t, s.with("--sort=")...).is(t, 2, "", "…unknown --sort…")
}

func TestRowsLineUpWithinTheWidth(t *testing.T) {
	t.Parallel()
	for _, longest := range []int{20, 35, 43, 52} {
		names := []string{"a_1", "a_2", "a_3", "a_4", "a_5", "a_6", "a_7", "a_8", strings.Repeat("m", longest-8), strings.Repeat("n", longest)}
		s := newServer(t, "http").serve(strings.ReplaceAll(named(names...), "}", `,"description":"`+strings.Repeat("Words ", 30)+`"}`))
		for _, rules := range [][]string{nil, {"--read-only-except", "n*"}, {"--exclude-regex", "a_1|" + strings.Repeat("x", 90)}} {
			output := list(t, s.with(rules...)...).stdout
			lines := strings.Split(output, "\n")
			for _, line := range lines {
				if utf8.RuneCountInString(line) > 80 {
					t.Errorf("a line is too wide:\n%s", line)
				}
			}
			want := []int{columnOf(lines[2], "TOOL"), columnOf(lines[2], "DESCRIPTION")}
			for i, name := range names {
				row := lines[3+i]
				if !cmp.Equal(want, []int{columnOf(row, name), columnOf(row, "Words")}) {
					t.Errorf("the row of %s does not line up:\n%s", name, output)
				}
			}
		}
	}
}

// columnOf returns where words last start a cell, or -1.
func columnOf(line, words string) int {
	at := strings.LastIndex(line, "  "+words)
	if at < 0 {
		return -1
	}
	return utf8.RuneCountInString(line[:at])
}
