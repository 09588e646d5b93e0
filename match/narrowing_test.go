//go:build !minimal

package match

import (
	"fmt"
	"strings"
	"testing"
)

func TestALimitIsAnEnumOnlyWhereThatIsSound(t *testing.T) {
	const (
		allow = `"allow":{"x":["a"]},"optional":["x"]`
		under = `"under":{"x":["d"]},"optional":["x"]`
		one   = `"description":"Must be one of [\"a\"]."`
		below = `be at or under \"d\".`
	)
	for _, test := range []struct{ rule, property, want string }{
		{allow, `{"type":["string","null"],"default":null}`, `{"type":["string","null"],"enum":["a"]}`},
		{allow, `{"type":"string","default":""}`, `{"type":"string","enum":["a"]}`},
		{allow, `{"type":"array","items":{"type":"string"},"default":[]}`, `{"type":"array","items":{"type":"string","enum":["a"]},"default":[]}`},
		{allow, `{"type":["string","array"]}`, `{"type":["string","array"],` + one + `}`},
		{allow, `{"anyOf":[{"$ref":"#/$defs/s"},{"type":"null"}]}`, `{"anyOf":[{"$ref":"#/$defs/s"},{"type":"null"}],` + one + `}`},
		{under, `{"enum":["d/1","e","d/2"]}`, `{"enum":["d/1","d/2"],"description":"Must ` + below + `"}`},
		{under, `{"type":"array","items":{"enum":["d","e"]}}`, `{"type":"array","items":{"enum":["d"]},"description":"Each must ` + below + `"}`},
		{`"deny":{"x":["b"]}`, `{"enum":["a","b"]}`, `{"enum":["a"],"description":"Must not mention \"b\"."}`},
		{`"range":{"*x":[1,2]},"optional":["*x"]`, `{"enum":[1,3]}`, `{"enum":[1,3],"description":"Must be a number from 1 to 2."}`},
		{`"allow":{"*x":["a"]},"optional":["*x"]`, `{"type":"string"}`, `{"type":"string","enum":["a"]}`},
		{`"under":{"*p":["d"]}`, `{"properties":{"p":{}}}`, `{"properties":{"p":{}},"description":"\"x.p\" must ` + below + `"}`},
		{`"forbid":["x.p"]`, `{"type":"object"}`, `{"type":"object","description":"\"x.p\" must be left out."}`},
	} {
		checkListed(t, verdictOn(t, everyTool(test.rule), withX("t", test.property)), withX("t", test.want))
	}
}

func TestAReferenceAndItsTargetStayAsTheyAre(t *testing.T) {
	const schema = `{"name":"t","inputSchema":{"properties":{"base":{"type":"string"},"head":{"$ref":"#/properties/base"}}},"description":%q}`
	for rule, want := range map[string]string{
		`"allow":{"base":["a"]},"optional":["base"]`: `New. "base" must be one of ["a"].`,
		`"allow":{"head":["a"]},"optional":["head"]`: `New. "head" must be one of ["a"].`,
		`"forbid":["base","head"]`:                   `New. "base" must be left out. "head" must be left out.`,
	} {
		filter := `{"descriptions":{"t":"New"},` + everyTool(rule)[1:]
		checkListed(t, verdictOn(t, filter, fmt.Sprintf(schema, "Old")), fmt.Sprintf(schema, want))
	}
}

func TestWhichToolsAPathOrAGlobHides(t *testing.T) {
	const path, glob = `"allow":{"x.p":["a"]}`, `"under":{"*x":["d"]}`
	const safe, forces = `"allow":{"*x":["safe"]}`, `{"enum":["safe","force"],"default":"force"}`
	for _, test := range []struct{ rule, definition, reason string }{
		{path, withX("t", `{"type":"object"}`), ""},
		{path, withX("t", `{"properties":{"q":{}},"additionalProperties":true}`), ""},
		{path, withX("t", `{"properties":{"q":{}},"additionalProperties":{"type":"string"}}`), ""},
		{path, withX("t", `{"oneOf":[{"type":"string"},{"type":"array","items":{"properties":{"p":{}}}}]}`), ""},
		{path, withX("t", `{"properties":{"q":{}}}`), "no x.p"},
		{path, withX("t", `{"type":"string"}`), "no x.p"},
		{path, withSchema("t", `"additionalProperties":true`), "no x.p"},
		{path, withX("t", `{"properties":{"p":{"type":"integer"}}}`), "no value for x.p"},
		{path, withX("t", `{"$ref":"#/properties/x"}`), "ambiguous schema"},
		{glob, withX("t", `{"type":"boolean"}`), ""},
		// A second condition must not lift the first one's refusal of a call without x.
		{safe + `,"deny":{"*x":["safe"]}`, withX("t", forces), "no value for x"},
		{safe + `,"deny":{"*x":["safe"]},"optional":["*x"]`, withX("t", forces), "requires x"},
		{safe + `,"forbid":["x"]`, withX("t", `{"type":"string"}`), "requires x"},
		{`"deny":{"*x":["safe","force"]}`, withX("t", forces), ""},
		{glob, withSchema("t", `"properties":{"x":{"type":"boolean"}},"required":["x"]`), "no value for x"},
	} {
		if v := verdictOn(t, everyTool(test.rule), test.definition); v.Kept != (test.reason == "") || v.Reason != test.reason {
			t.Errorf("%s on %s: kept: %t, for %q; want %q", test.rule, test.definition, v.Kept, v.Reason, test.reason)
		}
	}
}

func TestAMistakenPatternNeverCompiles(t *testing.T) {
	for says, rules := range map[string]list{
		"is empty":         {`"like":{"x":[""]}`},
		"empty list":       {`"like":{"x":[]}`, `"deny":{"x":[]}`, `"range":{"x":[]}`},
		"a whole segment":  {`"like":{"x":["a**"]}`, `"like":{"x":["a\\**"]}`, `"deny":{"x":["**.pem"]}`},
		"in its host":      {`"like":{"x":["https://a*.example"]}`, `"like":{"x":["https://a.*/b"]}`, `"like":{"x":["http://**"]}`},
		"? or #":           {`"like":{"x":["https://a.example/?b"]}`, `"like":{"x":["http://a.example#"]}`},
		". or .. segment":  {`"like":{"x":["./a"]}`, `"like":{"x":["a/../*"]}`},
		"no word":          {`"deny":{"x":["/"]}`, `"deny":{"x":[".."]}`, `"deny":{"x":["**"]}`},
		"two numbers":      {`"range":{"x":[2,1]}`, `"range":{"x":[1]}`, `"range":{"x":[1,2,3,4]}`, `"range":{"x":["a",2]}`},
		"both * and .":     {`"forbid":["a.*"]`},
		`"onDisk", but no`: {`"allow":{"x":[1]},"onDisk":true`},
	} {
		for _, rule := range rules {
			if _, err := Compile(Policy{Rules: rulesOf(t, everyTool(rule))}); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("%s: got %v, want an error with %q", rule, err, says)
			}
		}
	}
}

func TestANameThatReachesNothingRefusesTheCatalog(t *testing.T) {
	tool := withSchema("t", `"properties":{"n":{"type":"integer"},"free":{"type":"object"},"files":{"properties":{"path":{}}}}`)
	for rule, says := range map[string]string{
		`"under":{"path?":["d"]},"optional":["path?"]`:          `drop the ? and list the name under "optional"`,
		`"under":{"path":["d"]},"optional":["path"]`:            `write its path, such as "files.path"`,
		`"under":{"*pth":["d"]}`:                                `the nearest name is "path"`,
		`"under":{"files.pth":["d"]},"optional":["files.pth"]`:  `the nearest name is "files.path"`,
		`"deny":{"n":["7"]}`:                                    "only numbers or booleans",
		`"under":{"free.pth":["d"]},"optional":["free.pth"]`:    "<nil>",
		`"under":{"files.path":["d"]},"deny":{"n*,free":["a"]}`: "only numbers or booleans",
	} {
		if err := apply(t, Policy{Rules: rulesOf(t, everyTool(rule))}, tool).Err; !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%s: got %v, want %s", rule, err, says)
		}
	}
}

func TestALiteralThatLooksLikeAPatternIsOnlyAWarning(t *testing.T) {
	for rule, says := range map[string]string{
		`"allow":{"path":["a*"]}`: "--arg-like", `"under":{"path":["a/*"]}`: "--arg-like", `"under":{"path":["~/a"]}`: "${HOME}",
		`"under":{"path":["a,b"]}`: "repeat the flag", `"under":{"path":["a-"]}`: "a-*",
	} {
		if r := reviewed(t, everyTool(rule), true); r.Err != nil || len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], says) {
			t.Errorf("%s: got %v and %q, want one warning with %s", rule, r.Err, r.Warnings, says)
		}
	}
}
