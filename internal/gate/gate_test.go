package gate

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

var walked = Stamp{Epoch: 2, Changes: 5, Announcing: true, Time: time.Unix(0, 0)}

func filled(t *testing.T, rules match.Rules, result string, stamp Stamp) *Gate {
	t.Helper()
	filter, err := match.Compile(match.Policy{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	pages := NewPages()
	if _, err := pages.Add([]byte(result)); err != nil {
		t.Fatal(err)
	}
	g := New(filter)
	g.Fill(NewCatalog(pages, filter, false, stamp), nil)
	return g
}

func describe(d Decision) string {
	switch {
	case d.Outcome == Allow:
		return fmt.Sprint("allow in epoch ", d.epoch)
	case d.Outcome == NeedCatalog:
		return "walk"
	case d.Err != nil:
		return "error"
	}
	return "refuse: " + d.Rule
}

func TestJudge(t *testing.T) {
	const tools = `{"tools":[{"name":"get"},{"name":"drop"}]}`
	good := filled(t, match.Rules{Exclude: []string{"drop"}}, tools, walked)
	misspelled := filled(t, match.Rules{Exclude: []string{"Drop"}}, tools, walked)
	open := filled(t, match.Rules{}, tools, walked)
	failed := filled(t, match.Rules{Exclude: []string{"drop"}}, tools, walked)
	failed.Fill(nil, errors.New("no catalog"))
	late := filled(t, match.Rules{Exclude: []string{"drop"}}, tools, walked)
	late.Fill(nil, context.DeadlineExceeded)
	changed, replaced := walked, walked
	changed.Changes++
	replaced.Epoch++

	for name, test := range map[string]struct {
		gate *Gate
		call Call
		now  Stamp
		want string
	}{
		"kept":                               {good, Call{Name: "get"}, walked, "allow in epoch 2"},
		"hidden":                             {good, Call{Name: "drop"}, walked, "refuse: exclude:drop"},
		"hidden in any catalog":              {good, Call{Name: "drop"}, changed, "refuse: exclude:drop"},
		"unlisted":                           {good, Call{Name: "new"}, walked, "walk"},
		"still unlisted":                     {good, Call{Name: "new", Wait: Walked}, walked, "refuse: notListed"},
		"after a change":                     {good, Call{Name: "get"}, changed, "walk"},
		"on another connection":              {good, Call{Name: "get"}, replaced, "walk"},
		"overtaken":                          {good, Call{Name: "get", Wait: Walked}, changed, "walk"},
		"overtaken for the last time":        {good, Call{Name: "get", Wait: LastWalk}, replaced, "allow in epoch 2"},
		"without its marks":                  {good, Call{Name: "get", NeedsMarks: true, Wait: LastWalk}, walked, "walk"},
		"a refused catalog":                  {misspelled, Call{Name: "drop"}, walked, "walk"},
		"a catalog that is still refused":    {misspelled, Call{Name: "drop", Wait: Walked}, walked, "error"},
		"an earlier failure":                 {failed, Call{Name: "get"}, walked, "walk"},
		"its own walk's failure":             {failed, Call{Name: "get", Wait: Walked}, walked, "error"},
		"fresh after a timeout":              {late, Call{Name: "get"}, walked, "allow in epoch 2"},
		"stale after a timeout":              {late, Call{Name: "get"}, changed, "walk"},
		"stale, and the last walk timed out": {late, Call{Name: "get", Wait: LastWalk}, changed, "error"},
		"unlisted, and its walk timed out":   {late, Call{Name: "new", Wait: Walked}, walked, "error"},
		"no rule":                            {open, Call{Name: "new"}, changed, "allow in epoch 0"},
		"no rule, and marks to be fetched":   {open, Call{Name: "get", NeedsMarks: true}, walked, "walk"},
	} {
		if got := describe(test.gate.Judge(test.call, test.now)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestHowLongACatalogLasts(t *testing.T) {
	const forEver = 1000 * time.Hour
	for _, test := range []struct {
		ttl       string
		then, now bool // whether changes are announced
		lifetime  time.Duration
	}{
		{`,"ttlMs":0`, true, true, time.Minute},
		{`,"ttlMs":-5`, true, true, time.Minute},
		{`,"ttlMs":300000`, false, false, 5 * time.Minute},
		{``, false, false, time.Minute},
		{``, true, false, time.Minute},
		{``, false, true, time.Minute},
		{``, true, true, forEver},
	} {
		g := filled(t, match.Rules{Include: []string{"get"}}, `{"tools":[{"name":"get"}]`+test.ttl+`}`, Stamp{Announcing: test.then})
		lastsFor := func(age time.Duration) bool {
			return g.Judge(Call{Name: "get"}, Stamp{Announcing: test.now, Time: time.Time{}.Add(age)}).Outcome == Allow
		}
		if !lastsFor(test.lifetime) || lastsFor(test.lifetime+time.Second) != (test.lifetime == forEver) {
			t.Errorf("%+v: it lasts for another time", test)
		}
	}
}
