package gate

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

type list = []string

// narrowed returns a gate for definitions, under a config file's "filter".
func narrowed(t *testing.T, filter string, definitions ...string) *Gate {
	t.Helper()
	var rules match.Rules
	if err := json.Unmarshal([]byte(filter), &rules); err != nil {
		t.Fatal(err)
	}
	return filled(t, rules, `{"tools":[`+strings.Join(definitions, ",")+`]}`, walked)
}

// everyTool makes a filter with one rule for each of conditions.
func everyTool(conditions ...string) string {
	return `{"arguments":[{"tools":["*"],` + strings.Join(conditions, `},{"tools":["*"],`) + `}]}`
}

func tool(name, properties string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object","properties":{%s}}}`, name, properties)
}

// judge takes "" for a call with no arguments member.
func judge(g *Gate, name, arguments string) Decision {
	call := Call{Name: name, Wait: Walked}
	if arguments != "" {
		call.Arguments = jsonrpc.Value(arguments)
	}
	return g.Judge(call, walked)
}

func checkCalls(t *testing.T, g *Gate, name string, pass, refuse list) {
	t.Helper()
	for _, arguments := range pass {
		if d := judge(g, name, arguments); d.Outcome != Allow {
			t.Errorf("%s: %s", arguments, d.Explain(name))
		}
	}
	for _, arguments := range refuse {
		if d := judge(g, name, arguments); d.Outcome != Refuse || d.Violation == nil {
			t.Errorf("%s: got %q, want the arguments refused", arguments, describe(d))
		}
	}
}

func TestWhichArgumentsMustBeThere(t *testing.T) {
	const (
		required = `"allow":{"x":["a"]}`
		optional = `"allow":{"x":["a"]},"optional":["x"]`
	)
	missing := list{``, `null`, `{}`, `{"x":null}`}
	right := list{`{"x":"a"}`}
	for name, test := range map[string]struct {
		rules        list
		property     string
		pass, refuse list
	}{
		"required":                    {list{required}, `{}`, right, missing},
		"required, with a default":    {list{required}, `{"default":"a"}`, right, missing},
		"required by under":           {list{`"under":{"x":["a"]}`}, `{}`, right, missing},
		"required by one rule of two": {list{optional, required}, `{}`, right, missing},
		"optional":                    {list{optional}, `{}`, missing, list{`{"x":"b"}`, `{"x":""}`}},
		"an allowed default":          {list{optional}, `{"default":"a"}`, missing, nil},
		"a null default":              {list{optional}, `{"default":null}`, missing, nil},
		"a refused default":           {list{optional}, `{"default":"b"}`, right, missing},
		"a default outside a prefix":  {list{`"under":{"x":["a"]},"optional":["x"]`}, `{"default":"."}`, right, missing},
		"a default that another rule refuses": {
			list{`"allow":{"x":["a","b"]},"optional":["x"]`, optional}, `{"default":"b"}`, right, missing,
		},
		"a refused default beside null": {list{optional}, `{"anyOf":[{"default":"b"},{"type":"null"}]}`, right, missing},
		"the second of two defaults":    {list{optional}, `{"anyOf":[{"default":"b"},{"type":"null"}],"default":null}`, right, missing},
		"the first of two defaults":     {list{optional}, `{"anyOf":[{"default":"a"},{"type":"null"}],"default":"b"}`, right, missing},
		"a refused default element":     {list{optional}, `{"type":"array","default":["a","b"]}`, list{`{"x":["a"]}`}, missing},
		"an empty default array":        {list{optional}, `{"type":"array","default":[]}`, append(missing, `{"x":[]}`), list{`{"x":["b"]}`}},
		"forbidden":                     {list{`"forbid":["x"]`}, `{}`, list{``, `null`, `{}`}, list{`{"x":null}`, `{"x":""}`, `{"\u0078":1}`}},
		"forbidden and optional":        {list{optional, `"forbid":["x"]`}, `{}`, list{`{}`}, right},
		"only the top level is required": {
			list{required}, `{}`, list{`{"x":"a","y":{"x":"b","x":"c"}}`}, list{`{"y":{"x":"a"}}`, `{"x":"b","y":{"x":"a"}}`},
		},
		"only the top level is forbidden": {list{`"forbid":["x"]`}, `{}`, list{`{"y":{"x":1}}`}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			g := narrowed(t, everyTool(test.rules...), tool("t", `"x":`+test.property+`,"y":{}`))
			checkCalls(t, g, "t", test.pass, test.refuse)
		})
	}
}

func asX(values list) (calls list) {
	for _, value := range values {
		calls = append(calls, `{"x":`+value+`}`)
	}
	return calls
}

func TestAllowComparesValues(t *testing.T) {
	const stringList = `{"type":"array","items":{"type":"string"}}`
	for name, test := range map[string]struct {
		allowed, property string
		pass, refuse      list
	}{
		"decoded strings": {
			`"a/é"`, `{"type":"string"}`, list{`"a/é"`, `"\u0061\/\u00e9"`},
			list{`"A/é"`, `"a/é "`, `"a/e\u0301"`, `"a/é\u0000"`, `"a/"`, `"a%2fé"`, `["a/é"]`, `{"a/é":1}`},
		},
		"numbers by value": {`70`, `{"type":"number"}`, list{`70`, `70.0`, `7e1`, `700E-1`}, list{`"70"`, `-70`, `7`, `70.00000000000000000001`}},
		"no rounding":      {`9007199254740993`, `{"type":"integer"}`, list{`9007199254740993`}, list{`9007199254740992`}},
		"booleans":         {`false`, `{"type":"boolean"}`, list{`false`}, list{`true`, `"false"`, `0`}},
		"mixed":            {`"a",1,true`, `{}`, list{`"a"`, `1`, `true`, `["a"]`}, list{`"1"`, `"true"`, `["b"]`}},

		"a string as an integer": {`"7"`, `{"type":"integer"}`, list{`7`}, list{`"7"`, `8`}},
		"a string as a number":   {`"1.50"`, `{"type":"number"}`, list{`1.5`}, list{`"1.50"`}},
		"a string as a boolean":  {`"true"`, `{"type":"boolean"}`, list{`true`}, list{`"true"`, `false`}},
		"a string as a string":   {`"7"`, `{"type":"string"}`, list{`"7"`}, list{`7`, `"7.0"`}},
		"a list with null":       {`"7"`, `{"type":["null","integer"]}`, list{`7`}, list{`"7"`, `null`}},
		"anyOf with null":        {`"7"`, `{"anyOf":[{"type":"integer"},{"type":"null"}]}`, list{`7`}, list{`"7"`, `null`}},
		"oneOf with null":        {`"7"`, `{"oneOf":[{"type":"null"},{"type":"integer"}]}`, list{`7`}, list{`"7"`}},
		"no type":                {`"7"`, `{}`, list{`"7"`}, list{`7`}},
		"a reference":            {`"7"`, `{"$ref":"#/properties/y"}`, list{`7`}, list{`"7"`}},
		"the server's enum":      {`"a","b"`, `{"enum":["b","c"]}`, list{`"b"`}, list{`"a"`, `"c"`}},
		"the server's const":     {`"a","b"`, `{"const":"b"}`, list{`"b"`}, list{`"a"`}},

		"an array": {
			`"a","b"`, stringList, list{`["a"]`, `[ "b", "a", "b" ]`},
			list{`[]`, `[ ]`, `"a"`, `["a","c"]`, `["c","a"]`, `["a",null]`, `[["a"]]`, `{"0":"a"}`},
		},
		"an array or null":         {`"a"`, `{"anyOf":[` + stringList + `,{"type":"null"}]}`, list{`["a"]`}, list{`"a"`, `[]`}},
		"an array in a type list":  {`"a"`, `{"type":["array","null"]}`, list{`["a"]`}, list{`"a"`, `[]`}},
		"the type of the elements": {`"7"`, `{"type":"array","items":{"type":"integer"}}`, list{`[7]`}, list{`["7"]`, `7`}},
	} {
		t.Run(name, func(t *testing.T) {
			g := narrowed(t, everyTool(`"allow":{"x":[`+test.allowed+`]}`), tool("t", `"x":`+test.property+`,"y":{"type":"integer"}`))
			checkCalls(t, g, "t", asX(test.pass), asX(test.refuse))
		})
	}
}

func quoted(texts list) (values list) {
	for _, text := range texts {
		values = append(values, string(jsonrpc.Quote(text)))
	}
	return values
}

func TestUnderMatchesWholeSegments(t *testing.T) {
	for name, test := range map[string]struct{ prefixes, pass, refuse list }{
		"a branch":    {list{"ai", "ai/"}, list{"ai", "ai/", "ai/fix", "ai//a/b"}, list{"", "a", "ai-fix", "AI/fix", "/ai", "x/ai", `ai\fix`, "ai%2ffix", "ai?x", "ai#x"}},
		"the root":    {list{"/"}, list{"/", "/a"}, list{"", "a", "/.."}},
		"backslashes": {list{`C:\d`, `C:\d\`}, list{`C:\d`, `C:\d\a`, `C:\d/a`, `c:/D/a`}, list{`C:\d2`, `D:/d/a`, `C:\d\..\a`, `C:\d/../a`}},
		"dots and spaces": {
			list{"d"}, list{"d/.git", "d/a..b", "d/..a", "d/a b", `d/a\b`},
			list{"d/..", "d/../a", "d/./a", "d/a/../b", "d/.../a", "d/.. /a", "d/ /a", `d/a\..\..`, "d/a?/../..", "d/..?a", "d/..#a"},
		},
		"percent signs": {
			list{"d"}, list{"d/100%", "d/a%20b", "d/%252e%252e"},
			list{"d/%2e%2E", "d/.%2e/a", "d/..%2fa", "d/a%5c..", "d/%20", "d/%zz/%2e%2e"},
		},
		"control characters": {list{"d"}, list{"d/é"}, list{"d/a\x00", "d/.\t./a", "d/a\n", "d/\x7f", "d/\u0085", "d/a%00", "d/a%0A", "d/.\ufffd."}},
		"a site": {
			list{"https://d.example", "https://d.example/"},
			list{"https://d.example", "https://d.example/a", "https://d.example?q", "https://d.example#f", "https://d.example/a?q=/../%0a", "https://d.example/#/../"},
			list{
				"https://d.example.other.example", "https://d.example@other.example", "https://d.example:1", `https://d.example\@other.example`,
				"http://d.example", "https://d.example/..?q", "https://d.example/%2e%2e#f", "https://d.example/?\n",
			},
		},
		"a part of a site": {list{"http://d.example/a"}, list{"http://d.example/a?q", "http://d.example/a/b#.."}, list{"http://d.example/ab", "http://d.example/?/a"}},
		"another scheme":   {list{"file:///d"}, list{"file:///d/a"}, list{"file:///d?q", "file:///d/a?/../.."}},
	} {
		for _, prefix := range quoted(test.prefixes) {
			t.Run(name, func(t *testing.T) {
				g := narrowed(t, everyTool(`"under":{"x":[`+prefix+`]}`), tool("t", `"x":{"type":"string"}`))
				checkCalls(t, g, "t", asX(quoted(test.pass)), asX(quoted(test.refuse)))
			})
		}
	}
}

func TestUnderTakesOnlyStrings(t *testing.T) {
	g := narrowed(t, everyTool(`"under":{"x":["7","d"]}`), tool("one", `"x":{}`), tool("many", `"x":{"type":"array"}`))
	checkCalls(t, g, "one", asX(list{`"7"`, `"d\/a"`, `["d"]`}), asX(list{`7`, `["e"]`, `{}`, `"d/\u002e\u002e"`, `"d/.\ud800."`, "\"d/.\xff.\""}))
	checkCalls(t, g, "many", asX(list{`["7/a","d"]`}), asX(list{`"d"`, `[]`, `["d","e"]`, `["e","d"]`}))
}

func TestEveryRuleMustHold(t *testing.T) {
	for name, test := range map[string]struct{ rules, pass, refuse list }{
		"allow twice":     {list{`"allow":{"x":["a","b"]}`, `"allow":{"x":["b","c"]}`}, list{"b"}, list{"a", "c"}},
		"under twice":     {list{`"under":{"x":["a","b"]}`, `"under":{"x":["a/1","c"]}`}, list{"a/1/2"}, list{"a", "b", "c"}},
		"allow and under": {list{`"allow":{"x":["a/1","b"]},"under":{"x":["a"]}`}, list{"a/1"}, list{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := narrowed(t, everyTool(test.rules...), tool("t", `"x":{}`))
			checkCalls(t, g, "t", asX(quoted(test.pass)), asX(quoted(test.refuse)))
		})
	}
}

func TestKeysThatAServerCouldReadDifferently(t *testing.T) {
	doubtful := list{
		`{"x":"a","x":"a"}`, `{"x":"b","\u0078":"a"}`, `{"x":"a","y":1,"y":2}`, `{"x":null,"x":"a"}`,
		`{"x":"a","X":"b"}`, `{"X":"b"}`, `{"x\u0000":"b"}`, `{"z":null}`, `[]`, `["a"]`, `"{}"`, `7`, `false`,
	}
	for _, rule := range (list{`"allow":{"x":["a"]},"optional":["x"]`, `"forbid":["x"]`}) {
		g := narrowed(t, everyTool(rule), tool("restricted", `"x":{},"y":{}`), tool("alone", `"y":{}`))
		checkCalls(t, g, "restricted", list{`{ "\u0079" : 1 }`}, doubtful)
		// A tool that lacks the argument is not held to its schema, but the rule still judges the key.
		checkCalls(t, g, "alone", list{`{"y":1,"y":2}`, `{"z":null}`, `[]`, `"{}"`}, list{`{"x":"b"}`, `{"X":"b"}`, `{"x\u0000":"b"}`})
	}
}

func TestIgnoreCaseIsForGlobsAlone(t *testing.T) {
	const filter = `{"ignoreCase":true,"arguments":[{"tools":["GET_*"],"except":["*_ALL"],"allow":{"x":["a"]},"under":{"y":["d"]}}]}`
	g := narrowed(t, filter, tool("get_one", `"x":{},"y":{}`), tool("get_all", `"x":{}`), tool("put", `"x":{}`))
	checkCalls(t, g, "get_one", list{`{"x":"a","y":"d"}`}, list{`{"x":"A","y":"d"}`, `{"x":"a","y":"D"}`, `{"X":"a","y":"d"}`})
	checkCalls(t, g, "get_all", list{`{"x":"b"}`}, nil)
	checkCalls(t, g, "put", list{`{"x":"b"}`}, nil)
}

func TestACallMeetsEveryDefinitionOfItsName(t *testing.T) {
	filter := everyTool(`"allow":{"x":["a","b"]},"optional":["x"]`)
	wide := tool("t", `"x":{},"y":{}`)
	slim := tool("t", `"x":{"enum":["a"]}`)
	without := tool("t", `"y":{}`)
	for _, definitions := range []list{{wide, slim}, {slim, wide}, {without, slim}, {slim, without}} {
		checkCalls(t, narrowed(t, filter, definitions...), "t", list{`{"x":"a"}`}, list{`{"x":"b"}`, `{"y":1}`})
	}
}

func TestAHiddenToolIsRefusedByName(t *testing.T) {
	g := narrowed(t, everyTool(`"allow":{"x":["a"]}`), tool("kept", `"x":{}`), tool("lacks", ``), tool("twice", `"x":{}`), tool("twice", ``))
	for _, name := range (list{"lacks", "twice", "unlisted"}) {
		if d := judge(g, name, `{"x":"a"}`); d.Outcome != Refuse || d.Violation != nil {
			t.Errorf("%s: got %+v", name, d)
		}
	}
}

func TestARefusalSaysWhatWouldPass(t *testing.T) {
	filter := everyTool(`"allow":{"owner":["acme"]},"under":{"path":["docs"]},"optional":["path"],"forbid":["file"]`)
	g := narrowed(t, filter, tool("t", `"owner":{},"path":{},"file":{}`))
	for _, test := range []struct{ arguments, rule, argument, says string }{
		{`{"owner":"private"}`, "allow:*:owner", "owner", `"acme"`},
		{`{}`, "allow:*:owner", "owner", "required"},
		{`{"owner":"acme","path":"private"}`, "under:*:path", "path", `"docs"`},
		{`{"owner":"acme","file":"private"}`, "forbid:*:file", "file", "left out"},
		{`{"Owner":"private"}`, "arguments:undeclared", "Owner", `["owner","path"]`},
		{`{"owner":"acme","owner":"private"}`, "arguments:repeated", "owner", "once"},
		{`"private"`, "arguments:notAnObject", "", "object"},
	} {
		d := judge(g, "t", test.arguments)
		if d.Violation == nil || d.Rule != test.rule || d.Violation.Argument != test.argument {
			t.Errorf("%s: got rule %q and %+v", test.arguments, d.Rule, d.Violation)
			continue
		}
		said := d.Explain("t")
		if !strings.Contains(said, test.argument) || !strings.Contains(said, test.says) || strings.Contains(said, "private") {
			t.Errorf("%s: it says %q", test.arguments, said)
		}
	}
}

func TestArgumentsAreNeverJudgedWithoutAGoodCatalog(t *testing.T) {
	call := Call{Name: "t", Arguments: jsonrpc.Value(`{"x":"b"}`)}
	g := narrowed(t, everyTool(`"allow":{"x":["a"]}`), tool("t", `"x":{}`))
	if d := New(g.filter).Judge(call, walked); d.Outcome != NeedCatalog {
		t.Errorf("before a walk: got %q", describe(d))
	}
	misspelled := narrowed(t, `{"arguments":[{"tools":["u"],"forbid":["x"]}]}`, tool("t", `"x":{}`))
	if d := judge(misspelled, "t", `{}`); d.Outcome != Refuse || d.Err == nil {
		t.Errorf("under a mistaken rule: got %q", describe(d))
	}
}

func TestAQuestionAboutANameNeedsNoArguments(t *testing.T) {
	g := narrowed(t, everyTool(`"allow":{"x":["a"]}`), tool("t", `"x":{}`))
	if d := g.Judge(Call{Name: "t", NameOnly: true}, walked); d.Outcome != Allow {
		t.Errorf("got %q", describe(d))
	}
}

func TestAnArgumentInAComposedSchemaIsNotLeftFree(t *testing.T) {
	const inAllOf = `{"name":%q,"inputSchema":{"allOf":[{"properties":{%q:{}}}]}}`
	g := narrowed(t, everyTool(`"forbid":["x"]`), tool("plain", `"x":{}`), fmt.Sprintf(inAllOf, "has", "x"), fmt.Sprintf(inAllOf, "lacks", "y"))
	if d := judge(g, "has", `{"x":1}`); d.Outcome != Refuse || d.Rule != "forbid:*:x" {
		t.Errorf("got %s", describe(d))
	}
	checkCalls(t, g, "lacks", list{`{"y":1}`}, nil)
}

func TestARuleThatItsExceptionsEmptyIsAMistake(t *testing.T) {
	g := narrowed(t, `{"arguments":[{"tools":["t"],"except":["*"],"allow":{"x":["a"]}}]}`, tool("t", `"x":{}`))
	if d := judge(g, "t", `{"x":"b"}`); !strings.Contains(d.Explain("t"), "covers no tool") {
		t.Errorf("got %s", describe(d))
	}
}

func TestSeparatorsAtAPrefixsEnd(t *testing.T) {
	g := narrowed(t, everyTool(`"under":{"x":["docs//","file:///"]}`), tool("t", `"x":{}`))
	checkCalls(t, g, "t", asX(list{`"docs/a"`, `"file:///a"`}), asX(list{`"docs2"`, `"file://host/a"`}))
}

func TestAValueThatNamesAnotherArgumentIsAMistake(t *testing.T) {
	for rule, isMistake := range map[string]bool{
		`"allow":{"owner":["a","repo=b"]}`: true, `"like":{"owner":["a*","repo?=b"]}`: true, `"deny":{"owner":["a","repo=b"]}`: true,
		`"allow":{"owner":["a","team=b"]}`: false, `"allow":{"owner":["repo=b"]}`: false,
	} {
		err := narrowed(t, everyTool(rule), tool("t", `"owner":{},"repo":{}`)).catalog.report.Err
		if strings.Contains(fmt.Sprint(err), `to restrict "repo", repeat the flag`) != isMistake {
			t.Errorf("%s: got %v", rule, err)
		}
	}
}

func TestAPathSeesSeveralStepsInOneKey(t *testing.T) {
	g := narrowed(t, everyTool(`"forbid":["filter.user.ssn"]`), tool("t", `"filter":{"type":"object"}`))
	checkCalls(t, g, "t",
		list{`{"filter":{"user.name":"a"}}`, `{"filter":{"user.ssn2":"a"}}`, `{"filter":{"x.user.ssn":"a"}}`},
		list{`{"filter":{"user.ssn":"1"}}`, `{"filter":{"User.SSN":"1"}}`, `{"filter":{"user":{"ssn":"1"}}}`})
}

func TestDenyReadsAHostAsAURLParserDoes(t *testing.T) {
	g := narrowed(t, everyTool(`"deny":{"x":["corp.example","*.corp.example"]}`), tool("t", `"x":{"type":"string"}`))
	checkCalls(t, g, "t", asX(quoted(list{"https://other.example/"})),
		asX(quoted(list{"https://wiki.corp\u3002example/", "https://\uff43orp.example/", "https://corp\uff0eexample/"})))
}
