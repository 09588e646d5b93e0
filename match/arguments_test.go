//go:build !minimal

package match

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// rulesOf reads a config file's "filter".
func rulesOf(t testing.TB, filter string) (rules Rules) {
	t.Helper()
	if err := json.Unmarshal([]byte(filter), &rules); err != nil {
		t.Fatal(err)
	}
	return rules
}

// everyTool makes a filter with one rule for each of conditions.
func everyTool(conditions ...string) string {
	return `{"arguments":[{"tools":["*"],` + strings.Join(conditions, `},{"tools":["*"],`) + `}]}`
}

func withSchema(name, members string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{%s}}`, name, members)
}

func withX(name, property string) string { return withSchema(name, `"properties":{"x":`+property+`}`) }

func verdictOn(t *testing.T, filter, definition string) *Verdict {
	t.Helper()
	return &apply(t, Policy{Rules: rulesOf(t, filter)}, definition).Verdicts[0]
}

func checkListed(t *testing.T, v *Verdict, want string) {
	t.Helper()
	if got := string(v.Listed()); !v.Kept || got != want {
		t.Errorf("kept: %t\n got %s\nwant %s", v.Kept, got, want)
	}
}

func TestAPropertyIsNarrowed(t *testing.T) {
	const (
		allow = `"allow":{"x":["a","b"]}`
		under = `"under":{"x":["d"]}`
		null  = `{"type":"null"}`
		words = `"description":"Must be one of [\"a\",\"b\"]."`
		each  = `"description":"Each must be one of [\"a\",\"b\"]."`
	)
	for name, test := range map[string]struct{ rule, property, want string }{
		"an enum is added": {allow, `{"type":"string"}`, `{"type":"string","enum":["a","b"]}`},
		"an enum is cut":   {allow, `{"enum":["b","c"],"title":"T"}`, `{"enum":["b"],"title":"T"}`},
		"const":            {allow, `{"const":"b"}`, `{"const":"b","description":"Must be one of [\"b\"]."}`},
		"any value":        {allow, `true`, `{` + words + `}`},
		"typed values":     {`"allow":{"x":["7",7.0,"1.5","a"]}`, `{"type":"integer"}`, `{"type":"integer","description":"Must be one of [7]."}`},
		"a type list":      {allow, `{"type":["string","null"],"enum":["a","c",null]}`, `{"type":["string","null"],"enum":["a"]}`},
		"this or null":     {allow, `{"anyOf":[{"enum":["a","c"]},` + null + `]}`, `{"anyOf":[{"enum":["a"]},` + null + `],"enum":["a"]}`},
		"items":            {allow, `{"type":"array","items":{"enum":["a","c"]}}`, `{"type":"array","items":{"enum":["a"]}}`},
		"no items":         {allow, `{"type":"array"}`, `{"type":"array",` + each + `}`},
		"items or null":    {allow, `{"anyOf":[` + null + `,{"type":"array"}]}`, `{"anyOf":[` + null + `,{"type":"array"}],` + each + `}`},
		"allow and under":  {`"allow":{"x":["d/1","e"]},` + under, `{"type":"string"}`, `{"type":"string","enum":["d/1"],"description":"Must be at or under \"d\"."}`},

		"a description is added":    {`"under":{"x":["d","e"]}`, `{}`, `{"description":"Must be at or under \"d\" or \"e\"."}`},
		"a description is extended": {under, `{"description":"A path","title":"T"}`, `{"description":"A path. Must be at or under \"d\".","title":"T"}`},
		"a list of paths":           {under, `{"type":"array"}`, `{"type":"array","description":"Each must be at or under \"d\"."}`},

		"an allowed default stays":   {allow, `{"type":"string","default":"a"}`, `{"type":"string","default":"a","enum":["a","b"]}`},
		"a refused default goes":     {allow, `{"default":"c"}`, `{` + words + `}`},
		"a null default goes":        {allow, `{"default":null}`, `{` + words + `}`},
		"a default outside a prefix": {under, `{"default":"."}`, `{"description":"Must be at or under \"d\"."}`},
		"a default beside null":      {allow, `{"anyOf":[{"default":"c"},` + null + `]}`, `{"anyOf":[{},` + null + `],` + words + `}`},
		"optional but for a default": {allow + `,"optional":["x"]`, `{"default":"c"}`, `{` + words + `}`},
	} {
		t.Run(name, func(t *testing.T) {
			v := verdictOn(t, everyTool(test.rule), withX("t", test.property))
			checkListed(t, v, withSchema("t", `"properties":{"x":`+test.want+`},"required":["x"]`))
		})
	}
}

func TestRequiredAndRemovedProperties(t *testing.T) {
	for name, test := range map[string]struct{ rule, schema, want string }{
		"added to required": {`"allow":{"x":[1]}`, `"required":["y"],"properties":{"x":{}}`, `"required":["y","x"],"properties":{"x":{"description":"Must be one of [1]."}}`},
		"required already":  {`"allow":{"x":[1]}`, `"required":["x"],"properties":{"x":{}}`, `"required":["x"],"properties":{"x":{"description":"Must be one of [1]."}}`},
		"optional":          {`"allow":{"x":[1]},"optional":["x"]`, `"properties":{"x":{"default":null}}`, `"properties":{"x":{"default":null,"description":"Must be one of [1]."}}`},
		"forbidden":         {`"forbid":["x","z"]`, `"properties":{"x":{},"y":{},"z":{"type":"object"}}`, `"properties":{"y":{}}`},
	} {
		t.Run(name, func(t *testing.T) {
			checkListed(t, verdictOn(t, everyTool(test.rule), withSchema("t", test.schema)), withSchema("t", test.want))
		})
	}
}

func TestOtherValuesKeepTheirBytesAndOrder(t *testing.T) {
	const definition = `{"z":1.0E2,"inputSchema":{"required":["\u0079"%s],"properties":{"\u0079":{ "maximum" : 9007199254740993 },` +
		`"x":{"title":"<\u00e9\/>","enum":%s,"examples":[ 1.50 ]},"a":true},"$defs":{ }},"name":"t","_meta":{"b":1, "b":2}}`
	server := fmt.Sprintf(definition, ``, `["a","b"]`)
	v := verdictOn(t, everyTool(`"allow":{"x":["a"]}`), server)
	checkListed(t, v, fmt.Sprintf(definition, `,"x"`, `["a"]`))
	if string(v.Definition) != server {
		t.Errorf("the server's definition became %s", v.Definition)
	}
}

func TestAToolThatNoRuleChangesKeepsAllItsBytes(t *testing.T) {
	const definition = `{ "name": "t", "description": "D", "inputSchema": { "properties": { "x": { "enum": [ "a" ] } }, "required": [ "x" ] } }`
	for _, filter := range (list{
		`{"arguments":[{"tools":["u"],"allow":{"x":["b"]}}]}`,
		`{"arguments":[{"tools":["*"],"except":["t"],"allow":{"x":["b"]}}]}`,
		everyTool(`"allow":{"y":["a"]},"under":{"z":["a"]},"optional":["y","z"],"forbid":["w"]`),
		everyTool(`"allow":{"x":["a","b"]}`),
		`{"descriptions":{"t":"D"}}`,
	}) {
		if v := verdictOn(t, filter, definition); !v.Kept || v.Advertised != nil {
			t.Errorf("%s: kept: %t, as %s", filter, v.Kept, v.Advertised)
		}
	}
}

func TestAnUnfitToolIsHidden(t *testing.T) {
	const (
		allow     = `"allow":{"x":["a"]}`
		optional  = allow + `,"optional":["x"]`
		under     = `"under":{"x":["a"]}`
		forbid    = `"forbid":["x"]`
		ambiguous = "ambiguous schema"
	)
	for _, test := range []struct {
		rules              list
		definition, reason string
	}{
		{list{allow}, `{"name":"t"}`, "no x"},
		{list{under}, withSchema("t", `"properties":{"y":{}}`), "no x"},

		{list{allow}, withX("t", `{"type":"object"}`), "objects in x"},
		{list{optional}, withX("t", `{"type":["object","null"]}`), "objects in x"},
		{list{under}, withX("t", `{"type":"array","items":{"type":"object"}}`), "objects in x"},
		{list{allow}, withX("t", `{"anyOf":[{"type":"object"},{"type":"null"}]}`), "objects in x"},

		{list{allow}, withX("t", `{"enum":["b"]}`), "no value for x"},
		{list{optional}, withX("t", `{"const":"b"}`), "no value for x"},
		{list{allow}, withX("t", `{"type":"integer"}`), "no value for x"},
		{list{allow}, withX("t", `false`), "no value for x"},
		{list{under}, withX("t", `{"type":"integer"}`), "no value for x"},
		{list{under}, withX("t", `{"enum":["b"]}`), "no value for x"},
		{list{allow, `"allow":{"x":["b"]}`}, withX("t", `{}`), "no value for x"},
		{list{under, `"under":{"x":["b"]}`}, withX("t", `{}`), "no value for x"},

		{list{forbid}, withSchema("t", `"properties":{"x":{}},"required":["x"]`), "requires x"},
		{list{forbid, allow}, withX("t", `{}`), "requires x"},
		{list{allow, forbid}, withX("t", `{}`), "requires x"},
		{list{optional, forbid}, withX("t", `{"default":"b"}`), "requires x"},
		{list{forbid, optional}, withX("t", `{"default":"b"}`), "requires x"},

		{list{forbid}, `{"name":"t","inputSchema":{},"inputSchema":{"properties":{"x":{}}}}`, ambiguous},
		{list{forbid}, `{"name":"t","InputSchema":{"properties":{"x":{}}}}`, ambiguous},
		{list{forbid}, withSchema("t", `"properties":{},"properties":{"x":{}}`), ambiguous},
		{list{optional}, withSchema("t", `"Properties":{"x":{}}`), ambiguous},
		{list{forbid}, withSchema("t", `"properties":{"x":{}},"Required":["x"]`), ambiguous},
		{list{allow}, withSchema("t", `"properties":{"x":{},"x":{}}`), ambiguous},
		{list{allow}, withSchema("t", `"properties":{"x":{},"X":{}}`), ambiguous},
		{list{allow}, withX("t", `{"type":"string","type":"array"}`), ambiguous},
		{list{optional}, withX("t", `{"Default":"b"}`), ambiguous},
		{list{allow}, withX("t", `{"type":"array","items":{"ENUM":["b"]}}`), ambiguous},
		{list{allow}, withX("t", `{"anyOf":[{"const":"a","const":"b"},{"type":"null"}]}`), ambiguous},
	} {
		v := verdictOn(t, everyTool(test.rules...), test.definition)
		if v.Kept || v.Reason != test.reason || !strings.HasSuffix(v.Rule, ":*:x") {
			t.Errorf("%v on %s: kept: %t, by %q for %q; want it hidden for %q", test.rules, test.definition, v.Kept, v.Rule, v.Reason, test.reason)
		}
	}
}

func TestANameInAnotherCaseIsAmbiguousOnlyBesideItsOwn(t *testing.T) {
	policy, other := Policy{Rules: rulesOf(t, everyTool(`"forbid":["x"]`))}, withSchema("t", `"properties":{"X":{}}`)
	checkListed(t, &apply(t, policy, other).Verdicts[0], withSchema("t", `"properties":{}`))
	if v := apply(t, policy, other, withX("u", `{}`)).Verdicts[0]; v.Kept || v.Reason != "ambiguous schema" {
		t.Errorf("kept: %t, for %q", v.Kept, v.Reason)
	}
}

func TestOneUnfitDefinitionHidesItsName(t *testing.T) {
	policy := Policy{Rules: rulesOf(t, everyTool(`"allow":{"x":["a"]}`))}
	report := apply(t, policy, withX("t", `{}`), "t", withX("u", `{}`))
	if diff := cmp.Diff(list{"u"}, kept(report)); diff != "" {
		t.Error(diff)
	}
}

func TestPinsHoldTheServersDefinition(t *testing.T) {
	rules := rulesOf(t, `{"arguments":[{"tools":["t"],"forbid":["x"]}],"descriptions":{"t":"D"}}`)
	server := withX("t", `{}`)
	policy := Policy{Rules: rules, Pins: pinned(t, server)}
	v := apply(t, policy, server).Verdicts[0]
	if !v.Kept || v.Advertised == nil {
		t.Fatalf("got %+v", v)
	}
	// Both would be advertised just as the pinned one is.
	for _, changed := range (list{withX("t", `{"title":"T"}`), string(v.Advertised)}) {
		if got := apply(t, policy, changed).Verdicts[0]; got.Kept || got.Rule != pinsChanged {
			t.Errorf("%s: kept: %t, by %q", changed, got.Kept, got.Rule)
		}
	}
}

func TestReadOnlyExceptExemptsFromThatStepAlone(t *testing.T) {
	tools := list{`{"name":"get","annotations":{"readOnlyHint":true}}`, withX("write_a", `{}`), "write_b", "drop"}
	for filter, want := range map[string]list{
		`{"readOnlyExcept":["write_*"]}`:                                                    {"get", "write_a", "write_b"},
		`{"readOnlyExcept":["WRITE_*"]}`:                                                    {"get"},
		`{"readOnlyExcept":["WRITE_A"],"ignoreCase":true}`:                                  {"get", "write_a"},
		`{"readOnlyExcept":["write_*"],"exclude":["write_a"]}`:                              {"get", "write_b"},
		`{"readOnlyExcept":["write_*"],"include":["get","drop"]}`:                           {"get"},
		`{"readOnlyExcept":["write_*"],"arguments":[{"tools":["w*"],"under":{"x":["d"]}}]}`: {"get", "write_a"},
	} {
		if diff := cmp.Diff(want, kept(apply(t, Policy{Rules: rulesOf(t, filter)}, tools...))); diff != "" {
			t.Errorf("%s: %s", filter, diff)
		}
	}
}

func TestDescriptionsGoByExactName(t *testing.T) {
	const filter = `{"ignoreCase":true,"descriptions":{"t":"A \"page\".","u*":"D"}}`
	for definition, want := range map[string]string{
		`{"description":"Old","name":"t"}`: `{"description":"A \"page\".","name":"t"}`,
		`{"name":"t"}`:                     `{"name":"t","description":"A \"page\"."}`,
		`{"name":"T"}`:                     `{"name":"T"}`,
		`{"name":"up"}`:                    `{"name":"up"}`,
	} {
		checkListed(t, verdictOn(t, filter, definition), want)
	}
	if v := verdictOn(t, filter, `{"name":"t","Description":"Old"}`); v.Kept {
		t.Errorf("a client could still read the server's description: %s", v.Listed())
	}
}

func TestArgumentRulesAreCounted(t *testing.T) {
	rules := rulesOf(t, everyTool(`"allow":{"x":["a"]}`))
	rules.Exclude = list{"excluded"}
	report := apply(t, Policy{Rules: rules}, withX("a", `{}`), withX("b", `{}`), "lacks", "excluded")
	if diff := cmp.Diff([]ArgumentCount{{Rule: "allow:*:x", Matches: 4, Narrowed: 2, Hidden: 1}}, report.Arguments); diff != "" {
		t.Error(diff)
	}
}
