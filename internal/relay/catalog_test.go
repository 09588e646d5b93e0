//go:build !minimal

package relay

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestPages(t *testing.T) {
	page := func(tool, next string) string {
		return fmt.Sprintf(`{"tools":[{"name":%q}],"nextCursor":%s}`, tool, next)
	}
	for name, test := range map[string]struct {
		page  func(n int) string
		want  string
		pages int
	}{
		"the kept tool is on page 23": {func(n int) string {
			if n == 23 {
				return page("get", "null")
			}
			return page("delete", fmt.Sprintf(`"%d"`, n))
		}, `"result":{"tools":[{"name":"get"}]}`, 23},
		"an empty cursor is followed once": {
			func(n int) string { return page(fmt.Sprint(n), `""`) }, `"result":{"tools":[{"name":"1"},{"name":"2"}]}`, 2,
		},
		"an empty cursor leads back to the start": {
			func(n int) string { return []string{page("b", `""`), page("a", `"x"`)}[n%2] }, `"result":{"tools":[{"name":"a"},{"name":"b"}]}`, 3,
		},
		"a cycle":               {func(n int) string { return page("get", fmt.Sprintf(`"%d"`, n%2)) }, "a cursor came twice", 3},
		"a new cursor for ever": {func(n int) string { return page("get", fmt.Sprintf(`"%d"`, n)) }, "over the limit of 1000 pages", 1000},
		"too many tools": {
			func(int) string { return `{"tools":[` + strings.Repeat(`{"name":"a"},`, 100_000) + `{"name":"b"}]}` }, "over the limit of 100000 tools", 1,
		},
		"too many bytes": {func(n int) string {
			return fmt.Sprintf(`{"tools":[],"nextCursor":"%d","pad":"%s"}`, n, strings.Repeat("x", 8<<20))
		}, "over the limit of 64 MiB", 8},
	} {
		t.Run(name, func(t *testing.T) {
			pages := 0
			s := start(t, options(t, answering(func(envelope) string {
				pages++
				return test.page(pages)
			}), hideDelete))
			s.ask(t, listRequest, test.want)
			if s.end(); pages != test.pages {
				t.Errorf("%d pages were fetched, want %d", pages, test.pages)
			}
		})
	}
}

func TestACatalogLivesForItsTTLButAtLeastAMinute(t *testing.T) {
	for ttlMs, lifetime := range map[int]time.Duration{0: time.Minute, 300_000: 5 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			walks := 0
			s := start(t, options(t, answering(func(e envelope) string {
				if e.Method == methodList {
					walks++
				}
				return fmt.Sprintf(`{"tools":[{"name":"get"}],"ttlMs":%d,"walks":%d}`, ttlMs, walks)
			}), hideDelete))
			defer s.end()
			s.ask(t, call(1, "get"), `"walks":1`)
			time.Sleep(lifetime - time.Second)
			s.ask(t, call(2, "get"), `"walks":1`)
			time.Sleep(2 * time.Second)
			s.ask(t, call(3, "get"), `"walks":2`)
		})
	}
}
