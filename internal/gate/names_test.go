package gate

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

func objectOf(properties string) string { return `{"type":"object","properties":{` + properties + `}}` }
func arrayOf(items string) string       { return `{"type":"array","items":` + items + `}` }

func nested(depth int) string {
	return `{"y":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
}

func TestWhatANameReaches(t *testing.T) {
	const (
		text     = `{"type":"string"}`
		optional = `"allow":{"x":["a"]},"optional":["x"]`
		path     = `"allow":{"f.p":["a"]}`
		mayPath  = path + `,"optional":["f.p"]`
		glob     = `"under":{"*path*":["d"]}`
	)
	files := `"f":` + arrayOf(objectOf(`"p":`+text))
	for name, test := range map[string]struct {
		rule, properties string
		pass, refuse     list
	}{
		"a path, in each element": {
			path, files, list{`{"f":[{"p":"a"},{"p":"a","q":1}]}`, `{"f":{"p":"a"}}`},
			list{`{}`, `{"f":null}`, `{"f":[]}`, `{"f":[{"p":"a"},{}]}`, `{"f":[{"p":"a"},{"p":"b"}]}`, `{"f":[{"p":null}]}`},
		},
		"on the way": {
			mayPath, files, list{`{}`, `{"f":null}`, `{"f":[]}`, `{"f":[{}]}`},
			list{`{"f":"a"}`, `{"f":7}`, `{"f":["a"]}`, `{"f":[null]}`, `{"f":[[{"p":"a"}]]}`},
		},
		"spellings and repeats": {
			path, files, list{`{"f":[{"p":"a","P":"a","p":"a"}]}`},
			list{
				`{"f":[{"P":"a"}]}`, `{"f":[{"p":"a","_P-":"b"}]}`, `{"f":[{"p":"a","p\u0000z":"b"}]}`,
				`{"f":[{"p":"b","p":"a"}]}`, `{"f":[{"p":"a","p":"b"}]}`, `{"f":[{"p":"a","P":null}]}`,
			},
		},
		"two declared spellings": {`"allow":{"id":["a"]}`, `"id":{},"_id":{}`, list{`{"id":"a","_id":"b"}`}, list{`{"id":"b"}`}},
		"a glob takes both":      {`"allow":{"*id":["a"]}`, `"id":{},"_id":{},"valid":{}`, nil, list{`{"_id":"b"}`, `{"valid":"b"}`}},
		"a declared dot":         {path, `"f.p":{},` + files, list{`{"f.p":"a","f":[{"p":"b"}]}`}, list{`{"f":[{"p":"a"}]}`}},
		"a declared star":        {`"allow":{"x*":["a"]}`, `"x*":{},"xy":{}`, list{`{"x*":"a","xy":"b"}`}, list{`{}`}},
		"a declared comma":       {`"allow":{"x,y":["a"]}`, `"x,y":{},"x":{}`, list{`{"x,y":"a","x":"b"}`}, list{`{"x":"a"}`}},
		"a list of names": {
			`"allow":{"to,cc":["a"]},"optional":["cc"]`, `"to":{},"cc":{}`,
			list{`{"to":"a"}`, `{"to":"a","cc":"a"}`}, list{`{"cc":"a"}`, `{"to":"a","cc":"b"}`},
		},
		"a glob at any depth": {
			glob, `"y":` + objectOf(`"path":`+text), list{`{}`, `{"y":{"z":[{"oldPaths":["d/a"]}]}}`, `{"other":1}`},
			list{`{"y":{"path":"e"}}`, `{"y":{"z":[[{"Old-PATH":"e"}]]}}`, `{"new":{"pa_th":"e"}}`, `{"y":{"path":{"a":"d"}}}`},
		},
		"a glob at the top": {
			glob, `"path":{"default":"e"},"y":{}`, list{`{"path":"d"}`}, list{`{}`, `{"path":null}`, `{"path":"d","other":1}`},
		},
		"a glob on what can hold no value": {
			glob, `"showPath":{"type":"boolean","default":true}`, list{`{}`}, list{`{"showPath":true}`, `{"showPath":null}`},
		},
		"a nested default": {
			mayPath, `"f":` + arrayOf(objectOf(`"p":{"default":"b"}`)),
			list{`{}`, `{"f":[{"p":"a"}]}`}, list{`{"f":[{"p":"a"},{}]}`, `{"f":[{"p":null}]}`, `{"f":[{"P":"a"}]}`},
		},
		"a default that holds the name": {mayPath, `"f":{"default":{"p":"b"}}`, list{`{"f":{}}`}, list{`{}`}},
		"a denied default":              {`"deny":{"x":["main"]}`, `"x":{"default":"main"}`, list{`{"x":"a"}`}, list{`{}`, `{"x":[]}`}},
		"only scalars":                  {optional, `"x":` + text, list{`{"x":"a"}`}, list{`{"x":["a"]}`, `{"x":[]}`, `{"x":""}`}},
		"only arrays":                   {optional, `"x":` + arrayOf(text), list{`{"x":["a"]}`, `{"x":[ ]}`}, list{`{"x":"a"}`}},
		"a string or an array": {
			optional, `"x":{"anyOf":[` + text + `,` + arrayOf(text) + `]}`, list{`{"x":"a"}`, `{"x":["a"]}`}, list{`{"x":["a","b"]}`},
		},
		"an empty default": {optional, `"x":{"type":"string","default":""}`, list{`{}`, `{"x":""}`}, list{`{"x":" "}`}},
		"empty, where the server requires it": {
			mayPath, `"f":{"properties":{"p":{"default":""}},"required":["p"]}`, list{`{"f":{"p":"a"}}`}, list{`{"f":{"p":[]}}`, `{"f":{"p":""}}`},
		},
		"JSON in a string": {
			glob, `"a_path":` + text + `,"body":` + text + `,"y":{},"f":` + arrayOf(text),
			list{`{"body":"{\"path\":\"e\"}"}`, `{"y":"[a"}`, `{"y":""}`, `{"y":{"z":"[]"}}`},
			list{`{"y":"{\"path\":\"e\"}"}`, `{"f":" \n[1] "}`, `{"y":"\u005b}"}`},
		},
		"JSON that no rule looks into": {optional, `"x":{},"y":{}`, list{`{"y":"{}"}`}, list{`{"x":"[\"a\"]"}`}},
		"depth under a glob":           {glob, `"a_path":{},"y":{}`, list{nested(64)}, list{nested(65)}},
		"depth under a path":           {mayPath, files + `,"y":{}`, list{nested(64)}, list{nested(65)}},
		"depth under a plain name":     {optional, `"x":{},"y":{}`, list{nested(200)}, nil},
		"keys that clients add": {
			optional, `"x":{}`, list{`{"wait_for_previous":true,"_ui_submitted":true}`}, list{`{"waitForPrevious":true}`},
		},
		"a forbidden path": {`"forbid":["f.p"]`, files, list{`{}`, `{"f":[{"q":1}]}`}, list{`{"f":[{},{"P":null}]}`}},
		"a forbidden glob": {`"forbid":["p*"]`, files, list{`{"f":[{"q":1}]}`}, list{`{"f":[{"q":{"pp":1}}]}`}},
		"a type behind a reference": {
			`"allow":{"f.p":["7"]}`, `"n":{"type":"integer"},"f":{"allOf":[` + objectOf(`"p":{"$ref":"#/properties/n"}`) + `]}`,
			list{`{"f":{"p":7}}`}, list{`{"f":{"p":"7"}}`},
		},
		"a recursive schema": {
			`"allow":{"f.f.f.p":["a"]}`, `"f":` + objectOf(`"p":{},"f":{"$ref":"#/properties/f"}`),
			list{`{"f":{"f":{"f":{"p":"a"}}}}`}, list{`{"f":{"f":{"f":{"p":"b"}}}}`},
		},
		"deny, on all below": {
			`"deny":{"x":["main","7","true"]}`, `"x":{}`, list{`{}`, `{"x":null}`, `{"x":[[]]}`, `{"x":7}`, `{"x":{"a":true}}`},
			list{`{"x":[["main"]]}`, `{"x":{"a":{"b":"main"}}}`, `{"x":{"a":{"main":1}}}`},
		},
		"deny, on a number for a string": {`"deny":{"x":["7"]}`, `"x":` + text, list{`{"x":"8"}`, `{"x":true}`}, list{`{"x":8}`}},
		"a range": {
			`"range":{"x":[-1.5,"5000"]}`, `"x":{}`, asX(list{`-1.5`, `0`, `-0`, `5e3`, `[1,2]`}),
			asX(list{`-1.51`, `5000.0000000000000001`, `1e99999999999`, `"7"`, `true`, `[1,5001]`, `[]`, `null`}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkCalls(t, narrowed(t, everyTool(test.rule), tool("t", test.properties)), "t", test.pass, test.refuse)
		})
	}
}

func TestRulesStillApplyToExtraArguments(t *testing.T) {
	const filter = `{"extraArguments":["trace_id"],"arguments":[{"tools":["*"],"allow":{"*id":["a"]}}]}`
	checkCalls(t, narrowed(t, filter, tool("t", `"team_id":{}`)), "t", list{`{"trace_id":"a"}`}, list{`{"trace_id":"b"}`, `{"span_id":"a"}`})
}

func TestAGlobDoesNotExcuseADefaultThatANameRefuses(t *testing.T) {
	filter := everyTool(`"allow":{"path":["a"]},"optional":["path"]`, `"under":{"*path":["d"]}`)
	if d := judge(narrowed(t, filter, tool("t", `"path":{"default":"b"}`)), "t", `{}`); d.Outcome != Refuse {
		t.Errorf("got %s", describe(d))
	}
}

func TestAGlobDoesNotShowAToolThatANameHides(t *testing.T) {
	filter := everyTool(`"allow":{"*path":["d"]}`, `"under":{"path":["d"]},"optional":["path"]`)
	if d := judge(narrowed(t, filter, tool("t", `"path":{"type":"object"}`)), "t", `{}`); d.Outcome != Refuse {
		t.Errorf("got %s", describe(d))
	}
}

func TestPatterns(t *testing.T) {
	for _, test := range []struct {
		kind, pattern string
		pass, refuse  list
	}{
		{"like", "*@acme.example", list{"a.b@acme.example", "é@acme.example"}, list{"x@other.example,a@acme.example", "a@acme.example.org", "a+b@acme.example"}},
		{"like", "PROJ-*", list{"PROJ-12", "PROJ-"}, list{"PROJ-1,HR-1", "PROJ-1/../HR-1", "proj-1", "PROJ-1\n", "PROJ-1?x"}},
		{
			"like", "https://*.acme.example/**", list{"https://a.b.acme.example", "https://a.acme.example/x?y=../z", "https://a.acme.example#/.."},
			list{"https://acme.example", "https://other.example/.acme.example", "https://a.acme.example@other.example", "https://x?.acme.example"},
		},
		{"like", "http://localhost:*/**", list{"http://localhost:80/a"}, list{"http://localhost:1@other.example", "http://localhost:a.example"}},
		{
			"like", "docs/**/*.md", list{"docs/a.md", "docs/x/My notes.md"},
			list{"docs/a.sh", "docs/../a.md", "docs/./a.md", "docs/%2e%2e/a.md", "docs/a\t.md", "docs2/a.md"},
		},
		{"like", `C:\d\**`, list{"c:/D/a", `C:\d`}, list{`C:\d2`, `C:\d\..\a`}},
		{"under", "c:/k", list{`C:\K\a`}, list{"c:/\u212a"}},
		{
			"deny", ".env*", list{"environment.md", "a.env", "."},
			list{"src/.env", ".ENV.local", `a\.env.`, ".env::$DATA", "%2eenv", ".e\tnv", "a\x00.env", ".e%0Anv", "%2\teenv"},
		},
		{"deny", "main", list{"maintenance", "ai/main-menu", "a/../b"}, list{"main", "refs/heads/main", "HEAD:main", "+main", "main."}},
		{"deny", "*password*", list{"pass_word"}, list{"db_password=3", "my.passwords"}},
		{"deny", "password*", list{"db_password=3"}, list{"password=3"}},
		{
			"deny", ".github/workflows", list{".github/CODEOWNERS"},
			list{".github//workflows/ci.yml", ".github/./workflows", ".github/x/../workflows"},
		},
		{"deny", "**/a/**/b/**", list{"b/a/c"}, list{"b/a", "a/b", "x/a/y/z/b"}},
		{"deny", `C:\secret`, list{`D:\secret`}, list{"c:/SECRET/a"}},
	} {
		rule := `"` + test.kind + `":{"x":[` + quoted(list{test.pattern})[0] + `]}`
		checkCalls(t, narrowed(t, everyTool(rule), tool("t", `"x":{"type":"string"}`)), "t", asX(quoted(test.pass)), asX(quoted(test.refuse)))
	}
}

func TestOnDiskJudgesBothSpellings(t *testing.T) {
	links := strings.NewReplacer("/link/out", "/etc", "/link/alias", "/real/.env", "/link", "/real", "/in", "/real")
	lookup := func(path string, _ bool) ([]string, error) {
		if !strings.HasPrefix(path, "/") || strings.HasSuffix(path, "loop") {
			return nil, errors.New("no such path")
		}
		if lead := links.Replace(path); lead != path {
			return []string{lead}, nil
		}
		return nil, nil
	}
	for rule, test := range map[string]struct{ pass, refuse list }{
		`"under":{"x":["/link"]}`:   {list{"/link/a", "/real/a"}, list{"/link/out/a", "/in/a", "/link/loop"}},
		`"like":{"x":["/link/**"]}`: {list{"/link/a", "/real/a"}, list{"/link/out/a", "/in/a", "/link/loop"}},
		`"deny":{"x":[".env"]}`:     {list{"/link/a", "/a/../b"}, list{"/link/alias", "/.env", "a", "/link/../b", "/loop"}},
	} {
		policy := match.Policy{Disk: func() arguments.Lookup { return lookup }}
		if err := json.Unmarshal([]byte(everyTool(rule+`,"onDisk":true`)), &policy.Rules); err != nil {
			t.Fatal(err)
		}
		filter, err := match.Compile(policy)
		pages := NewPages()
		if _, addErr := pages.Add([]byte(`{"tools":[` + tool("t", `"x":{}`) + `]}`)); err != nil || addErr != nil {
			t.Fatal(err, addErr)
		}
		g := New(filter)
		g.Fill(NewCatalog(pages, filter, false, walked), nil)
		checkCalls(t, g, "t", asX(quoted(test.pass)), asX(quoted(test.refuse)))
	}
}

func TestARefusalNamesThePlace(t *testing.T) {
	properties := `"n":{"type":"integer"},"s":{"type":"string"},"x":` + arrayOf(`{"type":"string"}`) +
		`,"events":` + arrayOf(objectOf(`"id":{}`)) + `,"o":{"default":{"id":["b"]}}`
	const events, x = `"allow":{"events.id":["a"]}`, `"allow":{"x":["a"]}`
	for _, test := range []struct{ rule, call, argument, says string }{
		{events, `{"events":[{"id":"a"},{"id":"b"}]}`, "events[1].id", `"events[1].id" must be one of ["a"]`},
		{events, `{"events":[7]}`, "events", `"events[0]" must be an object whose "id" must be one of ["a"]`},
		{x, `{"x":["a","b"]}`, "x", `"x[1]" must be one of ["a"]`},
		{x, `{"x":[]}`, "x", `"x" is required, and must be a list that is not empty, with each element one of ["a"]`},
		{x, `{"x":"[]"}`, "x", `"x" must be a list that is not empty, with each element one of ["a"]`},
		{`"allow":{"n":["7"]}`, `{"n":"7"}`, "n", `"n" must be one of [7], as a number`},
		{`"range":{"n":[1,5]},"optional":["n"]`, `{"n":6}`, "n", `"n" must be left out, or be a number from 1 to 5`},
		{`"like":{"s*":["a*"]}`, `{"s":7}`, "s", `"s" must be a string, and match "a*", where * stands only for letters, digits, _, - and .`},
		{`"deny":{"s":["a"]}`, `{"s":"a"}`, "s", `"s" must not mention "a"`},
		{`"allow":{"*id":["a"]}`, `{}`, "o.id", `"o.id" is required, and must be one of ["a"]`},
	} {
		v := judge(narrowed(t, everyTool(test.rule), tool("t", properties)), "t", test.call).Violation
		if v == nil || v.Argument != test.argument || v.Message != "the argument "+test.says {
			t.Errorf("%s: got %+v, want %s", test.call, v, test.says)
		}
	}
}
