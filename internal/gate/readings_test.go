package gate

import (
	"strings"
	"testing"
)

// These tests cover the ways in which a server may read a call otherwise than its text suggests.

func TestAGlobRequiresItsOwnWord(t *testing.T) {
	const text, dev = `{"type":"string"}`, `"allow":{"*namespace":["dev"]}`
	absent := list{`{}`, `{"namespace":null}`, `{"other":"a"}`}
	for name, test := range map[string]struct {
		rule, properties string
		pass, refuse     list
	}{
		"allow":             {dev, `"namespace":` + text, list{`{"namespace":"dev"}`}, absent},
		"under":             {`"under":{"*namespace*":["dev"]}`, `"namespace":` + text, list{`{"namespace":"dev/a"}`}, absent},
		"range":             {`"range":{"namespace*":[1,2]}`, `"namespace":{"type":"integer"}`, list{`{"namespace":1}`}, absent},
		"another spelling":  {`"like":{"*name_space":["d*"]}`, `"nameSpace":` + text, list{`{"nameSpace":"dev"}`}, list{`{}`}},
		"a default":         {dev, `"namespace":{"default":"dev"}`, list{`{"namespace":"dev"}`}, absent},
		"optional":          {dev + `,"optional":["*namespace"]`, `"namespace":` + text, absent, list{`{"namespace":"a"}`}},
		"a longer name":     {dev, `"target_namespace":` + text, list{`{}`}, list{`{"target_namespace":"a"}`}},
		"a nested word":     {dev, `"o":` + objectOf(`"namespace":`+text), list{`{}`, `{"o":{}}`}, nil},
		"deny":              {`"deny":{"*namespace":["prod"]}`, `"namespace":` + text, absent, nil},
		"no value, so left": {dev, `"namespace":{"enum":["prod"]}`, list{`{}`}, list{`{"namespace":"prod"}`}},
		"in two cases":      {dev, `"namespace":{},"Namespace":{}`, list{`{"namespace":"dev","Namespace":"dev"}`}, list{`{"namespace":"dev"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			checkCalls(t, narrowed(t, everyTool(test.rule), tool("t", test.properties+`,"other":{}`)), "t", test.pass, test.refuse)
		})
	}
	listed := narrowed(t, everyTool(dev), tool("t", `"namespace":`+text)).catalog.Result()
	if !strings.Contains(string(listed), `"required":["namespace"]`) {
		t.Errorf("the list does not require it: %s", listed)
	}
}

func TestEachPartOfAListWithCommasMustPass(t *testing.T) {
	inside, split := list{"/p/docs/a.md", "/p/docs/a.md,/p/docs/b.md", "/p/docs/a.md, /p/docs/b.md"}, list{"/p/docs/a.md,.env", "/p/docs/a,/etc/x", "/p/docs/a,"}
	for _, rule := range (list{`"under":{"x":["/p/docs"]}`, `"like":{"x":["/p/docs/**"]}`}) {
		for description, splits := range map[string]bool{
			"Comma-separated paths": true, "Separate them with commas.": true, `Paths\nCOMMA delimited`: true, "A command to run": false,
		} {
			pass, refuse := inside, split
			if !splits {
				pass, refuse = split, nil
			}
			g := narrowed(t, everyTool(rule), tool("t", `"x":{"description":"`+description+`"}`),
				tool("list", `"x":{"type":"array","items":{"type":"string"},"description":"`+description+`"}`))
			checkCalls(t, g, "t", asX(quoted(pass)), asX(quoted(refuse)))
			if d := judge(g, "list", `{"x":["/p/docs/a","/p/docs/a,.env"]}`); (d.Outcome == Refuse) != splits {
				t.Errorf("%s, %s: an element: %s", rule, description, describe(d))
			}
		}
	}
}

func TestLikeMustPassCutAtAQuery(t *testing.T) {
	for pattern, test := range map[string]struct{ pass, refuse list }{
		"**/*.md":     {list{"a.md", "a.md#b.md"}, list{"run.sh#.md", "run.sh?.md", "src/C#/a.md", "a.md#b"}},
		"docs/**":     {list{"docs/a#b", "docs/a?b"}, list{"docs#/a"}},
		"src/C#/*.cs": {list{"src/C#/a.cs"}, nil},
	} {
		g := narrowed(t, everyTool(`"like":{"x":["`+pattern+`"]}`), tool("t", `"x":{}`))
		checkCalls(t, g, "t", asX(quoted(test.pass)), asX(quoted(test.refuse)))
	}
}

func TestTheStringNullIsRefusedWhereNullWouldBe(t *testing.T) {
	const like, optional = `"like":{"x":["**"]}`, `"like":{"x":["**"]},"optional":["x"]`
	nulls := asX(list{`"null"`, `" null "`, `"\u006eull"`})
	for name, test := range map[string]struct {
		rule, property string
		pass, refuse   list
	}{
		"a union":           {like, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, asX(list{`"nullable"`, `"Null"`}), nulls},
		"a list of types":   {like, `{"type":["string","null"]}`, nil, nulls},
		"no type":           {like, `{}`, nil, nulls},
		"a plain string":    {like, `{"type":"string"}`, nulls, nil},
		"null passes":       {optional, `{"type":["string","null"]}`, nulls, nil},
		"a refused default": {`"deny":{"x":["all"]}`, `{"type":["string","null"],"default":"all"}`, nil, nulls},
	} {
		t.Run(name, func(t *testing.T) {
			checkCalls(t, narrowed(t, everyTool(test.rule), tool("t", `"x":`+test.property)), "t", test.pass, test.refuse)
		})
	}
}

func TestZodsNullableNumberTakesANumberFromAFlag(t *testing.T) {
	for _, nothing := range (list{`{"not":{}}`, `{"not": { }}`}) {
		property := `"x":{"anyOf":[{"anyOf":[` + nothing + `,{"type":"number"}]},{"type":"null"}]}`
		checkCalls(t, narrowed(t, everyTool(`"allow":{"x":["7"]}`), tool("t", property)), "t", asX(list{`7`}), asX(list{`8`, `"7"`, `null`}))
	}
}

func TestALimitComesFirstOnALongDescription(t *testing.T) {
	const limit = `\"x\" must be at or under \"docs\".`
	for words, want := range map[int]string{10: `word  ` + limit + `"`, 500: `"description":"` + limit + ` word`} {
		definition := `{"name":"t","description":"` + strings.Repeat("word ", words) +
			`","inputSchema":{"properties":{"x":{"$ref":"#/$defs/x"}},"$defs":{"x":{"type":"string"}}}}`
		if listed := narrowed(t, everyTool(`"under":{"x":["docs"]}`), definition).catalog.Result(); !strings.Contains(string(listed), want) {
			t.Errorf("no %s in %.300s", want, listed)
		}
	}
}

func TestRequiredIsSaidOnlyOfWhatIsMissing(t *testing.T) {
	g := narrowed(t, everyTool(`"under":{"x":["docs"]}`), tool("t", `"x":{}`))
	for call, isMissing := range map[string]bool{`{}`: true, `{"x":null}`: true, `{"x":"src"}`: false, `{"x":7}`: false} {
		if said := judge(g, "t", call).Explain("t"); strings.Contains(said, "required") != isMissing {
			t.Errorf("%s: %s", call, said)
		}
	}
}
